"""A location's collision diagram, as a self-contained sheet in black, white and one grey."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from string import ascii_uppercase

from roadproof.narratives.configurations import Configuration
from roadproof.narratives.diagrams import glyphs
from roadproof.narratives.diagrams.cells import CELL
from roadproof.narratives.diagrams.layout import Layout, Placed
from roadproof.narratives.diagrams.patterns import Pattern
from roadproof.narratives.diagrams.plan import LABEL_LENGTH, DrivingSide, plan_roads
from roadproof.narratives.diagrams.wording import templates

_FRAME = complex(860, 860)
_LARGEST_SCALE = 1.3
_NO_SYMBOL = "M0,0h0.1"


@dataclass(frozen=True)
class Key:
    """A configuration's entry in the legend."""

    symbol: str
    path: str
    letter: str
    """Tells apart configurations that share a symbol. Otherwise it is empty."""
    count: int


@dataclass(frozen=True)
class Stack:
    """Like crashes, in one cell."""

    pattern: Pattern
    crashes: list[Placed]
    corner: complex
    arrows: list[glyphs.Arrow]
    marks: dict[str, int]
    """How many were fatal, with injury and at night, where any were."""


def draw(
    layout: Layout,
    configurations: Mapping[str, Configuration],
    *,
    title: str,
    driving_side: DrivingSide = "right",
) -> str:
    """The diagram of one of `Layout.by_location`'s parts."""
    (location,) = layout.locations
    alike: dict[Pattern, list[Placed]] = {}
    for one in layout.crashes:
        if one.pattern:
            alike.setdefault(one.pattern, []).append(one)
    needed = Counter(pattern.leg for pattern in alike)
    plan = plan_roads({leg: needed[leg] for leg in location.legs}, driving_side, _FRAME)
    free = {leg: iter(approach.cells) for leg, approach in plan.approaches.items()}
    stacks = []
    for pattern, crashes in alike.items():
        rules = configurations.get(pattern.configuration or "") or Configuration()
        corner = next(free[pattern.leg]) - CELL / 2
        arrows = glyphs.arrows(pattern, rules, driving_side)
        stacks.append(Stack(pattern, crashes, corner, arrows, _marks(crashes)))
    used = {arrow.movement for stack in stacks for arrow in stack.arrows}
    return (
        templates()
        .get_template("diagram.svg.jinja")
        .render(
            title=title,
            layout=layout,
            location=location,
            side=driving_side,
            plan=plan,
            frame=_FRAME,
            scale=min(plan.scale(_FRAME), _LARGEST_SCALE),
            cell=CELL,
            label_length=LABEL_LENGTH,
            stacks=stacks,
            on_leg=Counter(one.pattern.leg for one in layout.crashes if one.pattern),
            keys=_keys(layout, configurations),
            movements=[movement for movement in glyphs.SHAPES if movement in used],
            marks=_marks(layout.drawn),
            unmarked=sum(one.crash.harm is None for one in layout.drawn),
            unlit=sum(one.crash.night is None for one in layout.drawn),
            glyphs=glyphs,
        )
    )


def _marks(crashes: list[Placed]) -> dict[str, int]:
    counts = {harm: sum(one.crash.harm == harm for one in crashes) for harm in ("fatal", "injury")}
    counts["night"] = sum(bool(one.crash.night) for one in crashes)
    return {mark: count for mark, count in counts.items() if count}


def _keys(layout: Layout, configurations: Mapping[str, Configuration]) -> dict[str | None, Key]:
    counts = Counter(one.crash.configuration for one in layout.drawn)
    undeclared = sorted(name for name in counts if name and name not in configurations)
    known = {**configurations, **dict.fromkeys(undeclared, Configuration())}
    sharing, letters = Counter(one.symbol for one in known.values()), cycle(ascii_uppercase)
    keys: dict[str | None, Key] = {}
    for name, one in known.items():
        letter = next(letters) if sharing[one.symbol] > 1 else ""
        keys[name] = Key(one.symbol, glyphs.SYMBOLS[one.symbol], letter, counts[name])
    keys |= {name: Key("none", _NO_SYMBOL, "", count) for name, count in counts.items() if not name}
    return {name: key for name, key in keys.items() if key.count}
