"""Times written in file names, tables and EXIF, as seconds since 1970 or on a route's own clock."""

import re
from datetime import datetime, timedelta, timezone, tzinfo

from roadproof.extracts.spelling import plain

_DATED = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.:/]?(\d\d)[-_.:/]?(\d\d)(?:(?P<iso>T)|[-_ ])?"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:[.,](?P<fraction>\d+)|[-_]?(?P<milli>\d{3})(?!\d))?(?!\d)"
    r" ?(?P<zone>Z|UTC|(?P<sign>[-+])(?P<h>0\d|1[0-4])(?:[-_:]?(?P<m>00|30|45))?(?!\d))?"
)
_UNIX = re.compile(r"(?<!\d)([12]\d{9})(?:[.,](\d+)|((?:\d{3}){0,3}))(?!\d)")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d\d?)?")
_DECIMAL = re.compile(r"\d+\.\d+")


def in_name(stem: str, zone: tzinfo) -> tuple[float | None, str]:
    """The time in a file's name, and the text before it. A small whole number is no time."""
    if found := _DATED.search(stem):
        return _moment(found, zone), stem[: found.start()]
    if found := _UNIX.search(stem):
        return _unix(found), stem[: found.start()]
    return (float(stem), "") if _DECIMAL.fullmatch(stem) else (None, stem)


def in_cell(text: str, zone: tzinfo) -> float | None:
    """A year-first date and time, unix time from seconds to nanoseconds, or plain seconds."""
    text = plain(text).strip()
    if found := _DATED.fullmatch(text):
        return _moment(found, zone)
    if found := _UNIX.fullmatch(text):
        return _unix(found)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _unix(found: re.Match[str]) -> float:
    return float(f"{found[1]}.{found[2] or found[3]}")


def _moment(found: re.Match[str], zone: tzinfo) -> float | None:
    # In 20240131_120000-01 the ending counts pictures; only ISO's own forms make it an offset.
    counter = found["sign"] == "-" and not (found["iso"] or ":" in found[0])
    if found["zone"] and not counter:
        shift = timedelta(hours=int(found["h"] or 0), minutes=int(found["m"] or 0))
        zone = timezone(-shift if found["sign"] == "-" else shift)
    year, month, day, hour, minute, second = map(int, found.group(1, 2, 3, 5, 6, 7))
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():  # the clocks changed in that hour
        return None
    return moment.timestamp() + float(f"0.{found['fraction'] or found['milli'] or 0}")
