import numpy as np
import pytest

from roadproof.extracts import propose
from roadproof.extracts.propose import propose_columns

ROWS = range(600)
RNG = np.random.default_rng(0)
KINDS = {
    "crash_id": ("text", [f"{n}" for n in ROWS]),
    "report": ("text", [f"{1000 + n}" for n in ROWS]),
    "story": ("text", [f"The first vehicle left the road near marker {n % 200}" for n in ROWS]),
    "district": ("category", [f"{n % 90:03}" for n in ROWS]),
    "surface": ("category", [f"{(11, 12, 15, 99)[n % 4]}.0" for n in ROWS]),
    "band": ("category", ["08:00-09:00", "12:00-13:00"] * 300),
    "heading": ("category", ["N", "S"] * 300),
    "hurt": ("integer", [f"{n}" for n in RNG.poisson(0.9, 600)]),
    "speed_limit": ("integer", ["30", "50", "-1"] * 200),
    "km": ("number", [f"{n},5" if n % 4 else "NA" for n in ROWS]),
    "depth": ("number", [f"{1 + n % 9}.125" for n in ROWS]),
    "wet": ("boolean", ["Yes", "no"] * 300),
    "day": ("date", [f"{1 + n % 28}/01/2020" for n in ROWS]),
    "report_date": ("date", [f"202001{1 + n % 28:02}" for n in ROWS]),
    "start": ("datetime", [f"2020-01-01 08:{n % 60:02}" if n % 9 else "19:00.0" for n in ROWS]),
    "end": ("datetime", [f"2020-01-01 09:{n % 60:02}:00" for n in ROWS]),
    "hour": ("time", [f"{n % 24}:30" for n in ROWS]),
    "closed": ("text", ["01/02/2020", "03/04/2020"] * 300),
    "empty": ("text", [""] * 600),
}
TEXT = "\n".join(map(";".join, [KINDS, *zip(*(v for _, v in KINDS.values()), strict=True)])) + "\n"


@pytest.fixture(scope="module")
def proposals(read):
    return propose_columns(read(TEXT).con, "extracted")


def test_each_column_gets_the_type_of_its_values(proposals):
    assert {name: one.column.type for name, one in proposals.items()} == {
        name: kind for name, (kind, _) in KINDS.items()
    }


def test_what_a_person_must_confirm_is_noted(proposals):
    assert "`order: day-first`" in proposals["closed"].note
    assert "`missing: [-1]`" in proposals["speed_limit"].note
    assert proposals["speed_limit"].column.missing == []
    assert proposals["wet"].note is None


def test_figures_leave_out_blanks(proposals):
    assert (proposals["km"].distinct, proposals["km"].blank_share) == (450, 0.25)
    assert proposals["wet"].mean_length == 2.5


def test_the_proposals_load(read, proposals):
    loaded = read(TEXT, {name: one.column for name, one in proposals.items()})
    assert set(loaded.column("unnest(unreadable).name")) == {"start"}


def test_one_file_can_show_the_order_of_dates_for_another(read):
    files = {"a.csv": "id,day\na,01/02/2020\n", "b.csv": "id,day\nb,01/13/2020\n"}
    assert propose_columns(read(files).con, "extracted")["day"].column.order == "month-first"


def test_dates_whose_year_may_come_first_are_left_for_a_person_to_settle(read):
    con = read("id,day\n" + "".join(f"a,31/12/{year}\n" for year in range(10, 19))).con
    day = propose_columns(con, "extracted")["day"]
    assert day.column.type == "text"
    assert "seem to come first" in day.note


def test_a_fraction_outside_the_sample_still_makes_a_number(read, monkeypatch):
    monkeypatch.setattr(propose, "_SAMPLE_ROWS", 2)
    con = read("id,km\na,1\nb,1.5\nc,2\n").con
    assert propose_columns(con, "extracted")["km"].column.type == "number"
