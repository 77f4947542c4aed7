"""Dates and times from text, under both orders of day and month.

A moment is kept as the clock read where the crash happened, because its day and hour are local.
That is the column's `zone` or, without one, wherever the moment's own offset says.
"""

import datetime
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.zones import wall_times
from roadproof.study.columns import Column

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
_MOMENT = (
    r"(?i)^(?P<day>.*?)(?:[.,]0|(?:[ ,:t]+| at )"
    r"(?P<clock>\d{1,2}(?:[:h]\d\d.*|\d{4}(?:\D.*)?| ?[ap]\.?m\.?)))?$"
)
_CLOCK = re.compile(
    r"(?P<h>\d{1,2}?)(?:[:h.]?(?P<m>\d\d)(?:(?::|(?<=^\d{4}))(?P<s>\d\d)(?:[.,](?P<f>\d+))?)?)?h?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>z|utc|gmt)?"
    r" ?(?:(?P<sign>[-+])(?P<hours>[01]\d)(?::?(?P<minutes>00|30|45))?)?"
)
_SHORT = re.compile(r"\d\d[-/.]\d\d[-/.]\d\d")
_LAST_YEAR = 2068  # where POSIX turns two-digit years back to the 1900s

Day = datetime.date | None


@dataclass(frozen=True)
class Moments:
    """Texts read day first and month first, null where they cannot be, and those that lack a key."""

    day_first: pa.Array
    month_first: pa.Array
    unplaced: npt.NDArray[np.bool_]
    """In UTC, with no `zone` to take them to."""
    dayless: npt.NDArray[np.bool_]
    """A year and a month, with no `precision` to allow it."""
    short: set[str]
    """The days that are written as three pairs of digits, of which the first may be the year."""


def read_plain_moments(texts: pa.Array, column: Column) -> pa.Array:
    """Values of the column. Raises `ArrowInvalid` unless all are in one form of ISO 8601."""
    if column.zone and re.search(r":\d\d.*[-+Z]", texts[0].as_py() or ""):
        return _kept(wall_times(_iso(texts, "UTC"), column.zone), column)
    return _kept(_read_iso(texts, column), column)


def read_moments(texts: pa.Array, column: Column) -> Moments:
    """Values of a date or datetime column, however each is spelt."""
    is_iso = pc.match_substring_regex(texts, _ISO)
    try:
        iso = _kept(_read_iso(pc.if_else(is_iso, texts, None), column), column)
    except pa.ArrowInvalid:  # such as 30 February
        return _read_spelt(texts, column)
    spelt = _read_spelt(pc.if_else(is_iso, None, texts), column)
    first, second = pc.coalesce(iso, spelt.day_first), pc.coalesce(iso, spelt.month_first)
    return Moments(first, second, spelt.unplaced, spelt.dayless, spelt.short)


def _iso(texts: pa.Array, zone: str | None = None) -> pa.Array:
    return texts.cast(pa.timestamp("ns", zone)).cast(pa.timestamp("us"), safe=False)


def _read_iso(texts: pa.Array, column: Column) -> pa.Array:
    written = _iso(texts)
    if not (column.zone and column.clock == "utc"):
        return written
    timed = pc.greater(pc.binary_length(texts), len("2021-03-19"))
    return pc.if_else(timed, wall_times(written, column.zone), written)


def _kept(moments: pa.Array, column: Column) -> pa.Array:
    if column.precision:
        moments = pc.floor_temporal(moments, unit="month")
    return moments.cast(pa.date32()) if column.type == "date" else moments


def _read_spelt(texts: pa.Array, column: Column) -> Moments:
    # Moments rarely repeat, but their days and their clock times do.
    parts = pc.extract_regex(texts, _MOMENT)
    days = pc.struct_field(parts, "day").dictionary_encode()
    clocks = pc.struct_field(parts, "clock").dictionary_encode()
    spelt_days, spelt_clocks = days.dictionary.to_pylist(), clocks.dictionary.to_pylist()
    times = [_clock(text) if text else datetime.time() for text in spelt_clocks]
    since_midnight = pa.array(times, pa.time64("us")).cast(pa.int64()).cast(pa.duration("us"))
    plain = datetime.timedelta(0) if column.clock == "utc" else None
    offsets = pa.array(
        [
            time.utcoffset() if time and time.tzinfo else plain if text else None
            for text, time in zip(spelt_clocks, times, strict=True)
        ],
        pa.duration("us"),
    ).take(clocks.indices)
    months = [_month(text) for text in spelt_days]
    readings = [
        (month, month) if month and column.precision else _day(text)
        for text, month in zip(spelt_days, months, strict=True)
    ]

    def read(order: int) -> pa.Array:
        midnights = pa.array([one[order] for one in readings], pa.date32()).cast(pa.timestamp("us"))
        moments = pc.add(midnights.take(days.indices), since_midnight.take(clocks.indices))
        if column.zone:
            moments = pc.coalesce(wall_times(pc.subtract(moments, offsets), column.zone), moments)
        return _kept(moments, column)

    in_utc = pc.equal(offsets.cast(pa.int64()), 0).fill_null(False)
    partial = pa.array(map(bool, months), pa.bool_()).take(days.indices).fill_null(False)
    unplaced, dayless = (
        np.asarray(in_utc) & (not column.zone),
        np.asarray(partial) & (not column.precision),
    )
    short = {text for text in spelt_days if _SHORT.fullmatch(text)}
    return Moments(read(0), read(1), unplaced, dayless, short)


def look_year_first(short: Collection[str]) -> bool:
    """Whether such days would span more years than days of the month, as 21-03-19 and 21-03-20 do."""
    firsts, middles, lasts = ({day[at : at + 2] for day in short} for at in (0, 3, 6))
    return len(lasts) > max(len(firsts), 4) and max(middles) <= "12" and max(lasts) <= "31"


def read_times(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Times of day, which no convention affects: 8:42, 08:42:00, 8:42 PM, 8h42 or 0842."""
    clocks = pc.replace_substring_regex(texts, rf"{_DAY_ZERO}|^(\d{{3,4}})[.,]0$", r"\2")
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
    ahead = datetime.timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    zone = datetime.timezone(-ahead if found["sign"] == "-" else ahead)
    stated = zone if found["utc"] or found["sign"] else None
    try:
        return datetime.time(hour, int(found["m"] or 0), int(found["s"] or 0), fraction, stated)
    except ValueError:
        return None


def _words(text: str) -> list[str]:
    """The numbers and the month's name in a date. Nothing, if it holds other signs."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))
    bare = re.sub(r"(?<=\d)(st|nd|rd|th|er)\b|\b(de|of)\b|[年月日]", " ", _WEEKDAY.sub("", bare))
    return [] if re.search(r"[^a-z0-9 ,./-]", bare) else re.findall(r"\d+|[a-z]+", bare)


@lru_cache(maxsize=2**16)
def _month(text: str) -> Day:
    """The first day of a month that is written without one."""
    match _words(text):
        case [digits] if len(digits) == 6 and digits[:2] in ("19", "20"):
            return _date(digits[:4], digits[4:], "1")
        case [year, month] | [year, "m", month] if len(year) == 4 and year.isdigit():
            return _date(year, month, "1")
        case [month, year] if len(year) == 4 or month.isalpha():  # Excel saves Mar-21
            return _date(year, month, "1")
    return None


@lru_cache(maxsize=2**16)
def _day(text: str) -> tuple[Day, Day]:
    day = None
    match _words(text):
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
