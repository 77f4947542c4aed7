"""How long the review page takes to answer over HTTP, with a short and a long simulated queue.

The server and its client share a process, so the peak memory is of both.
"""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.timing import Comparison, Seconds, timed
from roadproof.narratives.reading import Reading, Vehicle
from tests.reviewing import Reviewer, web
from warehouse.decisions import Decisions
from warehouse.home import Home

STUDY = "simulated"
DECIDED = 1000
REPEATS = 21


def _home(folder: str, cases: int) -> Home:
    home = Home(Path(folder))
    for made in (home.studies, home.derived(STUDY)):
        made.mkdir(parents=True)
    (home.studies / f"{STUDY}.yaml").touch()
    reading = Reading(vehicles=(Vehicle(name="V1"), Vehicle(name="V2"))).model_dump_json()
    with duckdb.connect(home.database(STUDY)) as con:
        con.execute(
            f"""CREATE TABLE cases AS SELECT md5(n::VARCHAR) AS record_id, 'train' AS part,
                repeat('V1 hit V2 near ' || md5('place' || n) || '. ', 10) AS text,
                'rear_end' AS label, ? AS reading, '{{"configuration": "rear_end"}}' AS sheet
            FROM range({cases}) AS numbers(n)""",
            [reading],
        )
        con.execute(
            """CREATE TABLE classes AS SELECT unnest(['rear_end', 'head_on']) AS label;
            CREATE TABLE review_queue AS SELECT record_id, 'reason_' || rowid % 3 AS reason,
                'pending' AS status, text[:80] AS detail, rowid // 3 AS rank FROM cases"""
        )
        ids = con.execute(f"SELECT record_id FROM cases LIMIT {DECIDED}").fetchall()
    calls = {"configuration": "rear_end"}
    for (record,) in ids:
        Decisions(home, STUDY).decide(record, calls, calls, why="Read", by="Ana", saw="{}", after=0)
    return home


def _answers(reviewer: Reviewer, cases: int) -> Iterator[tuple[str, Seconds]]:
    first, rows = timed(partial(reviewer.listed, page=cases // 200))
    assert f"{cases - DECIDED:,} pending" in reviewer.client.get("").text
    ids = [record for record, status in rows if status == "pending"][:REPEATS]
    opened = {record: reviewer.open(record) for record in ids}
    tasks = {
        "a page of the queue": lambda _: reviewer.listed(page=cases // 200),
        "a case": reviewer.open,
        "saving a decision": lambda record: reviewer.send(opened[record]).raise_for_status(),
        "finding the next": lambda record: reviewer.client.get("next", params={"after": record}),
    }
    yield "the first answer after a build", first
    for task, work in tasks.items():
        yield task, statistics.median_high(timed(partial(work, record))[0] for record in ids)


def run() -> Iterator[Comparison]:
    for cases in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder, web(_home(folder, cases)) as address:
            for task, seconds in _answers(Reviewer(address, STUDY), cases):
                yield Comparison(f"{cases:,} queued, {DECIDED:,} decided, {task}", seconds)
