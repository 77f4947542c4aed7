"""The `raw` step on a simulated US Accidents file, hashing included, beside pandas and DuckDB."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from assets.raw import raw_step
from benchmarks.timing import Comparison, timed
from roadproof.simulate.us_accidents import write_us_accidents
from roadproof.sql import connect, literal
from roadproof.study.loading import parse_study
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.store import Store

SIZES = (100_000, 1_000_000)
CHECK = """SELECT count(*), count(End_Lat), sum(Severity::INT), sum(length(Description)),
    max(Start_Time::TIMESTAMP), min(Start_Lat), count(DISTINCT Street), sum(Junction::INT) FROM """
SCANS = {
    "every column": "SELECT sum(hash(*COLUMNS(*))) FROM ",
    "ids and dates": "SELECT count(DISTINCT ID), max(Start_Time) FROM ",
}

Ingest = Callable[[Path], None]


def run() -> Iterator[Comparison]:
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as name:
            yield from _compare(Path(name), rows)


def _compare(home: Path, rows: int) -> Iterator[Comparison]:
    write_us_accidents(home / "data", rows)
    task = f"Ingest {rows:,} simulated rows ({_csv(home).stat().st_size / 1e6:.0f} MB)"
    seconds = _apart(_roadproof, home)
    store, step = _store(home), _step()
    with connect() as con:
        store.attach(con, step, "raw")
        answer = con.execute(CHECK + "raw.extracted").fetchall()
        for peer, ingest in {
            "pandas read_csv + to_parquet": partial(_pandas, engine="c"),
            "the same with engine='pyarrow'": partial(_pandas, engine="pyarrow"),
            "DuckDB read_csv to Parquet": _duckdb,
        }.items():
            peer_seconds = _apart(ingest, home)
            same = con.execute(CHECK + literal(home / "out.parquet")).fetchall()
            assert same == answer, (peer, same, answer)
            yield Comparison(task, seconds, peer, peer_seconds)
        con.execute(f"ATTACH {literal(home / 'table.duckdb')} AS whole")
        con.execute("CREATE TABLE whole.extracted AS FROM raw.extracted; DETACH whole")
    for what, query in SCANS.items():
        ours, found = timed(partial(_scan, home, query + "raw.extracted"), repeats=3)
        theirs, same = timed(partial(_scan, home, query + "whole.extracted"), repeats=3)
        assert found == same
        yield Comparison(f"Scan {what} of {rows:,} rows", ours, "a DuckDB table", theirs)
    unchanged, built = timed(lambda: store.build(step), repeats=2)
    assert built.reused
    yield Comparison(f"Find {rows:,} rows unchanged", unchanged)
    write_us_accidents(home / "data" / "later", rows // 10, seed=1)
    added, _ = timed(lambda: store.build(step))
    yield Comparison(f"Add a file of {rows // 10:,} rows to them", added)


def _csv(home: Path) -> Path:
    return next((home / "data").glob("*.csv"))


def _store(home: Path) -> Store:
    return Store(Home(home), "study", custody=True)


@cache
def _step() -> Step:
    study = parse_study("preset: us-accidents\nsource: {files: data}\n")
    return raw_step(study.source, study.columns)


def _roadproof(home: Path) -> None:
    shutil.rmtree(home / "vault", ignore_errors=True)  # with the remembered hashes
    _store(home).build(_step())


def _pandas(home: Path, engine: str) -> None:
    pd.read_csv(_csv(home), engine=engine).to_parquet(home / "out.parquet")


def _duckdb(home: Path) -> None:
    with connect() as con:
        con.execute(f"COPY (FROM {literal(_csv(home))}) TO {literal(home / 'out.parquet')}")


def _scan(home: Path, query: str) -> list[tuple[object, ...]]:
    """In a new connection, as a step would."""
    with connect() as con:
        _store(home).attach(con, _step(), "raw")
        con.execute(f"ATTACH {literal(home / 'table.duckdb')} AS whole (READ_ONLY)")
        return con.execute(query).fetchall()


def _apart(ingest: Ingest, home: Path) -> float:
    """Timed in a process of its own, so that the peak memory is its own too."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(timed, partial(ingest, home), repeats=3).result()[0]
