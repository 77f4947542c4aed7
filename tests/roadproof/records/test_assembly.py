"""Versions and joins on a bare connection, with simulated rows."""

from datetime import date, timedelta

import pyarrow as pa
import pytest
import yaml

from roadproof.errors import RoadproofError
from roadproof.records.assembly import Assembly, assemble
from roadproof.sql import connect
from roadproof.study.loading import parse_study


def year(number, count=60, prefix=None, **values):
    return [
        {"id": f"{prefix or number}-{n}", "day": date(number, 1, 1) + timedelta(n * 365 // count)}
        | {"hurt": "no", "km": number * 1000 + n}
        | values
        for n in range(count)
    ]


def assembled(files, deliveries=None, people=None, related=None, **keys):
    study = {
        "source": {"files": "data", "deliveries": deliveries},
        "columns": {"day": "date", "km": "integer"},
        "id": "id",
        "date": "day",
        "target": "hurt",
        "experiments": {"main": {"features": ["km"]}},
    }
    if people:
        table = {"source": {"files": "people"}, "aggregates": {"people": {"count": "true"}}}
        study["related"] = {"people": table | (related or {})}
    con = connect()
    for name, held in {"raw": files, "raw_people": people or files}.items():
        rows = [
            row | {"source_file": file, "source_line": line, "unreadable": None}
            for file in held
            for line, row in enumerate(held[file], 2)
        ]
        con.register("given", pa.Table.from_pylist(rows))
        con.execute(
            f"""ATTACH ':memory:' AS {name}; USE {name}; CREATE TABLE extracted AS FROM given;
            CREATE TABLE origins AS SELECT DISTINCT source_file, source_file AS origin FROM given;
            CREATE TABLE rejects (source_file VARCHAR, source_line BIGINT, reason VARCHAR);
            CREATE TABLE extracts AS
                SELECT source_file, 1 AS rows_read, [] AS absent_columns FROM origins; USE memory"""
        )
    result = assemble(con, Assembly.of(parse_study(yaml.safe_dump(study | keys))), {})
    return con.sql("FROM extracted").to_arrow_table().to_pylist(), [f.code for f in result.findings]


def standing(files, deliveries, **keys):
    rows, _ = assembled(files, deliveries, **keys)
    return sorted((row["id"], row["hurt"]) for row in rows)


def pairs(rows):
    return sorted((row["id"], row["hurt"]) for row in rows)


@pytest.mark.parametrize("count", [4, 400])
def test_a_snapshot_withdraws_only_from_the_periods_that_it_restates(count):
    first, second, third = (year(number, count) for number in (2019, 2020, 2021))
    late = year(2020, 1, "late")
    again = [second[1] | {"hurt": "yes"}, *second[2:]]
    files = {"2021-01.csv": first + second, "2021-06.csv": again, "2022-01.csv": third + late}
    assert standing(files, "snapshots") == pairs(first + again + third + late)


def test_a_new_year_that_repeats_much_of_december_withdraws_none_of_it():
    first, second = year(2020, 400), year(2021, 400)
    files = {"2020.csv": first, "2021.csv": first[-25:] + second}
    assert standing(files, "snapshots") == pairs(first + second)


def test_a_whole_snapshot_withdraws_all_that_it_lacks():
    files = {"v1.csv": year(2019) + year(2020), "v2.csv": year(2020)}
    assert standing(files, "snapshots", revisions={"whole": True}) == pairs(year(2020))


def test_regions_with_the_same_dates_are_refused_until_they_have_a_scope():
    files = {f"{name}.csv": year(2020, prefix=name, region=name) for name in ("north", "south")}
    with pytest.raises(RoadproofError, match=r"south.csv has new ids .* `revisions.scope`"):
        standing(files, "snapshots")
    assert len(standing(files, "snapshots", revisions={"scope": "region"})) == 120


@pytest.mark.parametrize("deliveries", ["snapshots", "increments"])
def test_renumbered_and_reused_ids_are_refused(deliveries):
    with pytest.raises(RoadproofError, match="has new ids in place of 60"):
        standing({"1.csv": year(2020), "2.csv": year(2020, prefix="x")}, deliveries)
    with pytest.raises(RoadproofError, match="add the year to `id`"):
        standing({"1.csv": year(2020, prefix="x"), "2.csv": year(2021, prefix="x")}, deliveries)


def test_ids_that_pass_to_other_records_are_refused_whatever_the_dates():
    rows = year(2020, day=date(2020, 1, 1))
    shifted = [row | {"id": rows[at - 1]["id"]} for at, row in enumerate(rows)]
    with pytest.raises(RoadproofError, match="has new ids in place of 60"):
        standing({"1.csv": rows, "2.csv": shifted}, "snapshots")
    with pytest.raises(RoadproofError, match="no `date` shows them to be the same"):
        standing({"1.csv": rows, "2.csv": year(2021, prefix=2020)}, "snapshots", date=None)


def test_an_order_in_doubt_is_refused_only_where_it_matters():
    rows = year(2020, 3, edited=2)
    files = {"march.csv": rows, "april.csv": [rows[0] | {"hurt": "yes"}]}
    with pytest.raises(RoadproofError, match="nothing says which is newer"):
        standing(files, "increments")
    revised = pairs(files["april.csv"] + rows[1:])
    assert standing(files, "increments", revisions={"order": ["m*", "a*"]}) == revised
    assert standing(files | {"april.csv": rows[:1]}, "increments") == pairs(rows)


def test_a_version_column_overrules_names_and_lines():
    rows = year(2020, 2, edited=2)
    stale = rows[0] | {"hurt": "stale", "edited": 1}
    newest = rows[1] | {"hurt": "yes", "edited": 4}
    found, codes = assembled(
        {"1.csv": rows, "2.csv": [stale, newest, rows[1] | {"edited": 3}]},
        "increments",
        columns={"day": "date", "km": "integer", "edited": "integer"},
        revisions={"version": "edited"},
    )
    assert (pairs(found), codes) == (pairs([rows[0], newest]), ["outdated_versions"])


def test_a_repeat_within_one_delivery_is_kept_and_a_respelt_id_is_a_revision():
    a, b, c = (row | {"id": key} for row, key in zip(year(2020, 3), ["15", "k", "K"], strict=True))
    twice = [a | {"id": "15.0", "hurt": hurt} for hurt in ("maybe", "yes")]
    assert standing({"1.csv": [a, b, c], "2.csv": twice}, "increments") == [
        ("15", "maybe"),
        ("15", "yes"),
        ("K", "no"),
        ("k", "no"),
    ]


def test_keys_match_as_people_save_them_and_different_ids_stay_apart():
    ids = ["15", "ab 1", "007", "Kx", "kX"]
    rows = [row | {"id": key} for row, key in zip(year(2020, 5), ids, strict=True)]
    people = [{"id": key} for key in ("15.0", "AB  1", "7", "Kx", "Kx", "KX")]
    found, codes = assembled({"a.csv": rows}, people={"p.csv": people})
    assert [row["people"] for row in found] == [1, 1, 0, 2, 0]
    assert codes == ["orphan_rows", "join_multiplies_rows"]


def test_a_composite_key_may_have_other_names_and_months_yet_to_come_are_blank():
    rows = year(2020, 120, region="north")
    people = [{"area": "North", "crash": row["id"]} for row in rows[1:] if row["day"].month < 11]
    found, _ = assembled(
        {"a.csv": rows},
        people={"p.csv": people},
        related={"key": ["area", "crash"]},
        id=["region", "id"],
    )
    assert [row["people"] for row in found] == [
        0,
        *(1 if row["day"].month < 11 else None for row in rows[1:]),
    ]


def test_a_reissued_related_file_withdraws_rows_of_its_own_year_only():
    first, second = year(2020, 30), year(2021, 30)
    old, new = ([{"id": row["id"]} for row in rows] * 2 for rows in (first, second))
    people = {"2020.csv": old, "2021.csv": new, "2020_v2.csv": old[2:30] + old[31:]}
    found, codes = assembled({"a.csv": first + second}, "snapshots", people)
    assert ([row["people"] for row in found], codes) == ([0, 1] + [2] * 58, [])
