"""Related tables and deliveries, on simulated files."""

import re
import shutil

import pytest

from assets.studies import plan
from roadproof.errors import RoadproofError
from roadproof.study.loading import parse_study
from tests.homes import CHECKOUT, CITY, crashes

VEHICLES = {
    "source": {"files": ["vehicles"]},
    "id": "number",
    "columns": {"kind": "category", "tonnes": "number"},
    "aggregates": {
        "vehicles": {"count": "true"},
        "any_truck": {"any": "kind = 'truck'"},
        "heaviest_car": {"max": "tonnes", "filter": "kind = 'car'"},
        "first_kind": {"first": "kind"},
    },
}
JOINED = "SELECT record_id, vehicles, any_truck, heaviest_car, first_kind FROM records"
COUNTS = "SELECT files, added, changed, withdrawn, records FROM deliveries"


def vehicles_of(rows):
    return [
        {"id": row["id"], "number": number, "kind": kind, "tonnes": tonnes, "note": row["remark"]}
        for row in rows
        for number, kind, tonnes in [(10, "car", 1.5), (2, "truck", 20)]
    ]


def delivered(home, kind, **keys):
    home.write_study(source={"files": ["data"], "deliveries": kind}, **keys)


def findings(home, step):
    return home.step(step)("SELECT code, message FROM findings ORDER BY ALL")


def unsealed(home, rows):
    home.step("split")
    sealed = home.sealed()
    return [row for row in rows if row["id"] not in sealed]


def test_a_plain_study_has_no_further_step(home):
    home.write_study()
    assert [step.name for step in plan(home, "city").steps[:3]] == ["raw", "split", "records"]


def test_related_rows_are_aggregated_and_share_their_records_seal(home):
    old, rows = crashes(2019, 40), crashes(2020, 120)
    home.write_rows("crashes.csv", old + rows)
    children = vehicles_of(rows[1:])
    for child in children[:2]:
        child["id"] = f" {child['id']} "
    orphan = {**children[0], "id": "2021-0001", "note": "orphan's secret"}
    clash = children[-1] | {"tonnes": 30}
    home.write_rows("a.csv", [*children, orphan, clash], folder="vehicles")
    home.write_rows("copy.csv", children[:10], folder="vehicles")
    home.write_study(unit="crash", related={"vehicles": VEHICLES}, seed=2)

    shown = {row["id"] for row in unsealed(home, old + rows)}
    assert {rows[0]["id"], rows[1]["id"], rows[-1]["id"]} <= shown
    expected = dict.fromkeys((row["id"] for row in old), (None, None, None, None))
    expected |= dict.fromkeys((row["id"] for row in rows), (2, True, 1.5, "truck"))
    expected |= {rows[0]["id"]: (0, False, None, None), rows[-1]["id"]: (3, True, 1.5, "truck")}
    assert sorted(home.step()(JOINED)) == [(key, *expected[key]) for key in sorted(shown)]
    assert [code for code, _ in findings(home, "related")] == [
        "join_multiplies_rows",
        "orphan_rows",
        "records_not_covered",
        "records_without_rows",
    ]
    published = home.step("related")("SELECT DISTINCT record_id FROM related_vehicles")
    assert {key for (key,) in published} == shown & {row["id"] for row in rows[1:]}
    shutil.rmtree(home.root / "vehicles")
    secrets = [row["remark"] for row in rows if row["id"] not in shown]
    assert secrets
    assert home.exposed([*secrets, orphan["note"]]) == []


def test_monthly_increments_equal_one_build_from_the_same_state(home):
    rows = [row | {"status": ""} for row in crashes(2020, 90)]
    delivered(
        home,
        "increments",
        columns=CITY["columns"] | {"status": "category"},
        revisions={"withdrawn": "status = 'gone'"},
        related={"vehicles": VEHICLES},
    )
    home.write_rows("2020-09.csv", rows[:60])
    home.write_rows("v9.csv", vehicles_of(rows[:60]), folder="vehicles")
    shown = unsealed(home, rows[:60])
    parts, hidden = home.parts(), next(row for row in rows if row not in shown)
    withdrawal = dict.fromkeys(rows[0], "") | {"id": shown[1]["id"], "status": "gone"}
    revised = [shown[0] | {"speed": 1}, hidden | {"speed": 1}, shown[2], withdrawal]
    home.write_rows("2020-10.csv", rows[60:] + revised)
    van = vehicles_of(shown[:1])[1] | {"kind": "van"}
    home.write_rows("v10.csv", [*vehicles_of(rows[60:]), van], folder="vehicles")

    def tables():
        return [
            home.step()("FROM records"),
            home.step("split")("FROM findings"),
            home.step("deliveries")(COUNTS),
            home.step("deliveries")("FROM revisions WHERE change <> 'added'"),
            home.step("related")("FROM related_vehicles"),
            findings(home, "related"),
        ]

    built = tables()
    assert built[1:4] == [
        [],
        [
            (["2020-09.csv"], 60, 0, 0, 60),
            (["2020-10.csv"], 30, 2, 1, 89),
            (["v9.csv"], 120, 0, 0, 120),
            (["v10.csv"], 60, 1, 0, 180),
        ],
        [(2, shown[0]["id"], "changed"), (2, shown[1]["id"], "withdrawn")],
    ]
    assert built[5] == []
    assert home.step()("SELECT record_id, first_kind FROM records WHERE speed = 1") == [
        (shown[0]["id"], "van")
    ]
    assert parts.items() <= home.parts().items()
    entries = len(home.events())
    for folder in ("derived", "vault"):
        shutil.rmtree(home.root / folder)
    assert tables() == built
    assert len(home.events()) == entries


def test_a_file_overwritten_in_place_is_compared_with_the_ledger(home):
    rows = crashes(2020, 100)
    delivered(home, "snapshots")
    home.write_rows("all.csv", rows[:90])
    home.step("assembled")
    home.write_rows("all.csv", [rows[2] | {"light": "fog"}, *rows[3:]])
    told = [(["all.csv"], 90, 0, 0, 90), (["all.csv"], 10, 1, 2, 98)]
    assert home.step("deliveries")(COUNTS) == told
    assert findings(home, "deliveries") == []

    for bad, cause in [
        ([row | {"id": f"x{row['id']}"} for row in rows], "has new ids in place of"),
        (rows[:30], "has been overwritten"),
    ]:
        home.write_rows("all.csv", bad)
        with pytest.raises(RoadproofError, match=cause):
            home.step("assembled")
    delivered(home, "snapshots", revisions={"accept": "all.csv"})
    assert home.step("deliveries")(COUNTS)[:2] == told
    assert [code for code, _ in findings(home, "deliveries")] == ["delivery_lost"]


def test_the_manuals_ciss_study_keeps_every_crash(home, real_data):
    (home.root / "data").mkdir(parents=True)
    (home.root / "data/ciss").symlink_to(real_data / "ciss")
    page = (CHECKOUT / "docs/related.md").read_text(encoding="utf-8")
    home.studies.mkdir()
    home.studies.joinpath("city.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.S)[0])
    assert home.step("split")("SELECT sum(rows) FROM split_summary") == [(14_530,)]
    assert findings(home, "related") == []
    wrong = "SELECT count(*), count(*) FILTER (event_count <> EVENTS::INTEGER) FROM records"
    assert home.step()(wrong) == [(11_199, 0)]


def test_the_stats19_preset_finds_simulated_vehicles_and_casualties(home):
    preset = parse_study("preset: stats19\nsource: {files: data}")
    fixed = {"date": "13/01/2022", "time": "12:00", "latitude": 52, "longitude": -1}
    rows = [
        dict.fromkeys(preset.columns, 1)
        | fixed
        | {"accident_index": n, "accident_severity": n % 3 + 1}
        for n in range(30)
    ]
    rows[0] |= {"latitude": -1, "longitude": 52}
    keys = [{"collision_index": n, "vehicle_reference": 1} for n in range(30)]
    hurt = {"casualty_reference": 1, "casualty_class": 3, "casualty_severity": 2}
    home.write_rows("a.csv", [key | hurt for key in keys])
    home.write_rows("b.csv", rows)
    home.write_rows("c.csv", [key | {"vehicle_type": 5} for key in keys])
    home.run("new", "city", "--preset", "stats19", "--from", home.root / "data")
    read = home.step()
    assert read("SELECT DISTINCT any_motorcycle, killed_or_seriously_injured FROM records") == [
        (True, 1)
    ]
    assert read("SELECT record_id, fault, latitude FROM place_faults") == [("0", "swapped", -1)]
    assert read("SELECT record_id FROM records WHERE latitude IS NULL") == [("0",)]


def test_new_records_are_scored_with_their_related_rows(home):
    rows, new = crashes(2020, 200), crashes(2021, 3)
    home.write_rows("crashes.csv", rows)
    home.write_rows("v.csv", vehicles_of([r for r in rows if r["speed"] > 50]), folder="vehicles")
    main = CITY["experiments"]["main"] | {"features": ["any_truck"]}
    main["models"] = main["models"] | {"families": ["logistic"], "trials": 1}
    home.write_study(related={"vehicles": VEHICLES}, experiments={"main": main})
    home.step("main/model")
    file = home.write_rows("new.csv", new, folder="new")
    theirs = home.write_rows("theirs.csv", vehicles_of(new[:1]), folder="new")
    flat = [row | {"any_truck": row is new[0]} for row in new]
    assert "--related vehicles=FILE" in home.run("score", "city", file, fails=True).output
    joined = home.run("score", "city", file, "--related", f"vehicles={theirs}").stdout
    assert joined == home.run("score", "city", home.write_rows("flat.csv", flat, "new")).stdout
    assert len({line.split(",")[2] for line in joined.splitlines()[1:]}) == 2


def test_withdrawing_a_sealed_record_by_name_is_not_taken_for_renumbering(home):
    rows = [row | {"day": "2020-01-01"} for row in crashes(2020, 40)]
    delivered(home, "increments", revisions={"withdrawn": "light = 'gone'"})
    home.write_rows("1.csv", rows[:10])
    shown = unsealed(home, rows[:10])
    gone = [row | {"light": "gone"} for row in rows[:10] if row not in shown]
    home.write_rows("2.csv", gone + rows[10:])
    assert gone
    assert findings(home, "split") == []
