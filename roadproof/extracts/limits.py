"""Sizes far above real use, past which a file is refused rather than left to exhaust a machine."""

from roadproof.errors import RoadproofError

FILE_BYTES = 64 * 2**30
WORKBOOK_BYTES = 2 * 2**30  # unpacked; a sheet is held in memory
ROW_BYTES = 2 * 2**20
COLUMNS = 4_096
MEMBERS = 100_000
EXPANSION = 1_000  # times the packed size; crash tables pack about 5 to 30 times
EXPANSION_FLOOR_BYTES = 64 * 2**20  # below this, any ratio is harmless


def check_size(name: str, size: int, limit: int | None = None) -> None:
    """Refuse a file of more than `limit` bytes, which defaults to `FILE_BYTES`."""
    limit = limit or FILE_BYTES
    if size > limit:
        raise RoadproofError(
            f"{name} is over the limit of {limit / 2**30:g} GiB. Split it into several CSV files."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse an archive that unpacks to far more than any table would."""
    check_size(f"{name}, unpacked,", unpacked)
    if unpacked > max(EXPANSION_FLOOR_BYTES, EXPANSION * packed):
        raise RoadproofError(
            f"{name} unpacks to over {EXPANSION:,} times its size, which is the limit. "
            "If you trust it, unpack it and name the files in it."
        )


def check_width(name: str, width: int) -> None:
    """Refuse a table with too many columns."""
    if width > COLUMNS:
        raise RoadproofError(
            f"{name} has {width:,} columns, and the limit is {COLUMNS:,}. "
            "Remove those that the study does not need."
        )
