"""Reading routes that are to be scored, as a build reads its own."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.records.keys import write_origins
from roadproof.routes.reading.dataset import read_dataset
from roadproof.routes.reading.inputs import Inputs
from roadproof.sql import Connection
from roadproof.study.routes import RouteStudy


def read_new_routes(
    con: Connection,
    study: RouteStudy,
    root: Path,
    file: Path,
    frames: Sequence[Path],
    scratch: Path,
) -> list[str]:
    """Create `extracted`, `rejects`, `extracts` and `origins`, and return remarks.

    `frames` take the place of the study's own files, and are read by its other keys.
    """
    if frames and not study.frames:
        raise RoadproofError("--frames: the study has no frames, so its model reads none.")
    source = study.source.model_copy(update={"files": [str(file.absolute())]})
    footage = {"files": [str(path.absolute()) for path in frames]}
    filmed = study.frames.model_copy(update=footage) if frames and study.frames else None
    inputs = Inputs(source, study.track, study.attributes, filmed)
    located = inputs.locate(root, scratch / "downloads")
    read = read_dataset(inputs, located, study.labels, scratch)
    rows = read.extracted()
    for name in () if filmed else study.frame_names():
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    for name, table in {
        "extracted": rows,
        "rejects": read.rejects,
        "extracts": read.extracts,
    }.items():
        con.from_arrow(table).create(name)
    write_origins(con, located.tracks, source.sheet)
    if not study.frames:
        return []
    [(bare,)] = con.execute(
        f"SELECT count(*) FROM extracted WHERE coalesce({', '.join(study.frame_names())}) IS NULL"
    ).fetchall()
    told = (
        f"{bare:,} anchors have no frame, and are forecast from telemetry. `--frames` gives frames."
    )
    return [told] if bare else []
