from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pytest

from roadproof.metrics.rates import wilson
from roadproof.pages.codebook import MOST_VALUES, Field
from roadproof.pages.explorer import explorer_data
from roadproof.sql import connect, literal

SPEEDS = """CASE WHEN speed < 50 THEN 'under 50' WHEN speed < 80 THEN '50 to under 80'
    WHEN speed >= 80 THEN '80 or more' END"""
KEYS = {
    "town": "town",
    "when (month)": 'month("when")',
    "when (hour)": 'hour("when")',
    "day (weekday)": "isodow(day)",
    "clock (hour)": "hour(clock)",
    "surface": "surface",
    "__proto__": '"__proto__"',
    "speed": SPEEDS,
    "lit": "lit",
}
SHOWN = """() => roadproofData.facets.flatMap((facet, at) =>
    [...document.querySelectorAll(".facet")[at].querySelectorAll("label")].map(({children}) => [
        facet.name,
        facet.values.find(([, words]) => words === children[0].textContent)[0],
        Number(children[1].textContent.replaceAll(",", "")),
    ]))"""


@pytest.fixture(scope="module")
def examples(simulated):
    return simulated(3)[0]


@pytest.fixture(scope="module")
def files(examples, fields, explorer_files):
    return explorer_files(examples, fields)


def condition(description, waived=None):
    tests = [
        f'"{name}" IN ({", ".join(map(literal, keys))})'
        for name, keys in description.items()
        if name != waived
    ]
    return " AND ".join(["true", *tests])


def test_counts_equal_those_of_sql(examples, files, visit):
    con, rng, page = connect(), np.random.default_rng(0), visit(files)
    con.register("given", examples.fields.append_column("y", pa.array(examples.y)))
    columns = ", ".join(f"coalesce(({sql})::VARCHAR, '') AS \"{n}\"" for n, sql in KEYS.items())
    con.execute(f"CREATE TABLE keyed AS SELECT y, {columns} FROM given")
    keyed = con.table("keyed").to_arrow_table().to_pydict()
    for size in [0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 6]:
        rows = rng.integers(len(examples), size=3)
        description = {n: [keyed[n][row] for row in rows] for n in rng.permutation([*KEYS])[:size]}
        page.evaluate(
            """link => new Promise(done => {
                addEventListener("hashchange", () => done(), {once: true});
                location.hash = link;
            })""",
            urlencode(description, doseq=True) + "&",
        )
        by_class = f"SELECT y, count(*) FROM keyed WHERE {condition(description)} GROUP BY y"
        counts = dict(con.execute(by_class).fetchall())
        shown = page.locator("#outcomes td:first-of-type").all_inner_texts()
        assert shown == [f"{counts.get(one, 0):,}" for one in range(3)]
        found = page.evaluate(SHOWN)
        for name in KEYS:
            query = f'SELECT "{name}", count(*) FROM keyed WHERE {condition(description, name)}'
            expected = dict(con.execute(f"{query} GROUP BY 1").fetchall())
            listed = {key: count for facet, key, count in found if facet == name}
            assert listed == {key: expected.get(key, 0) for key in listed}
            assert max(listed.values()) == max(expected.values())


def test_a_share_is_shown_with_its_interval_and_the_base_rate(examples, files, visit):
    page = visit(files, "#surface=9")
    icy = examples.y[examples.fields["surface"].to_numpy() == "9"]
    low, high = wilson((icy == 1).sum(), len(icy))
    assert page.locator("#outcomes .chosen td").all_text_contents()[1:] == [
        f"{(icy == 1).mean():.1%} {low:.1%} to {high:.1%}",
        f"{(examples.y == 1).mean():.1%}",
    ]
    assert page.inner_text("#picked") == "Surface: ice"
    assert page.is_hidden("#warning")


def test_a_small_count_is_warned_of_and_no_match_is_said(files, visit):
    few = "#" + urlencode({"town": "Évry 200"})
    assert "Small count" in visit(files, few).inner_text("#warning")
    page = visit(files, few + "&surface=&lit=")
    assert page.inner_text("#headline") == "0 records match"
    assert page.is_hidden("#table")


def test_the_link_restores_the_description_whatever_its_values_are_called(files, visit):
    page = visit(files)
    names = ["<script>alert(1)</script>", "__proto__", "a&b=c#d%", "blank"]
    for name in names:
        page.get_by_role("group", name="<script>").get_by_label(f"{name},").check()
    restored = visit(files, "#" + page.url.partition("#")[2])
    chips = restored.locator("#picked button").all_inner_texts()
    assert sorted(chips) == sorted(f"<script>: {name}" for name in names)
    assert restored.inner_text("#answer") == page.inner_text("#answer")
    assert "“<i>grave</i>”" in restored.inner_text("#comparison")
    assert restored.inner_text("#licence").endswith("Free <b>to</b> use")


def test_nonsense_in_a_link_is_left_out_and_said(files, visit):
    page = visit(files, "#%E0%A4%A&&=&constructor=1&surface=nothing&lit=true")
    assert page.inner_text("#picked") == "Lit: yes"
    assert "left out" in page.inner_text("#hint")


def test_the_keyboard_finds_ticks_and_removes_a_value_without_losing_its_place(files, visit):
    page = visit(files)
    focused = "document.activeElement.ariaLabel ?? document.activeElement.textContent"
    page.get_by_label("Search Town").press_sequentially("evry 123")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert page.evaluate(focused).startswith("Évry 123, ")
    page.locator("#spoken", has_text="Small count").wait_for(state="attached")
    page.get_by_label("Search Town").clear()
    page.get_by_label("Évry 123, ").press("Space")
    assert page.evaluate(focused) == "Search Town"
    page.get_by_label("Monday").first.press("Space")
    page.get_by_label("Remove Reported (weekday): Monday").press("Enter")
    assert page.evaluate(focused) == "Clear all"
    assert page.inner_text("#headline") == "All 4,000 records"


def test_it_fits_a_phone_and_keeps_the_answer_in_view_and_the_ticked_box_still(files, visit):
    page = visit(files)
    page.set_viewport_size({"width": 320, "height": 640})
    box = page.get_by_label("ice,")
    box.scroll_into_view_if_needed()
    before = box.bounding_box()["y"]
    box.press("Space")
    assert box.bounding_box()["y"] == pytest.approx(before, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert 0 < page.locator("#glance").bounding_box()["y"] < 640


def test_the_data_does_not_depend_on_the_order_of_the_records(examples, fields):
    shuffled = examples.take(np.random.default_rng(0).permutation(len(examples)))
    assert explorer_data(shuffled, fields) == explorer_data(examples, fields)


def test_values_beyond_the_commonest_are_pooled_and_still_counted(examples, explorer_files, visit):
    rows = np.arange(2 * MOST_VALUES + 40)
    streets = [f"Street {row // 2}" for row in rows[:-40]] + [f"Lane {row}" for row in range(37)]
    table = pa.table({"street": [*streets, None, None, ""], "empty": pa.nulls(len(rows), "double")})
    examples = replace(examples, fields=table, y=rows % 3)
    fields = [
        Field("street", "Street", "all", "category", [], [], True),
        Field("empty", "Empty", "all", "number", [], [], False),
    ]
    shown = visit(explorer_files(examples, fields)).evaluate(SHOWN)
    assert shown[:2] == [["street", "\x1f", 37], ["street", "", 3]]
    assert shown[-1] == ["empty", "", len(rows)]
