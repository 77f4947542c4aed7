import csv
import io
import re
from datetime import date, datetime
from importlib.resources import files
from xml.etree import ElementTree

import openpyxl
import pytest

from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.diagrams.layout import lay_out
from roadproof.narratives.diagrams.locations import Leg, Location
from roadproof.narratives.diagrams.page import diagram_files

OVERLAPS = """svg => {
  const boxes = [...svg.querySelectorAll("text")]
    .filter(text => !text.closest("[data-role=street]")).map(text => [text, text.getBoundingClientRect()]);
  const frame = svg.getBoundingClientRect();
  const deep = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return boxes.filter(([text, a]) => a.left < frame.left || a.right > frame.right
    || boxes.some(([other, b]) => other !== text && deep(a, b))).map(([text]) => text.textContent);
}"""


def files_of(layout, title="Simulated study"):
    return diagram_files(layout, DEFAULT_CONFIGURATIONS, title=title, licence="CC0")


@pytest.fixture
def visit(browser, tmp_path):
    page = browser.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("requestfailed", faults.append)
    page.route(re.compile("^https?:"), lambda route: route.abort())

    def visit(content):
        style = files("roadproof.report").joinpath("static/site.css").read_bytes()
        for name, data in (content | {"site.css": style}).items():
            (tmp_path / name).write_bytes(data)
        page.goto((tmp_path / "diagrams.html").as_uri())
        return page

    yield visit
    page.close()
    assert not faults


def test_the_listing_has_every_crash_and_a_rerun_has_the_same_bytes(study):
    content = files_of(study)
    rows = list(csv.DictReader(io.StringIO(content["crashes.csv"].decode())))
    assert [(r["record_id"], r["status"]) for r in rows] == [
        (one.crash.record_id, one.status) for one in study.crashes
    ]
    book = openpyxl.load_workbook(io.BytesIO(content["crashes.xlsx"]))
    assert [cell.value for cell in book["Crashes"]["B"][1:]] == [r["record_id"] for r in rows]
    assert dict(book["About"].values)["total"] == 930
    assert book.properties.created == book.properties.modified == datetime(2000, 1, 1)
    assert content == files_of(study)
    linked = set(re.findall(r'href="([^"#:]+)"', content["diagrams.html"].decode()))
    assert linked == content.keys() - {"diagrams.html"} | {
        "diagrams.html",
        "index.html",
        "site.css",
    }


def test_a_formula_stays_text(crash):
    one = crash("rear_end", "north", record_id="=1+1", severity="{=2+2}", day=date(2021, 3, 4))
    content = files_of(lay_out([one], None, 0))
    row = openpyxl.load_workbook(io.BytesIO(content["crashes.xlsx"]))["Crashes"][2]
    assert [(row[n].value, row[n].data_type) for n in (1, 7)] == [("=1+1", "s"), ("{=2+2}", "s")]
    assert row[6].value == datetime(2021, 3, 4)
    assert b",'=1+1," in content["crashes.csv"]


@pytest.mark.parametrize(
    ("vehicle", "location", "words"),
    [("north", None, "No crash has a location"), ("-", "A & B", "No crash has a direction")],
)
def test_without_a_diagram_it_says_why_and_counts_configurations(crash, vehicle, location, words):
    content = files_of(lay_out([crash("head_on", vehicle, location=location)], None, 0))
    assert content.keys() == {"diagrams.html", "crashes.csv", "crashes.xlsx"}
    assert re.search(f"{words}.*By configuration.*Head on", content["diagrams.html"].decode(), re.S)


def test_markup_in_any_field_shows_as_text(crash, visit):
    evil = "\"'><script>throw 1</script>\x07"
    place = Location(f"../{evil}", (), (Leg("<script>", 180), Leg("W" * 200, 0)))
    one = crash(evil, "north", location=place.name, record_id=evil, severity=evil)
    content = files_of(lay_out([one], [place], 0), title=evil)
    (name,) = (name for name in content if name.endswith(".svg"))
    assert re.fullmatch(r"[a-z0-9-]+\.svg", name)
    assert "<script>" in ElementTree.fromstring(content[name]).itertext()
    page = visit(content)
    assert page.locator("script").count() == 0
    assert "<script>" in page.locator("[data-role=street] text").all_text_contents()


def test_the_filter_changes_diagrams_counts_listing_and_period_together(study, visit):
    page = visit(files_of(study))
    for choice, part in ("2022", study.by_year()[2022]), ("all", study):
        page.select_option("#period", choice)
        seen = page.evaluate(
            """() => ["[data-stack]", "tr[data-record]", "[data-role=counts]", "[data-role=period]"]
            .map(selector => [...document.querySelectorAll(selector)]
              .filter(one => one.checkVisibility()).map(one => ({...one.dataset, text: one.textContent})))"""
        )
        stacks, rows, (counts,), periods = seen
        assert sum(int(stack["count"]) for stack in stacks) == len(part.drawn)
        assert {row["record"] for row in rows} == {one.crash.record_id for one in part.crashes}
        assert f"{len(part.drawn)} drawn + {len(part.pending)} pending" in counts["text"]
        assert len(periods) == 6
        assert all(f"{part.period[0]} to {part.period[1]}" in one["text"] for one in periods)


def test_no_text_overlaps_with_hundreds_of_crashes(study, visit):
    diagrams = visit(files_of(study)).locator("figure:visible svg").all()
    assert int(diagrams[0].get_attribute("data-drawn")) > 200
    assert [diagram.evaluate(OVERLAPS) for diagram in diagrams] == [[]] * 5


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_each_diagram_prints_on_one_page_of_its_own(crash, visit, paper):
    crashes = [crash("rear_end", "north", location=name) for name in "ABC"]
    page = visit(files_of(lay_out(crashes, None, 0)))
    page.add_style_tag(content=".listing, footer { display: none }")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1 + 3


def test_an_incident_entered_twice_counts_once_by_configuration(crash):
    entries = [crash("rear_end", "north", repeat=True), crash("rear_end", "north")]
    page = files_of(lay_out(entries, None, 0))["diagrams.html"].decode()
    assert 'Rear end</th><td class="number">1</td><td class="number">100%' in page
