"""The index of predicted manoeuvres, and the page that searches it."""

from collections.abc import Sequence
from importlib import resources

import pyarrow as pa
import pyarrow.compute as pc

from roadproof.pages.export import About, page_files
from roadproof.pages.packing import as_json, packed
from roadproof.routes.settings import MANOEUVRES
from roadproof.sql import Connection

MOST_ROWS = 200_000
_INDEXED = [name for name in MANOEUVRES if name != "continue"]


def manoeuvres(con: Connection, clip_s: float) -> pa.Table:
    """The index of the table `forecast`, likeliest first. A row tells of its run's surest anchor.

    `from_s` and `to_s` are on the track's own clock, and end with the last anchor's horizon.
    """
    query = (resources.files(__package__) / "manoeuvres.sql").read_text(encoding="utf-8")
    return con.sql(query, params={"clip_s": clip_s}).to_arrow_table()


def index_files(
    index: pa.Table, attributes: Sequence[str], geographic: bool, about: About
) -> dict[str, bytes]:
    """The page. `browser/src/search.ts` reads its data."""
    shown = index.slice(0, MOST_ROWS)
    described = ["route", "part", *attributes]
    routes = shown.group_by(described).aggregate([]).sort_by([(n, "ascending") for n in described])
    routes = pa.Table.from_pylist(
        list({row["route"]: row for row in routes.to_pylist()}.values()), routes.schema
    )
    place = "{1:.5f}, {0:.5f}" if geographic else "{0:.0f} E, {1:.0f} N"
    seconds = pc.floor_temporal(shown["time"], unit="second").cast(pa.timestamp("s"))
    rows = {
        "route": pc.index_in(shown["route"], routes["route"].combine_chunks()),
        "manoeuvre": pc.index_in(shown["manoeuvre"], pa.array(_INDEXED)),
        "time": seconds.cast(pa.string()),
        "confidence": pc.round(shown["confidence"], 3),
        **{name: shown[name] for name in ("from_s", "to_s", "label", "record_id")},
    }
    data = {
        "routes": [[row[name] for name in described if row[name]] for row in routes.to_pylist()],
        "manoeuvres": _INDEXED,
        "rows": {name: column.to_pylist() for name, column in rows.items()}
        | {"place": list(map(place.format, shown["x"].to_pylist(), shown["y"].to_pylist()))},
    }
    left_out = f"{len(index) - len(shown):,}" if len(index) > len(shown) else ""
    return page_files("manoeuvres", packed(as_json(data)), about, left_out=left_out)
