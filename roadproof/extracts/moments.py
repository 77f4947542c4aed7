"""Dates and times from text, under both orders of day and month.

A moment is kept as the clock read where it was written: an offset from UTC is dropped, not applied,
because the hour and the weekday of a crash are local.
"""

import datetime
import re
import unicodedata
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = (
    "january janvier janeiro enero januar janner",
    "february fevrier fevereiro febrero februar",
    "march mars marco marzo marz mrz",
    "april avril abril",
    "may mai maio mayo",
    "june juin junho junio juni",
    "july juillet julho julio juli",
    "august aout agosto",
    "september septembre setembro septiembre",
    "october octobre outubro octubre oktober",
    "november novembre novembro noviembre",
    "december decembre dezembro diciembre dezember",
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b")
_ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?$"
_DAY_ZERO = r"^(1899-12-3\d|1900-01-0[01]|1970-01-01)[ T]"  # what programs put before a bare time
_MOMENT = r"(?i)^(?P<day>.*?)(?:(?:[ ,t]+| at )(?P<clock>\d{1,2}(?:[:h]\d\d.*| ?[ap]\.?m\.?)))?$"
_CLOCK = re.compile(
    r"(?P<h>\d{1,2}?)(?:[:h.]?(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<f>\d+))?)?)?h?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?:z|utc|gmt)? ?(?:[-+]\d\d(?::?(?:00|30|45))?)?"
)
_LAST_YEAR = 2068  # where POSIX turns two-digit years back to the 1900s

Day = datetime.date | None


def read_iso(texts: pa.Array) -> pa.Array:
    """Moments to the microsecond. Raises `ArrowInvalid` unless all are written as ISO 8601."""
    return texts.cast(pa.timestamp("ns")).cast(pa.timestamp("us"), safe=False)


def read_datetimes(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text read day first, and month first; null where it cannot be."""
    is_iso = pc.match_substring_regex(texts, _ISO)
    try:
        iso = read_iso(pc.if_else(is_iso, texts, None))
    except pa.ArrowInvalid:  # such as 30 February
        return _read_spelt(texts)
    first, second = _read_spelt(pc.if_else(is_iso, None, texts))
    return pc.coalesce(iso, first), pc.coalesce(iso, second)


def _read_spelt(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    # Moments rarely repeat, but their days and their clock times do.
    parts = pc.extract_regex(texts, _MOMENT)
    days = pc.struct_field(parts, "day").dictionary_encode()
    clocks = pc.struct_field(parts, "clock").dictionary_encode()
    times = [_clock(text) if text else datetime.time() for text in clocks.dictionary.to_pylist()]
    since_midnight = pa.array(times, pa.time64("us")).cast(pa.int64()).cast(pa.duration("us"))
    readings = [_day(text) for text in days.dictionary.to_pylist()]
    first, second = (
        pc.add(
            pa.array([one[order] for one in readings], pa.date32())
            .cast(pa.timestamp("us"))
            .take(days.indices),
            since_midnight.take(clocks.indices),
        )
        for order in (0, 1)
    )
    return first, second


def read_dates(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """As `read_datetimes`, without any time of day."""
    first, second = read_datetimes(texts)
    return first.cast(pa.date32()), second.cast(pa.date32())


def read_times(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Times of day, which no convention affects: 8:42, 08:42:00, 8:42 PM, 8h42 or 0842."""
    clocks = pc.replace_substring_regex(texts, _DAY_ZERO, "")
    bands = pc.match_substring_regex(clocks, r"^[^:]*(:\d\d)? ?-")  # 08:00-09:00 has no offset
    texts = pc.if_else(bands, None, clocks)
    values = pa.array(
        [_clock(text) if text else None for text in texts.to_pylist()], pa.time64("us")
    )
    return values, values


@lru_cache(maxsize=2**17)
def _clock(text: str) -> datetime.time | None:
    found = _CLOCK.fullmatch(text.lower())
    if not found or not (found["m"] or found["half"]) or re.fullmatch(r"\d+\.\d+", text):
        return None
    hour = int(found["h"])
    if found["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (found["half"] == "p")
    fraction = int((found["f"] or "").ljust(6, "0")[:6])
    try:
        return datetime.time(hour, int(found["m"] or 0), int(found["s"] or 0), fraction)
    except ValueError:
        return None


@lru_cache(maxsize=2**16)
def _day(text: str) -> tuple[Day, Day]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))
    bare = re.sub(r"(?<=\d)(st|nd|rd|th|er)\b|\b(de|of)\b|[年月日]", " ", _WEEKDAY.sub("", bare))
    if re.search(r"[^a-z0-9 ,./-]", bare):
        return None, None
    day = None
    match re.findall(r"\d+|[a-z]+", bare):
        case [digits] if len(digits) == 8 and digits.isdigit():
            day = _date(digits[:4], digits[4:6], digits[6:]) if digits[:2] in ("19", "20") else None
        case [year, month, number] if len(year) == 4 and year.isdigit():
            day = _date(year, month, number)
        case [month, number, year] if month.isalpha():
            day = _date(year, month, number)
        case [number, month, year] if month.isalpha():
            day = _date(year, month, number)
        case [one, other, year]:
            return _date(year, other, one), _date(year, one, other)
    return day, day


def _date(year: str, month: str, day: str) -> Day:
    if month.isalpha():
        fits = [n for n, names in enumerate(_MONTHS, 1) if f" {month}" in f" {names}"]
        month = str(fits[0]) if len(fits) == 1 and len(month) > 2 else ""
    try:
        number = int(year) if len(year) == 4 else _LAST_YEAR - (_LAST_YEAR - int(year)) % 100
        return datetime.date(number, int(month), int(day)) if len(year) in (2, 4) else None
    except (ValueError, OverflowError):
        return None
