from datetime import datetime

import pyarrow as pa

from roadproof.extracts.zones import utc_moments, wall_times


def test_local_times_go_to_utc_and_back_across_both_changes_of_the_clock():
    shown = [
        datetime(2021, 3, 14, 1, 59),
        datetime(2021, 3, 14, 3),
        datetime(2021, 11, 7, 1, 30),
        None,
    ]
    moments = utc_moments(pa.array(shown), "America/Chicago")
    assert [one and one.hour for one in moments.to_pylist()] == [7, 8, 6, None]
    assert wall_times(moments, "America/Chicago").to_pylist() == shown
