"""Reading a study's narratives, checking the readings, and scoring them on the tuning cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from assets.records import load_examples
from roadproof.errors import RoadproofError
from roadproof.narratives.claude.settings import ClaudeSettings
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading
from roadproof.records.labels import DEVELOPMENT
from roadproof.records.population import Population
from roadproof.sql import identifier
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.work import Work

if TYPE_CHECKING:
    from anthropic import Anthropic

    from roadproof.narratives.claude.reader import ClaudeReader
    from roadproof.narratives.model import NarrativeModel

_MODULES = {
    "local": "roadproof.narratives.local.reader",
    "claude": "roadproof.narratives.claude.reader",
}


@dataclass(frozen=True)
class ReaderSettings:
    """What a reader is given. Only a study that chooses Claude has `claude`."""

    configurations: dict[str, Configuration]
    glossary: dict[str, str]
    claude: ClaudeSettings | None
    seed: int


def readings_step(study: NarrativeStudy, name: str, records: Step) -> Step:
    """It reads the unsealed cases in the study's population, and no others."""
    experiment = study.experiments[name]
    claude = experiment.claude if experiment.reader == "claude" else None
    classes = {one: study.configurations[one] for one in study.target.classes}
    return Step(
        f"{name}/readings",
        "model",
        f"One row per unsealed narrative, as the {experiment.reader} reader read it. No case is read "
        "by a model that was trained on it.",
        partial(
            _readings,
            population=Population.of(study, name),
            settings=ReaderSettings(classes, study.glossary, claude, study.seed),
        ),
        {"records": records},
        kinds=("claude" if claude else "python",),
        lineage={"record_id": {"records": ["record_id"]}, "reading": {"records": [study.text]}},
    )


def checks_step(study: NarrativeStudy, name: str, readings: Step) -> Step:
    """Apart from the readings, so changing a rule pays for no answer again."""
    experiment = study.experiments[name]
    return Step(
        f"{name}/checks",
        "model",
        "One row per rule: how often it ran, fired, fixed an answer and spoiled one.",
        partial(
            _checks,
            experiment=name,
            about={
                "family": experiment.reader,
                "fields": [study.text],
                "configurations": readings.run.keywords["settings"].configurations,
                "disabled": experiment.disabled_rules,
            },
            share=experiment.review_share,
        ),
        {"readings": readings},
        load=partial(load_model, claude=experiment.claude),
        claims={"dead_rule": "every_rule_runs", "harmful_rule": "no_rule_does_harm"},
        kinds=("python",),
    )


def model_step(study: NarrativeStudy, name: str, examples: Step, checks: Step, rule: Step) -> Step:
    """It waits for the campaign's `rule`, so no score exists before that is written down."""
    experiment = study.experiments[name]
    return Step(
        f"{name}/model",
        "model",
        "The reader with its checks. One row per score on the tuning cases, against the sheet.",
        partial(_model, experiment=name, seed=study.seed),
        {"examples": examples, "checks": checks, "rule": rule},
        modules=("roadproof.narratives.model", _MODULES[experiment.reader]),
        load=checks.load,
        claims={"no_skill": "beats_the_baseline"},
        kinds=("python",),
    )


def load_model(
    files: Mapping[str, bytes], home: Home, progress: Callable[[str], None], claude: ClaudeSettings
) -> "NarrativeModel":
    """The model in these files. `claude` gives a Claude reader its cap and its pace."""
    from roadproof.narratives.model import Checker, NarrativeModel

    checker = Checker.from_files(files)
    if checker.family == "local":
        from roadproof.narratives.local.reader import LocalReader

        return NarrativeModel(LocalReader.from_files(files), checker)
    from roadproof.narratives.claude.reader import ClaudeReader
    from warehouse.answers import AnswerStore

    reader = ClaudeReader.from_files(files, _client, AnswerStore(home), claude)
    return NarrativeModel(_Patient(reader, progress), checker)


@dataclass(frozen=True)
class _Patient:
    """Claude, where a call that brought no answer fails the step, so the next build asks again."""

    reader: "ClaudeReader"
    progress: Callable[[str], None]

    def read(self, texts: Sequence[str]) -> list[Reading]:
        from roadproof.narratives.claude.reader import passing_failures

        readings = self.reader.read(texts, self.progress)
        if failures := passing_failures(readings):
            raise RoadproofError(
                f"{len(failures):,} of {len(texts):,} narratives have no answer. {failures[0]} "
                "The other answers are stored, and are not paid for again."
            )
        return readings


def _client() -> "Anthropic":
    from anthropic import Anthropic

    return Anthropic()


def _readings(work: Work, population: Population, settings: ReaderSettings) -> None:
    day = identifier(population.date) if population.date else "NULL"
    rows = work.read(
        f"""SELECT record_id, part, label, coalesce({identifier(population.fields[0])}, '') AS text,
            bool_or({DEVELOPMENT} AND label IS NOT NULL AND ({population.condition()}) IS true)
                AS teaches,
            rank() OVER (ORDER BY min(({day}::TIMESTAMP, source_file, source_line))) AS arrival
        FROM records.records WHERE part <> 'excluded' GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""
    )
    read = _with_claude if settings.claude else _locally
    readings, files, shown = read(work, rows, settings)
    table = rows.drop_columns(["teaches", "arrival"]).append_column(
        "shown", pa.array(shown, pa.bool_())
    )
    answers = pa.array([reading.model_dump_json() for reading in readings], pa.string())
    work.write("kept.readings", table.append_column("reading", answers))
    work.keep_files(files)


Read = tuple[list[Reading], dict[str, bytes], list[bool]]
"""The readings, the reader's files, and which cases the reader was shown with their labels."""


def _locally(work: Work, rows: pa.Table, settings: ReaderSettings) -> Read:
    from roadproof.narratives.local.reader import Fitted, LocalReader

    texts, cases = rows["text"].to_pylist(), rows.to_pylist()

    def fitted(*parts: str) -> Fitted:
        return LocalReader.fit(
            texts,
            [row["label"] if row["teaches"] and row["part"] in parts else None for row in cases],
            settings.configurations,
            glossary=settings.glossary,
            seed=settings.seed,
            groups=rows["record_id"].to_pylist(),
            progress=work.progress,
        )

    shipped = fitted("train", "validation")
    readings = shipped.readings
    if any(row["part"] == "validation" for row in cases):  # those are read from the past alone
        pairs = zip(cases, fitted("train").readings, readings, strict=True)
        readings = [past if row["part"] == "validation" else own for row, past, own in pairs]
    return readings, shipped.reader.to_files(), [False] * len(cases)


def _with_claude(work: Work, rows: pa.Table, settings: ReaderSettings) -> Read:
    from roadproof.narratives.claude.prompt import choose_examples
    from roadproof.narratives.claude.reader import ClaudeReader
    from warehouse.answers import AnswerStore

    claude, texts = settings.claude or ClaudeSettings(), rows["text"].to_pylist()
    # The oldest cases, so that new ones do not change the prompt and have every answer paid again.
    taught = [
        r
        for r in rows.sort_by("arrival").to_pylist()
        if r["teaches"] and r["part"] == "train" and r["text"]
    ]
    examples = choose_examples([(row["text"], row["label"]) for row in taught], claude.examples)
    store = AnswerStore(work.ledger.home)
    reader = ClaudeReader(
        _client, store, claude, settings.configurations, settings.glossary, examples
    )
    work.notes["cost"] = str(reader.estimate(texts))
    readings = _Patient(reader, work.progress).read(texts)
    return readings, reader.to_files(), [text in dict(examples) for text in texts]


def _checks(work: Work, experiment: str, about: dict[str, object], share: float) -> None:
    from roadproof.narratives.checks import RuleAudit, audit_rules
    from roadproof.narratives.model import Checker

    rows = work.read("FROM readings.kept.readings")
    texts, labels = rows["text"].to_pylist(), rows["label"].to_pylist()
    readings = [Reading.model_validate_json(one) for one in rows["reading"].to_pylist()]
    checker = Checker.model_validate(about | {"shares": []})
    taught = f"SELECT label, count(*) FROM readings.kept.readings WHERE {DEVELOPMENT} GROUP BY ALL"
    counts = dict(work.con.execute(taught).fetchall())
    sizes = [counts.get(name, 0) + 0.5 for name in checker.configurations]
    checker = checker.model_copy(update={"shares": [size / sum(sizes) for size in sizes]})
    checker = checker.flagging(share, texts, readings)
    checked = checker.check(texts, readings)
    audit, findings = audit_rules(checked, labels)
    work.write("rule_audit", table_of(RuleAudit, audit), experiment=experiment)
    work.report(findings, experiment=experiment)
    after = {
        "reading": pa.array([one.reading.model_dump_json() for one in checked], pa.string()),
        "flags": pa.array(
            [one.reasons * one.needs_review for one in checked], pa.list_(pa.string())
        ),
    }
    work.write(
        "kept.checked", pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | after)
    )
    work.keep_files(work.files("readings") | checker.to_files())


def _model(work: Work, experiment: str, seed: int) -> None:
    import numpy as np

    from roadproof.evaluation.judging import Entrant, Judged, anonymous_groups, judge
    from roadproof.evaluation.validation import plots_of, skill
    from roadproof.models.model import baselines
    from roadproof.narratives.checks import Checked
    from roadproof.narratives.model import Checker

    files, examples = work.files("checks"), load_examples(work)
    checker = Checker.from_files(files)
    found = work.read(
        f"""SELECT read.reading, len(read.flags) > 0 AS flagged, read.shown
        FROM (SELECT *, row_number() OVER () AS position FROM examples.kept.examples) AS example
        JOIN checks.kept.checked AS read USING (record_id, label)
        WHERE read.text = coalesce(example.fields.{identifier(checker.fields[0])}, '')
        ORDER BY position"""
    )
    periods = examples.validation.any()
    tuning = np.flatnonzero((examples.validation | ~periods) & ~found["shown"].to_numpy())
    if not len(tuning):
        raise RoadproofError(
            f"{experiment}: every labelled case is an example. Lower `claude.examples`."
        )
    cases = examples.take(tuning)
    checked = [
        Checked(Reading.model_validate_json(row["reading"]), row["flagged"], (), ())
        for row in found.take(tuning).to_pylist()
    ]
    made = {"selected": checker.prediction(checked), **baselines(checker.shares, len(cases), seed)}
    groups = anonymous_groups(cases.cluster, cases.record_id)
    judged = {
        name: Judged(cases.y, one.proba, one.predicted, groups, cases.classes, cases.focus)
        for name, one in made.items()
    }
    entrants = {Entrant(n, "validation", n == "selected"): one for n, one in judged.items()}
    tables = judge(entrants, seed)
    work.write_all(tables, experiment=experiment)
    work.write(
        "kept.predictions",
        judged["selected"].identified(cases.record_id, made["selected"].abstained),
    )
    work.keep_files(files)
    about = {
        "family": checker.family,
        "primary_metric": "accuracy",
        "selection": f"The study chose the {checker.family} reader.",
        "training_rows": len(examples)
        if checker.family == "local"
        else sum(found["shown"].to_pylist()),
        "validated_by": "validation records" if periods else "tuning cases",
    }
    work.write("models", pa.Table.from_pylist([about]), experiment=experiment)
    work.report(skill(judged["selected"], judged["majority"], seed), experiment=experiment)
    for name, figure in plots_of(tables, "accuracy", cases.classes[cases.focus]).items():
        work.plot(name, figure)
