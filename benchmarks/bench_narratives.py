"""The local reader's accuracy and speed: on CISS, on California's reports, on simulated claims.

`python -m benchmarks narratives` scores CISS 2021 and California 2023-2024. While changing the
reader, run `python -m benchmarks.bench_narratives`, which stops at 2020 and 2022.
"""

import csv
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.timing import Comparison, timed
from roadproof.metrics.rates import wilson
from roadproof.metrics.scores import score_all
from roadproof.narratives.checks import Checked, audit_rules, check, confidence_threshold
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.local.reader import Fitted, LocalReader
from roadproof.narratives.reading import Reading, Vehicle
from roadproof.narratives.suspects import rank_suspects
from roadproof.simulate.claims import write_claims

MANCOLL = {"0": "single_vehicle", "1": "rear_end", "2": "head_on", "4": "side_impact"}
MANCOLL |= {"5": "sideswipe_same", "6": "sideswipe_opposite"}
PREMOVE = {"1": "straight", "2": "slowing", "5": "stopped", "6": "passing", "10": "right_turn"}
PREMOVE |= {"11": "left_turn", "12": "u_turn", "13": "backing", "14": "curve", "15": "lane_change"}
GAD = {"F": "front", "B": "rear", "L": "left", "R": "right"}
OBJCONT = {"pedestrian": "72", "cyclist": "73"}
# California's form has one box for both sideswipes.
CALIFORNIA = {"rear end": "rear_end", "broadside": "side_impact", "sideswipe": "sideswipe_same"}
CALIFORNIA |= {"head on": "head_on", "hit object": "single_vehicle"}
FEW, FLIPPED, BUDGET = 1041, 0.07, 0.1

Row = dict[str, str]


@dataclass(frozen=True)
class Cases:
    rows: list[Row]
    texts: list[str]
    labels: list[str]


def run() -> Iterator[object]:
    return measure(ciss_year=2021, california_years=(2023, 2024))


def measure(ciss_year: int, california_years: Sequence[int]) -> Iterator[object]:
    yield from _simulated()
    if not (folder := os.environ.get("ROADPROOF_REAL_DATA")):
        yield "set ROADPROOF_REAL_DATA for the scores on CISS and California"
        return
    data = Path(folder)
    train, scored = _ciss(data, range(2017, ciss_year)), _ciss(data, [ciss_year])
    seconds, fitted = timed(lambda: _fit(train.texts, train.labels))
    yield Comparison(f"fit, with 5 folds, on {len(train.texts):,} narratives", seconds)
    start = time.process_time()
    readings = fitted.reader.read(scored.texts)
    yield f"{len(readings) / (time.process_time() - start):,.0f} narratives a CPU-second"
    title = f"CISS {ciss_year}"
    yield from _reviewed(f"{title}, {len(train.texts):,} labels", train, fitted, scored, readings)
    chosen = np.random.default_rng(0).permutation(len(train.texts))[:FEW]
    few = Cases([], [train.texts[at] for at in chosen], [train.labels[at] for at in chosen])
    small = _fit(few.texts, few.labels)
    yield from _reviewed(
        f"{title}, {FEW:,} labels", few, small, scored, small.reader.read(scored.texts)
    )
    untrained = _fit([], []).reader
    yield _scores(f"{title}, no labels", scored.labels, untrained.read(scored.texts))
    yield _baseline(title, train, scored)
    yield from _fields(data, scored, readings)
    yield _flips(train)
    earlier = _california(data, range(2019, california_years[0]))
    later = _california(data, california_years)
    own = _fit(earlier.texts, earlier.labels).reader
    readers = {
        "no labels": untrained,
        "CISS labels": fitted.reader,
        f"its own {len(earlier.texts)} earlier labels": own,
    }
    for name, reader in readers.items():
        title = f"California {california_years[0]}-{california_years[-1]}, {name}"
        yield _scores(title, later.labels, reader.read(later.texts), merged=True)


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _ciss(data: Path, years: Sequence[int]) -> Cases:
    rows = [row for year in years for row in _rows(data / f"ciss/crash_{year}.csv")]
    rows = [row for row in rows if row["MANCOLL"] in MANCOLL]
    return Cases(rows, [row["SUMMARY"] for row in rows], [MANCOLL[row["MANCOLL"]] for row in rows])


def _california(data: Path, years: Sequence[int]) -> Cases:
    rows = [
        row
        for row in _rows(data / "ca_dmv/ol316_2019_2024.csv")
        if int(row["Date Of Accident"][-4:]) in years and row["config_derived"] in CALIFORNIA
    ]
    texts = [row["Accident Detail Description"] for row in rows]
    return Cases(rows, texts, [CALIFORNIA[row["config_derived"]] for row in rows])


def _fit(texts: Sequence[str], labels: Sequence[str | None]) -> Fitted:
    return LocalReader.fit(texts, labels, DEFAULT_CONFIGURATIONS, seed=0)


def _share(hits: Sequence[bool]) -> str:
    low, high = wilson(sum(hits), len(hits))
    return f"{np.mean(hits) if hits else np.nan:.3f} ({low:.3f} to {high:.3f}, of {len(hits):,})"


def _scores(
    title: str, labels: Sequence[str], readings: Sequence[Reading], merged: bool = False
) -> str:
    names = list(DEFAULT_CONFIGURATIONS)
    proba = np.array([list(one.probabilities.values()) for one in readings])
    if merged:
        proba[:, names.index("sideswipe_same")] += proba[:, names.index("sideswipe_opposite")]
        proba = np.delete(proba, names.index("sideswipe_opposite"), axis=1)
        names.remove("sideswipe_opposite")
    return _summary(title, [names.index(label) for label in labels], proba)


def _summary(title: str, y: Sequence[int], proba: np.ndarray) -> str:
    scores = {one.metric: one for one in score_all(y, proba, None, 0)}
    shown = [scores[name] for name in ("accuracy", "macro_f1", "ece")]
    figures = ", ".join(f"{s.metric} {s.value:.3f} ({s.low:.3f} to {s.high:.3f})" for s in shown)
    return f"{title}: {figures}; majority {scores['accuracy'].baseline:.3f}; {len(y):,} cases"


def _baseline(title: str, train: Cases, scored: Cases) -> str:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(C=30, max_iter=300))
    model.fit(train.texts, train.labels)
    y = np.searchsorted(model.classes_, scored.labels).tolist()
    return _summary(
        f"{title}, TF-IDF and logistic regression", y, model.predict_proba(scored.texts)
    )


def _reviewed(
    title: str, train: Cases, fitted: Fitted, scored: Cases, readings: list[Reading]
) -> Iterator[str]:
    yield _scores(title, scored.labels, readings)

    def checked(cases: Cases, answers: list[Reading], below: float) -> list[Checked]:
        pairs = zip(cases.texts, answers, strict=True)
        return [check(text, one, DEFAULT_CONFIGURATIONS, below=below) for text, one in pairs]

    for source, cases, answers in (
        ("scored", scored, readings),
        ("training", train, fitted.readings),
    ):
        results = checked(
            scored, readings, confidence_threshold(checked(cases, answers, 0), BUDGET)
        )
        pairs = zip(results, scored.labels, strict=True)
        caught = [
            one.needs_review for one, label in pairs if one.reading.configuration.value != label
        ]
        flagged = np.mean([one.needs_review for one in results])
        yield f"  budget set on the {source} texts: flags {flagged:.1%}, errors caught {_share(caught)}"
    audits, _ = audit_rules(results, scored.labels)
    yield f"  checks fixed {sum(a.fixed for a in audits)}, spoiled {sum(a.spoiled for a in audits)}"


def _numbered(reading: Reading, number: str) -> Vehicle:
    named = (one for one in reading.vehicles if re.findall(r"\d+", one.name) == [number])
    return next(named, Vehicle(name=number))


def _fields(data: Path, scored: Cases, readings: list[Reading]) -> Iterator[str]:
    """Of the vehicles in each case's first event. A field that is not stated counts as wrong."""
    read = {row["CASEID"]: one for row, one in zip(scored.rows, readings, strict=True)}
    events = [row for row in _rows(data / "ciss/events.csv") if row["CASEID"] in read]
    vehicles = (row for row in _rows(data / "ciss/vehicles.csv") if row["CASEID"] in read)
    moves = {(row["CASEID"], row["VEHNO"]): row["PREMOVE"] for row in vehicles}
    pairs: dict[str, list[tuple[str | None, str]]] = {"movement": [], "impact": []}
    for event in (row for row in events if row["EVENTNO"] == "1"):
        for number, plane in ((event["VEHNUM"], event["GAD1"]), (event["OBJCONT"], event["GAD2"])):
            if (move := moves.get((event["CASEID"], number))) is None:
                continue
            vehicle = _numbered(read[event["CASEID"]], number)
            for name, coded in (("movement", PREMOVE.get(move)), ("impact", GAD.get(plane))):
                if coded:
                    pairs[name].append((getattr(vehicle, name).value, coded))
    for name, found in pairs.items():
        stated = [ours == coded for ours, coded in found if ours]
        yield f"{name}: right {_share([a == b for a, b in found])}; where stated {_share(stated)}"
    for name, code in OBJCONT.items():
        true = {row["CASEID"] for row in events if row["OBJCONT"] == code}
        said = {case for case, one in read.items() if getattr(one, name).value}
        precision, recall = [case in true for case in said], [case in said for case in true]
        yield f"{name}: precision {_share(precision)}, recall {_share(recall)}"


def _flips(train: Cases) -> str:
    rng, labels = np.random.default_rng(0), list(train.labels)
    flipped = set(rng.permutation(len(labels))[: round(FLIPPED * len(labels))].tolist())
    for at in sorted(flipped):
        labels[at] = str(rng.choice([one for one in DEFAULT_CONFIGURATIONS if one != labels[at]]))
    top = {
        one.index
        for one in rank_suspects(_fit(train.texts, labels).readings, labels)[: len(flipped)]
    }
    return f"flipped labels among as many top suspects: {_share([at in top for at in flipped])}"


def _simulated() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        truth = write_claims(Path(folder), 1341, seed=7)
        rows = _rows(truth.claims)
    texts, sheet = [row["narrative"] for row in rows], [row["configuration"] for row in rows]
    true = [str(one.configuration.value) for one in truth.readings.values()]
    yield _scores("simulated claims, no labels", true, _fit([], []).reader.read(texts))
    yield _scores(
        "simulated claims, out of fold, 7% wrong labels", true, _fit(texts, sheet).readings
    )


if __name__ == "__main__":
    for line in measure(ciss_year=2020, california_years=(2022,)):
        print(line, flush=True)
