"""The files on this machine that a study's build reads, for the sensors to watch."""

from functools import singledispatch
from pathlib import Path

from roadproof.extracts.locate import local_files
from roadproof.routes.reading.inputs import SUFFIXES
from roadproof.study.columns import Source
from roadproof.study.narratives import NarrativeStudy
from roadproof.study.routes import RouteStudy
from roadproof.study.schema import Study


@singledispatch
def source_files(study: Study, root: Path) -> list[Path]:
    """None is read or fetched. An entry that matches no file is an error, as it is in a build."""
    return _tables(study.sources(), root)


@source_files.register
def _with_locations(study: NarrativeStudy, root: Path) -> list[Path]:
    return _tables(study.sources(), root) + ([root / study.locations] if study.locations else [])


@source_files.register
def _tracks_and_frames(study: RouteStudy, root: Path) -> list[Path]:
    sides = [Source(files=[one.table]) for one in study.attributes.values() if one.table]
    files = local_files(study.source, root, SUFFIXES)
    if study.frames:
        from roadproof.routes.frames.footage import files_of

        files += [root / name for name in files_of(study.frames, root)]
        sides += [study.frames.table] if study.frames.table else []
    return files + _tables(sides, root)


def _tables(sources: list[Source], root: Path) -> list[Path]:
    return [path for source in sources for path in local_files(source, root)]
