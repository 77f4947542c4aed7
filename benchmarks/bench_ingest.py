"""A simulated US Accidents file into typed tables on disk, beside pandas and plain DuckDB."""

import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.timing import Comparison, timed
from roadproof.extracts.load import load
from roadproof.extracts.locate import locate
from roadproof.extracts.propose import propose_columns
from roadproof.simulate.us_accidents import write_us_accidents
from roadproof.sql import Connection, connect, literal
from roadproof.study.columns import Column, Source

SIZES = (100_000, 1_000_000)
CHECK = """SELECT count(*), count(End_Lat), sum(Severity::INT), sum(length(Description)),
    max(Start_Time::TIMESTAMP), min(Start_Lat), count(DISTINCT Street), sum(Junction::INT) FROM """

Columns = dict[str, Column]
Ingest = Callable[[Path, Columns, Path], None]


def run() -> Iterator[Comparison | str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        columns = _columns(_simulate(folder, 5_000))
        for rows in SIZES:
            csv = _simulate(folder, rows)
            task = f"Ingest {rows:,} simulated rows ({csv.stat().st_size / 1e6:.0f} MB)"
            seconds, megabytes, answer = _apart(_roadproof, csv, columns, folder / "out.duckdb")
            for peer, ingest, out in (
                ("pandas read_csv + to_parquet", _pandas, "out.parquet"),
                ("DuckDB read_csv into a table", _duckdb, "out.duckdb"),
            ):
                peer_seconds, peer_megabytes, same = _apart(ingest, csv, columns, folder / out)
                assert same == answer, (peer, same, answer)
                yield Comparison(task, seconds, peer, peer_seconds)
                yield f"  peak memory: {megabytes:,} MB; peer: {peer_megabytes:,} MB"


def _simulate(folder: Path, rows: int) -> Path:
    write_us_accidents(folder / str(rows), rows)
    return next((folder / str(rows)).glob("*.csv"))


def _load(con: Connection, csv: Path, columns: Columns) -> None:
    source = Source(files=[csv.name])
    files = locate(source, csv.parent, csv.parent / "downloads")
    load(con, files, source, columns, scratch=csv.parent / "scratch")


def _columns(csv: Path) -> Columns:
    con = connect()
    _load(con, csv, {})
    return {name: one.column for name, one in propose_columns(con, "extracted").items()}


def _database(out: Path) -> Connection:
    out.unlink(missing_ok=True)
    con = connect()
    con.execute(f"ATTACH {literal(out)} AS result (STORAGE_VERSION 'v1.0.0'); USE result")
    return con


def _roadproof(csv: Path, columns: Columns, out: Path) -> None:
    with _database(out) as con:
        _load(con, csv, columns)


def _duckdb(csv: Path, columns: Columns, out: Path) -> None:
    with _database(out) as con:
        con.execute(f"CREATE TABLE extracted AS FROM read_csv({literal(csv)})")


def _pandas(csv: Path, columns: Columns, out: Path) -> None:
    pd.read_csv(csv).to_parquet(out)


def _apart(ingest: Ingest, csv: Path, columns: Columns, out: Path) -> tuple[float, int, object]:
    """Seconds, peak megabytes and a summary of the result, from a process of its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        seconds, megabytes = pool.submit(_measure, ingest, csv, columns, out).result()
    with connect() as con:
        if out.suffix == ".duckdb":
            con.execute(f"ATTACH {literal(out)} AS result (READ_ONLY)")
        table = "result.extracted" if out.suffix == ".duckdb" else literal(out)
        return seconds, megabytes, con.execute(CHECK + table).fetchall()


def _measure(ingest: Ingest, csv: Path, columns: Columns, out: Path) -> tuple[float, int]:
    seconds, _ = timed(lambda: ingest(csv, columns, out), repeats=2)
    unit = 1 if psutil.MACOS else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // 10**6
