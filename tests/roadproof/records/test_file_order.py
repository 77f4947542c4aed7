import pytest

from roadproof.records.file_order import FileName


@pytest.mark.parametrize(
    "names",
    [
        "part9.csv part10.csv",
        "crashes_2020.csv crashes_2020_v2.csv.gz",
        "crashes_2020_v3.csv crashes_2021.csv",
        "full_2020-12-31.csv extra_20210105.xlsx",
        "2021-01/crashes.csv 2021-02/crashes.csv",
        "2020_2021-03-01.csv 2019_2022-03-01.csv",
        "2020_q4.csv 2021_q1.csv",
        "2021_9_30.csv 2021_10_1.csv",
        "01-02-2021.csv 01-03-2021.csv",
    ],
)
def test_names_that_leave_no_doubt_sort_oldest_first(names):
    older, newer = (FileName.of(name, []) for name in names.split())
    assert older < newer
    assert older.is_ordered_with(newer)


@pytest.mark.parametrize(
    "names",
    [
        "jan.csv feb.csv",
        "crashes_2020.csv crashes_2020_provisional.csv",
        "01-02-2021.csv 02-01-2021.csv",
        "12-2020.csv 01-2021.csv",
        "31122020.csv 01012021.csv",
        "1220.csv 0121.csv",
        "c_2020_05-01-2022.csv c_2020_06-12-2021.csv",
        "2021-03.csv 2021-03-15.csv",
        "latest.csv 2021-03.csv",
    ],
)
def test_other_names_give_no_order(names):
    one, other = sorted(FileName.of(name, []) for name in names.split())
    assert not one.is_ordered_with(other)
