import re

from playwright.sync_api import expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def follow(page, key):
    """Press a key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def signed_in(page, address, path):
    page.add_init_script("localStorage.setItem('roadproof.reviewer', 'Ana')")
    page.goto(f"{address}/review/{path}")


def test_a_queue_is_worked_through_by_keyboard_alone(claims, page):
    page.goto(f"{claims.address}/review/claims/")
    follow(page, "n")
    expect(page.locator("#confirms")).to_contain_text("stays rear end, as the sheet has it")
    assert page.locator("mark").first.inner_text() == "N/B"

    press(page, "1", "ArrowDown", "Enter", "ArrowDown", "Enter")
    expect(page.locator("#accept")).to_be_hidden()
    page.keyboard.type("A T-bone")
    press(page, "Enter")
    expect(page.locator("#name")).to_be_focused()
    page.keyboard.type("Ana Roy")
    follow(page, "Enter")
    change = claims.decisions.log("c1")[-1]
    assert (change.calls["configuration"], change.by) == ("side_impact", "Ana Roy")
    assert (change.quote, change.why) == ("front of OV hit IV's  left side", "A T-bone")

    expect(page.locator("h1")).to_contain_text("c2")
    follow(page, "a")
    expect(page.locator("h1")).to_contain_text("c3")
    assert claims.decisions.statuses() == {"c1": "changed", "c2": "accepted"}

    follow(page, "b")
    follow(page, "u")
    expect(page.locator("#history li")).to_contain_text(["Undone by Ana Roy", "withdrawn"])
    press(page, "r", "ArrowDown", "Enter")
    page.keyboard.type("Sheet is wrong")
    follow(page, "Enter")
    change = claims.decisions.log("c2")[-1]
    assert (change.calls["OV.direction"], change.quote) == ("east", "E/B")

    press(page, "v", "s", "Enter", "ArrowDown", "Enter", "x")
    follow(page, "Enter")
    assert claims.decisions.log("c3")[-1].calls["V1.direction"] == "south"


def test_selected_words_become_the_quote(claims, page):
    signed_in(page, claims.address, "claims/case?id=c1")
    page.get_by_label("OV movement").select_option("slowing")
    page.locator("#narrative").select_text()
    expect(page.locator("#quote")).to_have_value(re.compile("^IV N/B.*red; front.*towed.$"))
    page.evaluate("getSelection().removeAllRanges()")
    page.locator("mark", has_text="ran the red").click()
    expect(page.locator("#quote")).to_have_value("ran the red")
    press(page, "d")
    expect(page.locator("#accept")).to_be_visible()


def test_a_second_reviewer_sees_the_conflict_and_then_the_other_decision(claims, page):
    signed_in(page, claims.address, "claims/case?id=c1")
    claims.reviewer("Ben").decide("c1", why="Checked with the claimant")
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("Ben accepted c1")
    follow(page, "Enter")
    expect(page.locator("#history")).to_contain_text("Checked with the claimant")
    assert [entry.by for entry in claims.decisions.log()] == ["Ben"]


def test_markup_stays_text_and_fits_a_phone(claims, page):
    page.set_viewport_size({"width": 360, "height": 740})
    text = claims.markup
    change = {"changes": {"configuration": "side_impact"}, "quote": text, "why": text}
    claims.reviewer(text).decide(claims.odd_id, **change)
    signed_in(page, claims.address, "claims/")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press(page, "/")
    page.keyboard.insert_text(claims.odd_id)
    follow(page, "Enter")
    assert page.locator("#narrative").inner_text() == text
    assert page.locator("#history").inner_text().count(text) == 3
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    follow(page, "u")
    assert claims.decisions.statuses() == {claims.odd_id: "pending"}
