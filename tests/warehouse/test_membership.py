from collections import Counter

import openpyxl
import pytest

from roadproof.errors import RoadproofError
from tests.homes import CITY, crashes

DATES = {
    "strategy": "dates",
    "train": ["2020-03-01", "2020-12-31"],
    "validation": ["2021-01-01", "2021-03-31"],
    "holdout": ["2021-05-01", "2021-10-31"],
}
SPLITS = {
    "share": {"strategy": "share", "holdout": 0.2, "validation": 0.1},
    "count": {"strategy": "count", "holdout": 300},
    "dates": DATES,
    "groups": {"strategy": "groups", "group": "route", "holdout": 5, "validation": 0.1},
    "none": {"strategy": "none"},
}
ROWS = crashes(2020) + crashes(2021)


def placed(home, name="city"):
    home.step("split", name)
    return home.parts(name)


def codes(home, name="city"):
    return [code for (code,) in home.step("split", name)("SELECT code FROM findings")]


@pytest.mark.parametrize("strategy", SPLITS)
def test_adding_a_year_moves_no_record(home, strategy):
    home.write_city(split=SPLITS[strategy])
    before = placed(home)
    home.write_rows("2022.csv", crashes(2022))
    after = placed(home)
    assert {record: after[record] for record in before} == before
    expected = {
        "share": {"train", "validation", "holdout"},
        "count": {"train"},
        "dates": {"later"},
        "groups": {"later"},
        "none": {"train"},
    }
    assert {after[record] for record in set(after) - set(before)} == expected[strategy]


def test_a_share_and_a_count_have_their_sizes(home):
    home.write_city(split=SPLITS["share"])
    sizes = Counter(placed(home).values())
    assert sizes["holdout"] == pytest.approx(240, abs=45)
    assert sizes["validation"] == pytest.approx(120, abs=35)
    home.write_study("counted", split=SPLITS["count"] | {"reason": "A test of the count"})
    assert Counter(placed(home, "counted").values()) == {"holdout": 300, "train": 900}


def test_periods_include_both_ends_and_name_what_lies_outside(home):
    home.write_city(split=DATES, population="light <> 'dusk'")
    parts = placed(home)
    ends = {"earlier": "2020-02-29", "train": "2020-12-31", "validation": "2021-03-31"}
    ends |= {"excluded": "2021-04-30", "holdout": "2021-10-31", "later": "2021-12-31"}
    for row in ROWS:
        period = next(part for part, last in ends.items() if str(row["day"]) <= last)
        assert parts[row["id"]] == ("excluded" if row["light"] == "dusk" else period)


def test_groups_are_whole_and_the_newest_are_sealed(home):
    home.write_city(split=SPLITS["groups"])
    parts, starts = placed(home), {}
    for row in sorted(ROWS, key=lambda row: row["day"]):
        starts.setdefault((row["route"], parts[row["id"]]), row["day"])
    assert Counter(part for _, part in starts) == {"holdout": 5, "validation": 4, "train": 31}
    order = ["train", "validation", "holdout"]
    days = [day for part in order for day in sorted(d for (_, p), d in starts.items() if p == part)]
    assert days == sorted(days)
    route = next(route for route, part in starts if part == "holdout")
    home.write_rows("late.csv", [crashes(2019)[0] | {"route": route}])
    assert placed(home)["2019-0000"] == "holdout"


def test_a_revised_or_repeated_record_keeps_its_part(home):
    home.write_city(split=DATES)
    parts = placed(home)
    sealed, trained = (next(r for r in ROWS if parts[r["id"]] == p) for p in ("holdout", "train"))
    swapped = [sealed | {"day": trained["day"]}, trained | {"day": sealed["day"]}]
    home.write_rows("revised.csv", swapped)
    rows = home.step()(f"SELECT id, part FROM records WHERE id IN {sealed['id'], trained['id']}")
    assert rows == [(trained["id"], "train")] * 2


def test_a_new_id_with_any_row_in_the_holdout_period_is_sealed(home):
    home.write_city(split=DATES)
    home.write_rows(
        "twice.csv", [crashes(2019)[0] | {"day": d} for d in ("2020-06-01", "2021-06-01")]
    )
    assert placed(home)["2019-0000"] == "holdout"


def test_without_an_id_copies_share_a_part_and_a_retyped_column_moves_none(home):
    home.write_city(id=None)
    home.write_rows("2020 again.csv", crashes(2020))
    visible = home.step()("SELECT id, count(*) FROM records WHERE id LIKE '2020%' GROUP BY id")
    assert {copies for _, copies in visible} == {2}
    assert len(visible) == pytest.approx(480, abs=35)
    home.write_study(id=None, columns=CITY["columns"] | {"speed": "number"})
    assert set(
        home.step()("SELECT id, count(*) FROM records WHERE id LIKE '2020%' GROUP BY id")
    ) == set(visible)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"split": {"strategy": "share", "holdout": 0.1}},
        {"split": {"strategy": "none"}},
        {"id": "remark"},
    ],
)
def test_a_change_that_would_unseal_a_record_is_refused(home, change):
    home.write_city()
    before = placed(home)
    home.write_study(**change)
    with pytest.raises(RoadproofError, match=r"would unseal \d+ records.*split.reason"):
        placed(home)
    assert home.parts() == before


def test_a_reason_allows_one_change_and_is_reported_ever_after(home):
    home.write_city()
    placed(home)
    split = {"strategy": "share", "holdout": 0.1, "reason": "The first holdout was too large"}
    home.write_study(split=split)
    assert codes(home) == ["seal_broken"]
    home.write_study(split=split | {"holdout": 0.05})
    with pytest.raises(RoadproofError, match="given for an earlier change"):
        placed(home)


def test_sealing_records_that_were_visible_is_reported(home):
    home.write_city()
    assert codes(home) == []
    home.write_study(split={"strategy": "share", "holdout": 0.4})
    assert codes(home) == ["holdout_seen"]


def test_files_that_come_back_renumbered_are_refused(home):
    home.write_city()
    placed(home)
    for year in (2020, 2021):
        home.write_rows(f"{year}.csv", [row | {"id": f"x{row['id']}"} for row in crashes(year)])
    with pytest.raises(RoadproofError, match="renumbered"):
        placed(home)


def test_a_sealed_record_stays_sealed_while_its_file_is_away(home):
    home.write_city(split=SPLITS["count"])
    placed(home)
    sealed = home.sealed()
    (home.root / "data" / "2021.csv").unlink()
    home.write_study(split=SPLITS["count"] | {"validation": 0.1})
    placed(home)
    home.write_rows("2021.csv", crashes(2021))
    placed(home)
    assert home.sealed() >= sealed


@pytest.mark.parametrize("own", [{"seed": 1}, {"id": "remark"}, {"id": None}])
def test_a_second_study_may_not_train_on_the_first_ones_holdout(home, own):
    home.write_city()
    placed(home)
    home.write_study("other", **own)
    with pytest.raises(RoadproofError, match=r"would train on \d+ records that the study city"):
        placed(home, "other")


def test_the_same_records_are_recognised_in_a_resaved_file(home):
    home.write_city()
    placed(home)
    home.write_rows("all.csv", ROWS[::-1], folder="resaved")
    home.write_study("other", seed=1, source={"files": ["resaved"]})
    with pytest.raises(RoadproofError, match="would train on"):
        placed(home, "other")


def test_a_second_study_can_share_the_split_withhold_or_give_a_reason(home):
    home.write_city()
    first, sealed = placed(home), home.sealed()
    home.write_study("same")
    assert placed(home, "same") == first
    home.write_study("careful", split={"strategy": "none", "withhold": True})
    assert {r for r, part in placed(home, "careful").items() if part == "withheld"} == sealed
    assert not sealed & {r for (r,) in home.step("records", "careful")("SELECT id FROM records")}
    home.write_study("production", split={"strategy": "none", "reason": "It is evaluated already"})
    assert set(codes(home, "production")) == {"seal_broken"}


def test_another_studys_holdout_does_not_show_as_excluded_rows(home):
    home.write_city(population="light = 'day'")
    placed(home)
    home.write_study("night", population="light = 'night'")
    shown = {record for (record,) in home.step("records", "night")("SELECT id FROM records")}
    assert not shown & home.sealed()


def test_a_later_study_does_not_stop_an_earlier_ones_new_files(home):
    home.write_city()
    placed(home)
    home.write_study("wider", split={"strategy": "share", "holdout": 0.5})
    placed(home, "wider")
    home.write_rows("2022.csv", crashes(2022))
    placed(home, "wider")
    assert len(placed(home)) == 1800


def test_a_count_that_leaves_nothing_to_train_on_is_refused(home):
    home.write_city(split={"strategy": "count", "holdout": 1200})
    with pytest.raises(RoadproofError, match="has only 1,200"):
        placed(home)


def test_a_narrower_population_keeps_what_it_leaves_out_shut(home):
    home.write_city()
    placed(home)
    sealed = home.sealed()
    home.write_study(population="speed > 30")
    assert not sealed & {record for (record,) in home.step()("SELECT id FROM records")}
    home.write_study(population="speed > 30 OR true", split={"strategy": "none"})
    with pytest.raises(RoadproofError, match=f"would unseal {len(sealed)} records"):
        placed(home)


@pytest.mark.parametrize("later", [False, True])
def test_a_duplicate_under_another_id_shares_its_part(home, later):
    home.write_city()
    if later:
        placed(home)
    home.write_rows("again.csv", [row | {"id": f"1{row['id']}"} for row in crashes(2020)])
    parts = placed(home)
    assert all(parts[row["id"]] == parts[f"1{row['id']}"] for row in crashes(2020))


def test_lookalikes_without_an_id_are_placed_apart(home):
    home.write_rows("a.csv", [{"light": row["light"], "outcome": row["outcome"]} for row in ROWS])
    experiments = {"main": {"features": ["light"]}}
    home.write_study(columns={"light": "category"}, id=None, date=None, experiments=experiments)
    shown = home.step()("SELECT count(*) FROM records GROUP BY light")
    assert shown == [(pytest.approx(320, abs=45),)] * 3


def test_lookalikes_in_a_table_of_codes_are_placed_apart(home):
    kept = ("id", "light", "speed", "victims", "outcome")
    home.write_rows("a.csv", [{name: row[name] for name in kept} for row in ROWS])
    home.write_study(columns={"light": "category", "speed": "integer"}, date=None)
    parts = placed(home)
    alike = [
        row["id"] for row in ROWS if (row["light"], row["speed"], row["victims"]) == ("day", 30, 0)
    ]
    assert {parts[record] for record in alike} == {"train", "holdout"}


def test_one_file_with_mangled_ids_is_refused(home):
    home.write_city()
    home.write_rows("2022.csv", crashes(2022))
    placed(home)
    home.write_rows("2021.csv", [r | {"id": r["id"].replace("-0", "-")} for r in crashes(2021)])
    with pytest.raises(RoadproofError, match="renumbered"):
        placed(home)
    home.write_study(split=CITY["split"] | {"reason": "The agency renumbered 2021"})
    assert codes(home) == ["seal_broken"]
    home.write_rows(
        "late.csv", [row | {"id": f"late{row['id']}", "speed": 1} for row in crashes(2021)]
    )
    assert len(placed(home)) == 3000


def test_a_few_sealed_ids_that_are_replaced_are_reported(home):
    home.write_city()
    placed(home)
    home.write_rows(
        "2021.csv", [r | {"id": f"x{n}"} if n < 99 else r for n, r in enumerate(crashes(2021))]
    )
    assert codes(home) == ["sealed_ids_vanished"]
    home.write_rows("2022.csv", crashes(2022))
    assert codes(home) == ["sealed_ids_vanished"]


def test_ids_that_start_again_in_the_holdout_year_are_refused(home):
    home.write_rows("2020.csv", crashes(2020))
    home.write_study(split=DATES)
    placed(home)
    home.write_rows(
        "2021.csv", [r | {"id": r["id"].replace("2021", "2020")} for r in crashes(2021)]
    )
    with pytest.raises(RoadproofError, match="If ids start again each year"):
        placed(home)


def test_another_sheet_of_the_same_workbook_holds_other_records(home):
    book = openpyxl.Workbook()
    for title, rows in (("first", crashes(2020)), ("all", crashes(2021) + crashes(2020))):
        sheet = book.create_sheet(title)
        for row in [list(rows[0]), *(list(one.values()) for one in rows)]:
            sheet.append(row)
    home.write_study(split=DATES, source={"files": "book.xlsx", "sheet": "first"})
    book.save(home.root / "book.xlsx")
    placed(home)
    home.write_study(split=DATES, source={"files": "book.xlsx", "sheet": "all"})
    assert "holdout" in placed(home).values()


def test_a_second_study_recognises_a_corrected_file_and_a_narrower_copy(home):
    home.write_city()
    placed(home)
    for year in (2020, 2021):
        home.write_rows(f"{year}.csv", [row | {"victims": 0} for row in crashes(year)])
    placed(home)
    narrow = [{"ref": r["id"], "on": r["day"], "l": r["light"], "y": r["outcome"]} for r in ROWS]
    home.write_rows("all.csv", narrow, folder="copy")
    home.write_study("bare", id=None)
    keys = {"columns": {"l": "category"}, "id": "ref", "date": "on", "target": "y", "seed": 3}
    home.write_study(
        "copy", source={"files": "copy"}, experiments={"m": {"features": ["l"]}}, **keys
    )
    for name in ("bare", "copy"):
        with pytest.raises(RoadproofError, match="would train on"):
            placed(home, name)


def test_unrelated_tables_that_are_numbered_alike_do_not_clash(home):
    home.write_city()
    placed(home)
    home.write_rows(
        "a.csv", [r | {"id": r["id"].replace("2019", "2020")} for r in crashes(2019)], "town"
    )
    home.write_study("town", source={"files": "town"}, seed=1)
    assert codes(home, "town") == []


def test_a_study_is_told_when_another_uses_its_holdout(home):
    home.write_city()
    assert codes(home) == []
    home.write_study("production", split={"strategy": "none", "reason": "It is evaluated already"})
    placed(home, "production")
    assert codes(home) == ["seal_broken"]


def test_a_revision_that_would_have_included_a_record_is_reported(home):
    home.write_city(population="speed > 30")
    placed(home)
    home.write_rows("2020.csv", [row | {"speed": 50} for row in crashes(2020)])
    assert codes(home) == ["stale_exclusion"]


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize("split", [CITY["split"], DATES])
def test_a_sealed_narrative_entered_again_is_never_shown(home, split, later):
    rows = [row | {"remark": f"{row['remark']} ran a red light " * 10} for row in crashes(2021)]
    keys = {"kind": "narratives", "text": "remark", "experiments": None, "split": split}
    home.write_rows("2021.csv", rows)
    home.write_study(population="speed > 0", **keys)
    if later:
        placed(home)
    again = [row | {"remark": f"{row['remark'].upper()}.", "day": "2020-06-01"} for row in rows]
    home.write_rows(
        "again.csv", [r | {"id": f"x{r['id']}", "speed": n % 2} for n, r in enumerate(again)]
    )
    parts = placed(home)
    twins = {parts[f"x{row['id']}"] for row in rows if parts[row["id"]] == "holdout"}
    assert twins
    assert twins <= {"holdout", "withheld"}


@pytest.mark.parametrize("kept", [("light",), ("light", "speed", "route")])
def test_sorting_a_table_without_ids_or_dates_shows_the_same_rows(home, kept):
    rows = [{name: row[name] for name in (*kept, "outcome")} for row in crashes(2020)]
    experiments = {"main": {"features": ["light"]}}
    home.write_study(columns={"light": "category"}, id=None, date=None, experiments=experiments)
    shown = []
    for order in (rows, rows[::-1]):
        home.write_rows("a.csv", order)
        shown.append(home.step()(f"SELECT {', '.join(kept)}, label FROM records ORDER BY ALL"))
    assert shown[0] == shown[1]


def test_withholding_does_not_depend_on_which_study_builds_first(home):
    home.write_city()
    placed(home)
    home.write_study("b", seed=7, split=CITY["split"] | {"withhold": True})
    placed(home, "b")
    home.write_rows("2022.csv", crashes(2022))
    before = placed(home, "b")
    placed(home)
    after = placed(home, "b")
    assert {after[record] for record in home.sealed()} == {"withheld", "holdout"}
    assert {after[r] for r in after if after[r] != before[r]} == {"withheld"}


def test_editing_the_training_period_unseals_no_redated_record(home):
    home.write_city(split=DATES)
    placed(home)
    sealed = home.sealed()
    moved = min(sealed)
    rows = [row | {"day": "2020-06-01"} if row["id"] == moved else row for row in crashes(2021)]
    home.write_rows("2021.csv", rows)
    home.write_study(split=DATES | {"train": ["2020-04-01", "2020-12-31"]})
    placed(home)
    assert home.sealed() == sealed


def test_a_duplicate_in_capitals_shares_its_part(home):
    home.write_city()
    again = [r | {"id": f"1{r['id']}", "remark": r["remark"].upper()} for r in crashes(2020)]
    home.write_rows("again.csv", again)
    parts = placed(home)
    assert all(parts[row["id"]] == parts[f"1{row['id']}"] for row in crashes(2020))


def test_an_undated_window_of_files_rolls_on_but_may_not_come_back_renumbered(home):
    home.write_city(date=None)
    placed(home)
    (home.root / "data/2020.csv").unlink()
    home.write_rows("2022.csv", crashes(2022))
    assert codes(home) == []
    (home.root / "data/2021.csv").unlink()
    home.write_rows("2021 v2.csv", [row | {"id": f"x{row['id']}"} for row in crashes(2021)])
    with pytest.raises(RoadproofError, match="renumbered"):
        placed(home)
