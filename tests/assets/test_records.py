import pytest

from roadproof.errors import RoadproofError
from roadproof.simulate.saaq import write_saaq
from tests.homes import CITY, QUICK, crashes


def test_no_row_is_lost_and_rejects_quote_nothing(home):
    rows = crashes(2020)
    rows[3]["id"] = ""
    path = home.write_rows("2020.csv", rows)
    lines = path.read_text().splitlines()
    lines[9] += ",one too many"
    path.write_text("\n".join(lines) + "\n")
    home.write_study()
    read = home.step("split")
    assert read("SELECT sum(rows) FROM split_summary") == [(598,)]
    assert read("SELECT source_file, source_line FROM rejects") == [
        ("2020.csv", 5),
        ("2020.csv", 10),
    ]
    assert read("SELECT rows_read, rows_rejected FROM extracts") == [(600, 2)]
    assert "zq" not in repr(read("FROM rejects") + read("FROM findings"))


def test_too_many_rejects_fail_the_build_before_any_record_is_placed(home):
    home.write_rows(
        "2020.csv", [row | {"id": ""} if n < 10 else row for n, row in enumerate(crashes(2020))]
    )
    home.write_study()
    with pytest.raises(RoadproofError, match=r"2020.csv: 10 of 600 rows.*the id is blank"):
        home.step("split")
    assert home.events() == []


def test_an_unknown_outcome_is_unlabelled_and_spelling_does_not_matter(home):
    rows = crashes(2020)
    for row, outcome in zip(rows, [" INJURY ", "pending", ""], strict=False):
        row["outcome"] = outcome
    home.write_rows("2020.csv", rows)
    home.write_study(split={"strategy": "none"})
    read = home.step()
    assert read("SELECT label FROM records LIMIT 3") == [("injury",), (None,), (None,)]
    assert "'pending' (1)" in read("SELECT message FROM findings")[0][0]


def test_columns_keys_and_the_target_can_be_derived(home):
    columns = CITY["columns"] | {
        "id": "text",
        "key": {"type": "text", "sql": "'k' || id"},
        "mph": {"type": "number", "sql": "speed / 1.609344"},
    }
    home.write_city(columns=columns, id=["key", "day"], target={"sql": "victims * 1.0"})
    read = home.step()
    wrong = """record_id <> 'k' || id || '|' || day OR label <> victims::VARCHAR
        OR abs(mph * 1.609344 - speed) > 1e-9"""
    assert read(f"SELECT count(*) > 900, count(*) FILTER ({wrong}) FROM records") == [(True, 0)]
    assert read("SELECT label, focus FROM classes") == [("0", False), ("1", True)]


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"population": "remark::INTEGER > 0"}, "population"),
        ({"target": {"sql": "remark::INTEGER"}}, "target.sql"),
        ({"more": {"n": {"type": "integer", "sql": "remark"}}}, "columns.n.sql"),
    ],
)
def test_a_failing_expression_names_its_row_and_quotes_none(home, keys, key):
    keys = dict(keys)
    home.write_city(columns=CITY["columns"] | {"remark": "text"} | keys.pop("more", {}), **keys)
    with pytest.raises(
        RoadproofError, match=f"{key} cannot be computed for 2020.csv, line 2"
    ) as caught:
        home.step()
    assert "zq" not in str(caught.value)


def test_unreadable_values_are_quoted_from_unsealed_rows_only(home):
    home.write_city()
    home.step()
    sealed, rows = home.sealed(), crashes(2020)
    next(row for row in rows if row["id"] in sealed)["speed"] = "secret"
    next(row for row in rows if row["id"] not in sealed)["speed"] = "fast"
    home.write_rows("2020.csv", rows)
    [(message,)] = home.step()("SELECT message FROM findings")
    assert message.startswith("1 unsealed values of speed")
    assert "'fast'" in message


def test_a_target_that_matches_nothing_shows_the_outcomes(home):
    home.write_city(target={"column": "outcome", "classes": ["0", "1"]})
    with pytest.raises(RoadproofError, match="Their outcomes are: 'injury' and 'none'"):
        home.step()


def test_a_file_delivered_twice_does_not_count_twice(home):
    home.write_city()
    before = home.step("main/examples")("FROM class_counts")
    home.write_rows("2020 (1).csv", crashes(2020))
    assert home.step("main/examples")("FROM class_counts") == before


def test_awkward_column_names_stay_text(home):
    odd = 'x"; DROP TABLE t; -- {0}'
    home.write_rows(
        "a.csv", [{odd: row.pop("light"), "time": row.pop("speed"), **row} for row in crashes(2020)]
    )
    experiments = {"main": {"features": [odd, "time"], "models": QUICK}}
    home.write_study(columns={odd: "category", "time": "integer"}, experiments=experiments)
    [(fields,)] = home.step("main/examples")("SELECT fields FROM kept.examples LIMIT 1")
    assert list(fields) == [odd, "time"]


def test_the_saaq_preset_reads_french_and_english_files_alike(home):
    read = {}
    home.studies.mkdir(parents=True)
    for language in ("fr", "en"):
        write_saaq(home.root / language, 500, language=language)
        home.studies.joinpath(f"{language}.yaml").write_text(
            f"preset: saaq\nsource: {{files: [{language}]}}"
        )
        read[language] = home.step("records", language)(
            "SELECT * EXCLUDE (source_file) FROM records"
        )
    assert read["fr"] == read["en"] != []


def test_a_dated_file_without_ids_counts_once_when_delivered_twice(home):
    home.write_city(id=None)
    before = home.step("main/examples")("FROM class_counts")
    home.write_rows("2020 (1).csv", crashes(2020))
    assert home.step("main/examples")("FROM class_counts") == before


def test_a_failing_filter_names_its_key_and_row(home):
    home.write_city(experiments={"main": {"features": ["speed"], "filter": "light::INTEGER > 1"}})
    with pytest.raises(
        RoadproofError, match=r"experiments\.main\.filter cannot be computed for 2020"
    ):
        home.step("main/examples")


def test_a_home_that_is_its_own_source_does_not_read_its_results(built):
    built.write_study(source={"files": "."})
    assert built.step("split")("SELECT count(*) FROM extracts") == [(2,)]


def test_a_class_spelt_as_a_blank_is_a_class(home):
    rows = [row | {"outcome": row["outcome"].replace("none", "NA")} for row in crashes(2020)]
    home.write_rows("2020.csv", rows)
    home.write_study(target={"column": "outcome", "classes": ["NA", "injury"]})
    assert home.step()("SELECT DISTINCT label FROM records ORDER BY 1") == [("NA",), ("injury",)]
