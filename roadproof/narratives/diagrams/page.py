"""The page of collision diagrams, with the files that it links to."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from roadproof.narratives.configurations import Configuration
from roadproof.narratives.diagrams.layout import Layout
from roadproof.narratives.diagrams.listing import listing_csv, listing_xlsx, row_of
from roadproof.narratives.diagrams.locations import Location, place_key
from roadproof.narratives.diagrams.plan import DrivingSide
from roadproof.narratives.diagrams.svg import draw
from roadproof.narratives.diagrams.wording import templates

WHOLE_PERIOD = "all"


@dataclass(frozen=True)
class Sheet:
    """One location in one period. Where no crash is drawn there is no SVG."""

    layout: Layout
    file: str
    svg: str | None


def diagram_files(
    layout: Layout,
    configurations: Mapping[str, Configuration],
    *,
    title: str,
    licence: str | None,
    driving_side: DrivingSide = "right",
) -> dict[str, bytes]:
    """`diagrams.html`, `crashes.csv`, `crashes.xlsx`, and an SVG for each location and period.

    The page expects `site.css` and `index.html` beside it.
    """
    years = {str(year): part for year, part in layout.by_year().items()}
    periods = {WHOLE_PERIOD: layout} | (years if len(years) > 1 else {})
    sheets: dict[Location, dict[str, Sheet]] = {location: {} for location in layout.locations}
    for period, whole in periods.items():
        for number, (location, part) in enumerate(whole.by_location().items(), 1):
            words = [str(number), *re.findall("[a-z0-9]+", location.name.lower()[:60])]
            name = "-".join(words if period == WHOLE_PERIOD else [*words, period])
            svg = None
            if part.drawn:
                svg = draw(part, configurations, title=title, driving_side=driving_side)
            sheets[location][period] = Sheet(part, f"diagram-{name}.svg", svg)
    page = templates().get_template("diagrams.html.jinja")
    html = page.render(
        title=title,
        licence=licence,
        layout=layout,
        periods=periods,
        sheets=sheets,
        decided={
            period: Counter(
                one.crash.configuration
                for one in part.crashes
                if not (one.crash.pending or one.crash.repeat)
            )
            for period, part in periods.items()
        },
        absence=why_no_diagram(layout),
        row_of=row_of,
    )
    drawings = (sheet for each in sheets.values() for sheet in each.values())
    return {
        "diagrams.html": html.encode(),
        "crashes.csv": listing_csv(layout),
        "crashes.xlsx": listing_xlsx(layout, title=title, licence=licence),
        **{sheet.file: sheet.svg.encode() for sheet in drawings if sheet.svg},
    }


def why_no_diagram(layout: Layout) -> str | None:
    """A sentence or two for the reader of the report, or None if some crash is drawn."""
    if layout.drawn:
        return None
    if not layout.crashes:
        return "Every crash is sealed." if layout.sealed else "The study has no crashes."
    if not any(place_key(one.crash.location) for one in layout.crashes):
        return "No crash has a location. A diagram needs a column that says where each happened."
    if not any(one.location for one in layout.crashes):
        return "No crash's location is in the table of locations. Add its spellings as aliases."
    if not any(v.direction.value for one in layout.crashes for v in one.crash.vehicles):
        return "No crash has a direction of travel, in its narrative or in the sheet."
    if not layout.unplaceable:
        return "Every crash is pending review."
    return "Each crash is pending review, or lacks a location, a direction or a leg to match it."
