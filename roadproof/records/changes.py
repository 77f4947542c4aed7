"""What each delivery added, changed and withdrew, against what earlier builds stored.

A *log* has a row for each record that a delivery touched: `record_id`, `change`, the `digest` of
its values and its `day`, with the `delivery`'s number. No message here quotes an id or a value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.records.file_order import is_named
from roadproof.records.versions import ENOUGH, Delivered, in_order, play
from roadproof.sql import Connection, count

NO_LOG = """(SELECT '' AS record_id, '' AS change, 0::UBIGINT AS digest, NULL::DATE AS day,
    0 AS delivery WHERE false)"""
_TELLING = 0.98
# A row that withdraws its record says so, and is no accident.
_UNANNOUNCED = "touched ANTI JOIN living USING (record_id) WHERE change = 'withdrawn'"


@dataclass(frozen=True)
class Held:
    """A file that a table was built from."""

    name: str
    records: int
    """How many records stood as this file gave them."""


@dataclass(frozen=True)
class History:
    """What earlier builds stored of one table."""

    log: str
    files: Mapping[str, Held]
    """The files of the last build, by their content."""
    read_alike: bool
    """Whether its columns are still read in the same way, so that digests compare."""


@dataclass(frozen=True)
class Delivery:
    """What one file changed or, if they came in place of others, several."""

    files: list[str]
    added: int
    changed: int | None
    """None if the study changed how it reads the values at the same time."""
    withdrawn: int
    records: int
    """How many stand afterwards."""
    lost: list[str]
    """The files that are no longer there as they were, and had records that stood."""
    vanished: int
    """How many of the withdrawn went with those files, rather than by a snapshot in their place."""


@dataclass(frozen=True)
class Arrival:
    """A delivery, with what is to be stored of it."""

    delivery: Delivery
    log: pa.Table
    files: dict[str, Held]


def follow(con: Connection, table: Delivered, read: str, history: History) -> list[Arrival]:
    """Play the files of the database `read`, and tell what the new ones changed.

    Files that come after all the known ones are told one by one. A change that would replace,
    redate or lose most records is refused, unless `revisions.accept` names the file.
    """
    files = in_order(con, table, read)
    origins = dict(con.execute(f"SELECT source_file, origin FROM {read}.origins").fetchall())
    lost = [one for origin, one in history.files.items() if origin not in origins.values()]
    known = [at for at, file in enumerate(files) if origins[file] in history.files]
    first_told = len(files) - 1 if lost else min(max(known, default=-1) + 1, len(files) - 1)
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE stored AS SELECT record_id, digest, day FROM (
            FROM {history.log} QUALIFY delivery = max(delivery) OVER (PARTITION BY record_id)
        ) WHERE change <> 'withdrawn'"""
    )
    arrivals: list[Arrival] = []
    new = []
    for at, file in enumerate(play(con, table, files)):
        new += [file] * (origins[file] not in history.files)
        if at >= first_told:
            comparable = history.read_alike or bool(arrivals)
            delivery, log = _compare(con, table, new, lost, comparable)
            if new and not all(any(is_named(n, p) for p in table.revisions.accept) for n in new):
                _refuse_upheavals(con, table, delivery, lost, comparable)
            standing = dict(
                con.execute(
                    "SELECT source_file, count(*) FROM living WHERE NOT gone GROUP BY 1"
                ).fetchall()
            )
            held = {origins[name]: Held(name, standing.get(name, 0)) for name in files[: at + 1]}
            if len(log) or new or lost or not comparable:
                arrivals.append(Arrival(delivery, log, held))
            con.execute(
                """CREATE OR REPLACE TEMP TABLE stored AS
                SELECT record_id, digest, day FROM living WHERE NOT gone"""
            )
            new = []
    return arrivals


def _compare(
    con: Connection, table: Delivered, files: list[str], lost: Sequence[Held], comparable: bool
) -> tuple[Delivery, pa.Table]:
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE touched AS SELECT record_id,
            CASE WHEN stored.record_id IS NULL THEN 'added' WHEN now.record_id IS NULL THEN 'withdrawn'
                WHEN now.digest <> stored.digest AND {comparable} THEN 'changed' ELSE 'kept' END AS change,
            now.digest, coalesce(now.day, stored.day) AS day, stored.day AS was, family
        FROM (FROM living WHERE NOT gone) AS now FULL JOIN stored USING (record_id)
        WHERE now.digest IS DISTINCT FROM stored.digest OR now.day <> stored.day
            OR now.day IS NOT NULL AND stored.day IS NULL"""
    )
    counts = dict(con.execute("SELECT change, count(*) FROM touched GROUP BY 1").fetchall())
    names = sorted(one.name for one in lost if one.records)
    vanished = count(con, _UNANNOUNCED) if names else 0
    restated = table.snapshots and files and 2 * vanished <= sum(one.records for one in lost)
    delivery = Delivery(
        files,
        counts.get("added", 0),
        counts.get("changed", 0) if comparable else None,
        counts.get("withdrawn", 0),
        count(con, "living WHERE NOT gone"),
        names,
        0 if restated else vanished,
    )
    log = con.sql("SELECT record_id, change, digest, day FROM touched ORDER BY 1")
    return delivery, log.to_arrow_table()


def _refuse_upheavals(
    con: Connection, table: Delivered, delivery: Delivery, lost: Sequence[Held], comparable: bool
) -> None:
    files, before = delivery.files, count(con, "stored")
    [(brought,)] = con.execute(
        "SELECT count(*) FROM living WHERE list_contains(?, source_file)", [files]
    ).fetchall()
    vanished = count(con, _UNANNOUNCED)
    overwritten = sum(one.records for one in lost if one.name in files)
    cause = remedy = ""
    if replaced := _replaced(con, before, brought) or (
        comparable and not table.section and _restated(con, brought)
    ):
        cause = f"has new ids in place of {replaced:,} known ones, so one record could pass for two"
        remedy = (
            "If it was renumbered, or a spreadsheet changed its ids, get it with the first ids, or "
            "declare an `id` that reissues keep."
        ) + table.snapshots * (
            " If it holds other records, name the column that sets them apart (a region, a year) "
            "under `revisions.scope`, or declare `increments`."
        )
    elif redated := _redated(con, before, brought - delivery.added):
        cause = f"gives other dates to {redated:,} known ids, so they seem to name other records"
        remedy = "If ids start again each year, add the year to `id`."
    elif not (table.dated or table.section) and 2 * (delivery.changed or 0) > max(before, ENOUGH):
        cause = (
            f"changes {delivery.changed:,} known records, and no `date` shows them to be the same"
        )
        remedy = "If ids start again each year, add the year to `id`."
    elif overwritten and 2 * vanished > overwritten:
        cause = (
            f"has been overwritten, and {vanished:,} of the {overwritten:,} records in it are gone"
        )
        remedy = "If it is cut short, copy it again. Keep each delivery under a name of its own."
    if cause:
        raise RoadproofError(
            f"{', '.join(files)} {cause}. {remedy} To take it as it is, list it under "
            f"`{table.section}revisions.accept`."
        )


def _replaced(con: Connection, before: int, brought: int) -> int:
    """How many ids went while new ones filled their months, if that is most of a month or file."""
    [(wholesale, swapped)] = con.execute(
        """SELECT coalesce(sum(gone) FILTER (2 * gone > old AND 3 * added > gone), 0),
            coalesce(sum(least(gone, added)), 0)
        FROM (
            SELECT count(*) FILTER (change = 'withdrawn') AS gone,
                count(*) FILTER (change = 'added') AS added, count(*) FILTER (change = '') AS old
            FROM (SELECT change, day FROM touched ANTI JOIN (FROM living WHERE gone) USING (record_id)
                UNION ALL SELECT '', day FROM stored)
            GROUP BY year(day), month(day)
        )"""
    ).fetchall()
    most = wholesale >= ENOUGH or 2 * wholesale > before or 2 * swapped > max(brought, 2)
    return max(wholesale, swapped) if most else 0


def _restated(con: Connection, brought: int) -> int:
    """How many ids have come with all the values of another's record, if most do and that is no chance."""
    [(distinct, known)] = con.execute(
        "SELECT count(DISTINCT digest), count(*) FROM stored"
    ).fetchall()
    copies = count(con, "touched WHERE change <> 'kept' AND digest IN (SELECT digest FROM stored)")
    return copies if distinct >= _TELLING * known and 2 * copies > max(brought, ENOUGH) else 0


def _redated(con: Connection, before: int, known: int) -> int:
    """How many ids moved by over a day, if that is most of those that a file repeats."""
    moved = count(con, "touched WHERE family IS NULL AND abs(day - was) > 1")
    return moved if 2 * moved > known and (moved >= 2 * ENOUGH or 2 * moved > max(before, 2)) else 0
