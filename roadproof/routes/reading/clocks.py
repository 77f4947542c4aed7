"""Timestamps as seconds since 1970. Any may be sealed, so no message quotes one."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.extracts.cells import Caster
from roadproof.extracts.codes import in_ascii
from roadproof.extracts.moments import look_year_first
from roadproof.extracts.zones import utc_moments
from roadproof.routes.reading.settings import Track
from roadproof.routes.tracks import Floats
from roadproof.study.columns import Column

_ZONED = (
    r"(?i)^(?P<moment>.*:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?"
    r"(?P<offset>z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)$"
)
_BLOCK = 2**18


def seconds_of(stamps: pa.ChunkedArray, track: Track, place: Callable[[int], str]) -> Floats:
    """Each timestamp with its offset applied, or NaN where it is blank or unreadable.

    All files follow one order of day and month, since a single day's file could not settle it.
    `place` names a row's file and line.
    """
    if stamps.null_count == len(stamps):
        return np.full(len(stamps), np.nan)
    written = in_ascii(pc.utf8_trim_whitespace(stamps.combine_chunks()))
    moments, offsets = _without_offsets(written)
    read = _moments(moments, track, place)
    filled = read.is_valid().to_numpy(zero_copy_only=False)
    zoned, local = filled & ~np.isnan(offsets), filled & np.isnan(offsets)
    if zoned.any() and local.any() and not track.timezone:
        raise RoadproofError(
            f"The tracks mix clocks: {place(int(zoned.argmax()))} gives an offset from UTC, and "
            f"{place(int(local.argmax()))} gives none. Say where such times were written with "
            "`track.timezone`, such as America/Chicago or UTC."
        )
    assumed = utc_moments(read, track.timezone) if track.timezone else read
    return np.where(zoned, _seconds(read) - offsets, _seconds(assumed))


def _seconds(moments: pa.Array) -> Floats:
    return np.asarray(moments.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)


def _without_offsets(stamps: pa.Array) -> tuple[pa.Array, Floats]:
    """The clock readings, and how many seconds each is ahead of UTC, or NaN if it does not say."""
    if pc.all(pc.ends_with(stamps, "Z")).as_py():
        return pc.utf8_rtrim(stamps, "Z "), np.zeros(len(stamps))
    zoned = pc.match_substring_regex(stamps, _ZONED)
    parts = pc.extract_regex(pc.if_else(zoned, stamps, None), _ZONED)
    written = pc.struct_field(parts, "offset").dictionary_encode()
    ahead = pa.array(map(_ahead, written.dictionary.to_pylist()), pa.float64())
    return (
        pc.coalesce(pc.struct_field(parts, "moment"), stamps),
        ahead.take(written.indices).to_numpy(zero_copy_only=False),
    )


def _ahead(offset: str) -> int:
    digits = "".join(filter(str.isdigit, offset))
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits or "0", "0")
    return (-1 if "-" in offset else 1) * (3600 * int(hours) + 60 * int(minutes))


def _moments(texts: pa.Array, track: Track, place: Callable[[int], str]) -> pa.Array:
    moments, doubt = read_stamps(texts, track.order)
    if doubt is not None:
        raise RoadproofError(
            f"{place(doubt)}: its date could be day-first or month-first, or have its year first. "
            "Set `track.order: day-first` or `track.order: month-first`, or write years in full."
        )
    return moments


def read_stamps(
    texts: pa.Array, order: Literal["day-first", "month-first"] | None
) -> tuple[pa.Array, int | None]:
    """Dates and times in any spelling, and the first row whose date is in doubt, if any is."""
    caster, rows = Caster(Column(type="datetime", order=order)), np.arange(len(texts))

    def cast() -> pa.Array:
        blocks = (slice(at, at + _BLOCK) for at in range(0, len(texts), _BLOCK))
        return pa.concat_arrays([caster.cast(texts[one], rows[one])[0] for one in blocks])

    moments = cast()
    if caster.convention.unsettled and (doubt := caster.convention.first_doubt):
        return moments, doubt.line
    if not order and look_year_first(caster.short_dates):
        return moments, 0
    if caster.convention.misread:
        caster.restart()
        moments = cast()
    return moments, None
