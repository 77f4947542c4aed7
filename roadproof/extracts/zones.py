"""Between UTC and the clock of a place. Arrow's conversions need zone files that some systems lack."""

import datetime
from collections.abc import Callable
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FARTHEST = 700_000 * _DAY  # from 1970, and within the years that Python can count


def wall_times(moments: pa.Array, zone: str) -> pa.Array:
    """What clocks in the zone showed at these UTC moments. An hour that repeats shows twice."""
    return _shifted(moments, lambda second: _offset(zone, second))


def utc_moments(times: pa.Array, zone: str) -> pa.Array:
    """When clocks in the zone showed these times. In an hour that repeats, the first."""

    def back(second: int) -> int:
        local = (_EPOCH + datetime.timedelta(seconds=second)).replace(tzinfo=ZoneInfo(zone))
        return -int((local.utcoffset() or datetime.timedelta(0)).total_seconds())

    return _shifted(times, back)


def _shifted(moments: pa.Array, shift: Callable[[int], int]) -> pa.Array:
    seconds = np.asarray(moments.cast(pa.int64()).fill_null(0)) // 10**6
    seconds = seconds.clip(-_FARTHEST, _FARTHEST)
    days, day_of = np.unique(seconds // _DAY * _DAY, return_inverse=True)
    first, last = (
        np.array([shift(day + at) for day in days.tolist()], np.int64) for at in (0, _DAY)
    )
    offsets, changing = first[day_of], (first != last)[day_of]
    offsets[changing] = [shift(second) for second in seconds[changing].tolist()]
    return pc.add(moments, pa.array(offsets * 10**6, pa.duration("us")))


@lru_cache(maxsize=2**16)
def _offset(zone: str, second: int) -> int:
    local = (_EPOCH + datetime.timedelta(seconds=second)).astimezone(ZoneInfo(zone))
    return int((local.utcoffset() or datetime.timedelta(0)).total_seconds())
