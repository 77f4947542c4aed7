"""No result is taken for current, and no home for well, when it is not."""

from assets.raw import raw_step
from roadproof.study.columns import Source
from tests.homes import CITY, FINISHED, crashes
from warehouse.ledger import Ledger


def test_results_are_out_of_date_while_a_file_the_study_or_the_ledger_differs(built):
    assert not built.status()["outdated"]
    built.write_rows("2021.csv", crashes(2021)[:100])
    assert "These results are out of date" in built.run("status").output
    built.write_city(experiments={"main": CITY["experiments"]["main"] | {"features": ["light"]}})
    assert built.status()["outdated"]
    built.write_city()
    assert not built.status()["outdated"]
    (built.root / "data").rename(built.root / "away")
    assert built.status()["outdated"]
    (built.root / "away").rename(built.root / "data")
    Ledger(built, "city").append("refused", {})
    assert built.status()["outdated"]


def test_no_opening_is_spent_on_a_model_whose_files_have_changed(built):
    built.write_rows("2022.csv", crashes(2022, 50))
    output = built.run("open-holdout", "city", FINISHED, fails=True).output
    assert "The files of city are not the ones that it was last built from" in output
    assert built.events("opened") == []


def test_a_source_with_a_url_is_not_asked():
    steps = [raw_step(Source(files=[one]), {}) for one in ("HTTPS://example.org/a.csv", "a.csv")]
    assert [step.fetches for step in steps] == [True, False]


def test_a_damaged_database_or_file_of_the_ledger_is_named(built):
    with built.database("city").open("r+b") as stream:
        for offset in range(20_000, built.database("city").stat().st_size, 2**18):
            stream.seek(offset)
            stream.write(b"decay")
    assert "they are damaged" in built.status()["error"]
    next((built.state / "city/files").iterdir()).write_bytes(b"decay")
    assert "is missing or changed" in built.status()["error"]
