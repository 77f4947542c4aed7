"""The audits' false alarms on simulated tables with nothing planted, and their time at scale."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.timing import Comparison, timed
from roadproof.audits.describe import describe
from roadproof.audits.drift import audit_drift
from roadproof.audits.duplicates import audit_duplicates
from roadproof.audits.leaks import audit_leaks
from roadproof.audits.missingness import audit_missingness
from roadproof.audits.reporter import audit_reporter
from roadproof.audits.subject import Audit, Audited
from roadproof.sql import connect
from roadproof.study.columns import Column

SIMULATIONS = 100
ROWS = int(os.environ.get("ROADPROOF_BENCH_ROWS", "1000000"))

AUDITS: dict[str, Callable[[Audited], Audit]] = {
    "leaks": audit_leaks,
    "reporter": audit_reporter,
    "missingness": lambda audited: audit_missingness(
        audited, {"all": (list(audited.columns), 1, None)}
    ),
    "duplicates": audit_duplicates,
    "drift": audit_drift,
    "describe": describe,
}


def clean_table(rows: int, seed: int, filler: int = 0) -> Audited:
    """Simulated records whose label depends on the place, speed and light, and on nothing else.

    The seed also draws the share of injuries, from 1% to 45%, and whether some are fatal.
    """
    rng = np.random.default_rng(seed)
    town = (rng.pareto(0.6, rows) % max(50, rows // 10)).astype(np.int64)
    speed, dark = rng.normal(60, 15, rows).round(1), rng.random(rows) < 0.3
    risk = rng.normal(0, 0.4, town.max() + 1)[town] + 0.04 * (speed - 60) + 0.8 * dark
    hurt = rng.logistic(size=rows) < risk + rng.uniform(-5, -0.5)
    y = hurt * (1 + (rng.random(rows) < rng.choice([0, 0.1])))

    def words(*choices: str) -> pa.Array:
        return pa.array(choices).take(rng.integers(len(choices), size=rows))

    def patchy(values: np.ndarray) -> pa.Array:
        return pa.array(values, mask=rng.random(rows) < 0.05)

    fields = {
        "when": np.datetime64("2019-01-01", "s") + rng.integers(3 * 365 * 86_400, size=rows),
        "feed": words("north", "north", "south", "east"),
        "town": patchy(town),
        "speed": patchy(speed),
        "dark": dark,
        "latitude": rng.normal(45, 2, rows),
        "weather": words("clear", "clear", "clear", "rain", "snow", "fog"),
        "note": words("Crash on", "Slow traffic on", "Lane closed on", "Caution on"),
    }
    con = connect()
    con.register("drawn", pa.table({**fields, "y": y, "line": np.arange(rows)}))
    extra = [f"filler_{index}" for index in range(filler)]
    kinds = ["hash(line, {}) % 9 = 0", "(hash(line, {}) % 900) / 10", "'v' || hash(line, {}) % 40"]
    fillers = "".join(f"{kinds[at % 3].format(at)} AS {name}, " for at, name in enumerate(extra))
    con.execute(
        f"""CREATE TABLE records AS SELECT * EXCLUDE (y, line) REPLACE (
            "when"::TIMESTAMP AS "when", 'town ' || town AS town, latitude::VARCHAR AS latitude,
            concat(note, ' road ', town, ' at exit ', hash(line) % 500) AS note
        ), {fillers} 'R' || line AS record_id, ['none', 'injury', 'fatal'][y + 1] AS label,
        'train' AS part, 'simulated.csv' AS source_file, line AS source_line FROM drawn"""
    )
    con.unregister("drawn")
    types = {"when": "datetime", "town": "category", "speed": "number", "dark": "boolean"}
    types |= {name: ("boolean", "number", "category")[at % 3] for at, name in enumerate(extra)}
    columns = {name: Column(type=types.get(name, "text")) for name in (*fields, *extra)}
    classes = ("none", "injury", "fatal")
    return Audited(con, "records", columns, classes, "injury", date="when", feed="feed", seed=seed)


def alarms(seeds: range) -> list[set[tuple[str, str]]]:
    """The severities and codes that each clean table raises. Sizes run from 300 to 19,200 rows."""
    tables = (clean_table(300 * 2 ** (seed % 7), seed) for seed in seeds)
    return [
        {(one.severity, one.code) for audit in AUDITS.values() for one in audit(table).findings}
        for table in tables
    ]


def run() -> Iterator[Comparison | str]:
    raised = alarms(range(SIMULATIONS))
    for severity in ("blocking", "warning", "note"):
        found = [[code for level, code in one if level == severity] for one in raised]
        codes = dict(Counter(code for one in found for code in one))
        yield f"{severity}: {sum(map(bool, found))} of {SIMULATIONS} clean tables {codes or ''}"
    for rows in (ROWS // 100, ROWS):
        table = clean_table(rows, seed=0, filler=38)
        for name, audit in AUDITS.items():
            task = f"{name}, {rows:,} simulated rows × {len(table.columns)} columns"
            yield Comparison(task, timed(partial(audit, table))[0])
