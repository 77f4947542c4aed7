"""From UTC to the clock of a place. Arrow's own conversion needs zone files that few systems have."""

import datetime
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
    seconds = np.asarray(moments.cast(pa.int64()).fill_null(0)) // 10**6
    seconds = seconds.clip(-_FARTHEST, _FARTHEST)
    days, day_of = np.unique(seconds // _DAY * _DAY, return_inverse=True)
    first, last = (
        np.array([_offset(zone, day + at) for day in days.tolist()], np.int64) for at in (0, _DAY)
    )
    offsets, changing = first[day_of], (first != last)[day_of]
    offsets[changing] = [_offset(zone, second) for second in seconds[changing].tolist()]
    return pc.add(moments, pa.array(offsets * 10**6, pa.duration("us")))


@lru_cache(maxsize=2**16)
def _offset(zone: str, second: int) -> int:
    local = (_EPOCH + datetime.timedelta(seconds=second)).astimezone(ZoneInfo(zone))
    return int((local.utcoffset() or datetime.timedelta(0)).total_seconds())
