"""What each track file is called, and with it the route that it holds."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from roadproof.extracts.archives import Member
from roadproof.extracts.locate import SourceFile, is_url
from roadproof.study.columns import Source

_EXTENSION = re.compile(r"(?<=[^/])\.[a-z][a-z0-9]{0,6}(\.gz)?$", re.IGNORECASE)


def stems_and_paths(
    files: Sequence[SourceFile], members: Sequence[Member], source: Source, base: Path
) -> tuple[dict[str, str], dict[str, str]]:
    """A file goes by its path below the entry that found it, which no other file can change."""
    roots = [_root(entry, base) for entry in source.files if not is_url(entry)]
    found = {}
    for file in files:
        entry = next((n for n, root in enumerate(roots) if file.path.is_relative_to(root)), None)
        below = "." if entry is None else file.path.relative_to(roots[entry]).as_posix()
        found[file.name] = (
            len(roots) if entry is None else entry,
            below.encode(errors="replace").decode(),
        )
    stems, paths = {}, {}
    for member in sorted(members, key=lambda member: found[member.file][0]):
        below, inside = found[member.file][1], member.name[len(member.file) + 1 :]
        parts = list(filter(None, [PurePath(member.file).name if below == "." else below, inside]))
        paths[member.name] = "/".join(parts)
        named = parts[-1:] if below == "." else parts  # an archive may be reissued under any name
        stems[member.name] = "/".join(_EXTENSION.sub("", part) for part in named)
    return stems, paths


def _root(entry: str, base: Path) -> Path:
    """The file or folder that an entry names, or the folder in which its pattern begins."""
    path = PurePath(os.path.expanduser(entry))  # noqa: PTH111 - as in `locate`
    if os.path.exists(base / path):  # noqa: PTH110
        return (base / path).absolute()
    fixed = itertools.takewhile(lambda part: not re.search(r"[*?[]", part), path.parts)
    return base.joinpath(*fixed).absolute()
