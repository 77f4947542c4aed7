from tests.homes import crashes
from warehouse.breaches import shrinkage
from warehouse.ledger import Ledger


def test_files_that_lose_rows_are_reported_until_they_next_change(home):
    def told():
        home.step("split")
        return [one.message for one in shrinkage(Ledger(home, "city"))]

    home.write_city()
    assert told() == []
    home.write_rows("2021.csv", crashes(2021)[:100])
    assert told() == ["The files had 1,200 rows, and now have 700: 2021.csv has lost 500."]
    (home.root / "data/2020.csv").unlink()
    assert told() == ["The files had 700 rows, and now have 100: 2020.csv is gone."]
    home.write_city()
    assert told() == []
