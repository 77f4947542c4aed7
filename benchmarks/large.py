"""Large simulated US Accidents studies. Their files are written once, under ROADPROOF_SIMULATED."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.commands import amend
from roadproof.evaluation.wording import figure
from roadproof.simulate.us_accidents import write_us_accidents
from roadproof.sql import connect, literal

STUDY, FULL_SIZE, TO_SCORE = "simulated", 7_700_000, 100_000
_FILE = "simulated_us_accidents.csv"


def kept(name: str, write: Callable[[Path], object]) -> Path:
    """A folder that `write` filled, now or in an earlier run. Delete it if the simulator changes."""
    default = Path(tempfile.gettempdir(), "roadproof-simulated")
    folder = Path(os.environ.get("ROADPROOF_SIMULATED", default)).resolve() / name
    if not folder.exists():
        unfinished = folder.with_name(f"{name}.partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        write(unfinished)
        unfinished.rename(folder)
    return folder


def reports(rows: int, stable: bool = False) -> Path:
    """One file of this many reports. Where places are `stable`, no hot spot comes or goes."""
    write = partial(write_us_accidents, rows=rows, drift=0 if stable else 1)
    return kept(f"us-accidents-{rows}{'-stable' * stable}", write) / _FILE


def latest(file: Path) -> Path:
    """A file of the last 100,000 development records of `reports`, or all if they are fewer."""

    def write(folder: Path) -> None:
        with connect() as con:
            con.execute(
                f"""COPY (FROM read_csv({literal(file)}, all_varchar = true)
                WHERE Source = 'Source1' AND Start_Time >= '2021' AND Start_Time < '2022-10'
                ORDER BY Start_Time DESC, ID LIMIT {TO_SCORE}) TO {literal(folder / _FILE)}"""
            )

    return kept(f"{file.parent.name}-latest", write) / _FILE


@contextmanager
def study(file: Path, **models: object) -> Iterator[Path]:
    """A new home with the preset on these reports, and these changes to its `models`."""
    with tempfile.TemporaryDirectory() as folder:
        source, experiments = {"files": [str(file)]}, {"main": {"models": models}}
        amend(Path(folder), STUDY, preset="us-accidents", source=source, experiments=experiments)
        yield Path(folder)


def results(home: Path, query: str) -> list[dict[str, object]]:
    """Rows from the built study's database."""
    with duckdb.connect(home / "results" / STUDY / f"{STUDY}.duckdb", read_only=True) as con:
        return con.sql(query).to_arrow_table().to_pylist()


def shipped(home: Path) -> str:
    """The model, and its score on the records that neither fitted nor chose it."""
    [row] = results(
        home,
        """FROM models JOIN scores USING (experiment)
        WHERE model = 'selected' AND part = 'calibration' AND metric = primary_metric""",
    )
    return (
        f"{row['family']}, fitted on {row['training_rows']:,} records: {row['metric']} "
        f"{figure(row)} on {row['rows']:,} calibration records"
    )
