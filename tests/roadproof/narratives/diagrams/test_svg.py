import json
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS, Configuration
from roadproof.narratives.diagrams.cells import CELL, corners, outward
from roadproof.narratives.diagrams.layout import lay_out
from roadproof.narratives.diagrams.locations import Leg
from roadproof.narratives.diagrams.plan import plan_roads
from roadproof.narratives.diagrams.svg import draw

FRAME = complex(860, 860)


def drawn(layout, configurations=DEFAULT_CONFIGURATIONS, **options):
    return ElementTree.fromstring(draw(layout, configurations, title="Test", **options))


def stacks(svg):
    return svg.findall(".//*[@data-stack]")


def test_like_crashes_are_stacked_counted_and_marked(crash):
    crashes = [
        crash("rear_end", "north", "north stopped", severity="fatal", night=True),
        crash("rear_end", "north stopped", "- slowing", severity="injury", night=True),
        crash("rear_end", "north", "north stopped"),
        crash("side_impact", "north", "south left_turn"),
        crash("head_on", "north", "south", pending=True),
    ]
    svg = drawn(lay_out(crashes, None, 0))
    turning, rear = stacks(svg)
    facts = ("approach", "symbol", "count", "fatal", "injury", "night")
    assert [rear.get(f"data-{name}") for name in facts] == ["north", "bar", "3", "1", "1", "2"]
    assert json.loads(rear.get("data-records")) == ["C001", "C002", "C003"]
    assert {"3×", "#2–4"} <= set(rear.itertext())
    arrows = [
        (a.get("data-arrow"), a.get("data-heading")) for a in turning.findall(".//*[@data-arrow]")
    ]
    assert arrows == [("left_turn", "180"), ("straight", "0")]
    assert "1 pending" in "".join(svg.find(".//*[@data-role='draft']").itertext())


def test_a_complete_diagram_is_no_draft(crash):
    assert "DRAFT" not in drawn(lay_out([crash("rear_end", "north")], None, 0)).itertext()


def test_a_stack_holds_just_the_numbers_in_its_printed_range_in_any_year(study):
    for whole in study, *study.by_year().values():
        shown = []
        for part in whole.by_location().values():
            for stack in stacks(drawn(part)):
                numbers = [int(number) for number in stack.get("data-numbers").split()]
                assert numbers == list(range(numbers[0], numbers[-1] + 1))
                shown += numbers
        assert shown == [one.number for one in whole.drawn]


def test_declared_classes_have_their_symbols_and_letters_where_they_share_one(crash):
    declared = {
        "left": Configuration(symbol="triangle"),
        "x": Configuration(),
        "y": Configuration(),
    }
    svg = drawn(lay_out([crash(name, "north") for name in declared], None, 0, declared), declared)
    assert [one.get("data-symbol") for one in stacks(svg)] == ["triangle", "diamond", "diamond"]
    assert [{"A", "B"} & set(one.itertext()) for one in stacks(svg)] == [set(), {"A"}, {"B"}]


@pytest.mark.parametrize(("side", "east"), [("right", True), ("left", False)])
def test_northbound_traffic_keeps_to_its_side_of_the_south_leg(side, east):
    plan = plan_roads({Leg("", bearing): 1 for bearing in (0, 90, 180, 270)}, side, FRAME)
    (cell,) = plan.approaches[Leg("", 180)].cells
    assert cell.imag > 0
    assert (cell.real > 0) == east


@given(
    st.dictionaries(st.sampled_from(range(0, 360, 10)), st.integers(0, 40), min_size=1, max_size=6),
    st.sampled_from(["left", "right"]),
)
def test_no_two_cells_overlap_and_each_is_by_its_own_leg(counts, side):
    plan = plan_roads({Leg("", bearing): count for bearing, count in counts.items()}, side, FRAME)
    for leg, approach in plan.approaches.items():
        assert len(approach.cells) == counts[leg.bearing]
        for cell in approach.cells:
            assert leg == max(plan.approaches, key=lambda other: (cell / outward(other)).real)
            for corner in corners(cell):
                assert plan.low.real <= corner.real <= plan.high.real
                assert plan.low.imag <= corner.imag <= plan.high.imag
    cells = [cell for approach in plan.approaches.values() for cell in approach.cells]
    for one, other in combinations(cells, 2):
        apart = one - other
        assert max(abs(apart.real) / CELL.real, abs(apart.imag) / CELL.imag) > 0.999
