import datetime
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.pages.what_if import raw_values, what_if_data


@pytest.fixture(scope="module")
def fitted(simulated):
    return simulated()


@pytest.fixture
def page(fitted, fields, what_if_files, visit):
    return visit(what_if_files(*fitted, fields))


def risk(page):
    return float(page.inner_text("#headline").partition("%")[0].lstrip("<>")) / 100


def test_every_kind_of_control_gives_the_risk_that_python_does(fitted, page):
    examples, model = fitted
    for label, text in {
        "Town": "évry 7",
        "Latitude": "0.25",
        "Longitude": "",
        "Reported": "2021-03-14T02:30",
        "Day": "2021-08-01",
        "Clock": "23:15",
        "Speed": "95",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    for label, words in {"Surface": "ice", "<script>": "__proto__", "Lit": "(blank)"}.items():
        page.get_by_label(label, exact=True).select_option(label=words)
    when = datetime.datetime(2021, 3, 14, 2, 30), datetime.date(2021, 8, 1), datetime.time(23, 15)
    values = "Évry 7", 0.25, None, *when, "9", "__proto__", 95, None
    record = pa.table([[value] for value in values], schema=examples.fields.schema)
    assert risk(page) == pytest.approx(model.predict(record).proba[0, 1], abs=0.0005)
    assert "Surface ice" in page.inner_text("#reasons")


def test_a_change_is_marked_in_words_and_reset_undoes_it(page):
    before, town = page.inner_text("#tool"), page.get_by_label("Town").input_value()
    page.get_by_label("Town").fill("Nowhere")
    assert page.inner_text(".changed .note") == f"Not a listed value. Was {town or 'blank'}"
    assert "Before your changes" in page.inner_text("#comparison")
    page.click("#reset")
    assert page.inner_text("#tool") == before
    assert page.get_by_label("Town").input_value() == town


def test_a_block_can_be_taken_whole_from_another_record(page):
    page.get_by_label("Take from another record: place").click()
    changed = set(page.locator(".changed label").all_inner_texts())
    assert {"Latitude", "Longitude"} <= changed <= {"Town", "Latitude", "Longitude"}


def test_high_risk_records_are_riskier_than_random_ones(page):
    risks = {"#next": [], "#risky": []}
    for button in [*risks] * 4:
        page.dispatch_event(button, "click")
        risks[button].append(risk(page))
    assert min(risks["#risky"]) > np.median(risks["#next"])


def test_the_caveat_on_place_shows_only_where_place_dominates(fitted, fields, what_if_files, visit):
    for places, shown in ((fields, True), ([replace(f, place=False) for f in fields], False)):
        page = visit(what_if_files(*fitted, places))
        page.click("#risky")
        assert page.is_visible("#place") == shown


def test_a_slider_works_by_keyboard_keeps_the_focus_and_is_announced(page):
    page.get_by_label("Speed, slider").press("Home")
    low = risk(page)
    page.keyboard.press("End")
    assert page.get_by_label("Speed", exact=True).input_value() == "119"
    assert risk(page) > low
    assert page.evaluate("document.activeElement.ariaLabel") == "Speed, slider"
    page.locator("#spoken", has_text=page.inner_text("#headline")).wait_for(state="attached")


def test_names_show_as_text_and_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_label("<script>").select_option(label="<script>alert(1)</script>")
    assert "<b>wet</b>" in page.get_by_label("Surface").inner_text()
    assert page.inner_text("#headline").endswith("chance of “<i>grave</i>”")
    assert "Simulated <i>crashes</i>" in page.inner_text(".masthead")
    assert page.inner_text("#model") == "It stands in for another."
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_records_to_start_from_are_unfitted_ones_with_their_own_outcomes(fitted, fields):
    examples, model = fitted
    unfitted = examples.take(np.arange(30))
    known = list(zip(raw_values(unfitted.fields, model.fields), unfitted.y, strict=True))
    starts = what_if_data(model, examples, unfitted, fields, 0)["starts"]
    assert [start["risky"] for start in starts] == [False] * 30 + [True] * 3
    assert all((start["values"], start["label"]) in known for start in starts)


def test_another_family_is_refused(fitted, fields):
    examples, model = fitted
    with pytest.raises(RoadproofError, match="only LightGBM"):
        what_if_data(replace(model, family="mlp"), examples, examples, fields, 0)
