"""Every crash is drawn, pending, unplaceable or sealed, and none is two of these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, Self

from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS, Configuration
from roadproof.narratives.diagrams.crashes import Crash
from roadproof.narratives.diagrams.locations import Location, assume_locations, by_key, place_key
from roadproof.narratives.diagrams.patterns import Pattern, Reason, pattern_of

Status = Literal["drawn", "pending", "unplaceable"]


@dataclass(frozen=True)
class Placed:
    """A numbered crash, with its pattern if it is drawn, or the reason if it is unplaceable."""

    number: int
    crash: Crash
    location: Location | None
    pattern: Pattern | None = None
    reason: Reason | None = None

    @property
    def status(self) -> Status:
        """A pending crash is pending even if it could not be placed, since review may mend that."""
        return "drawn" if self.pattern else "unplaceable" if self.reason else "pending"


@dataclass(frozen=True)
class Layout:
    """Crashes in the order of their numbers: by location, then like with like, then by date.

    So the crashes of a stack have consecutive numbers, in the whole period and in any one year.
    """

    crashes: tuple[Placed, ...]
    locations: tuple[Location, ...]
    sealed: int
    """In the whole study. Their dates and locations are not known."""
    period: tuple[date, date] | None
    """The first and last day, if any crash has a date."""
    undated_pending: frozenset[Location] = frozenset()
    """In a single year's layout, the locations with a pending crash that may belong to it."""

    @property
    def drawn(self) -> list[Placed]:
        """Those on a diagram."""
        return self._having("drawn")

    @property
    def pending(self) -> list[Placed]:
        """Those that wait for a reviewer."""
        return self._having("pending")

    @property
    def unplaceable(self) -> list[Placed]:
        """Those that lack a location, a direction or a leg."""
        return self._having("unplaceable")

    @property
    def total(self) -> int:
        """Drawn + pending + unplaceable + sealed."""
        return len(self.crashes) + self.sealed

    @property
    def draft(self) -> bool:
        """Whether a diagram of these locations may lack crashes that will yet be drawn."""
        return bool(self.sealed or self.pending or self.undated_pending)

    def by_location(self) -> dict[Location, Self]:
        """The part of the layout at each location."""
        groups: dict[Location | None, list[Placed]] = {}
        for one in self.crashes:
            groups.setdefault(one.location, []).append(one)
        return {
            location: replace(
                self,
                crashes=tuple(groups.get(location, ())),
                locations=(location,),
                undated_pending=self.undated_pending & {location},
            )
            for location in self.locations
        }

    def by_year(self) -> dict[int, Self]:
        """The part in each calendar year that has a crash. Undated crashes are in none."""
        if self.period is None:
            return {}
        first, last = self.period
        years: dict[int, list[Placed]] = {}
        for one in self.crashes:
            if one.crash.day:
                years.setdefault(one.crash.day.year, []).append(one)
        undated = frozenset(p.location for p in self.pending if p.location and not p.crash.day)
        return {
            year: replace(
                self,
                crashes=tuple(years[year]),
                period=(max(first, date(year, 1, 1)), min(last, date(year, 12, 31))),
                undated_pending=undated,
            )
            for year in sorted(years)
        }

    def _having(self, status: Status) -> list[Placed]:
        return [one for one in self.crashes if one.status == status]


def lay_out(
    crashes: Sequence[Crash],
    locations: Sequence[Location] | None,
    sealed: int,
    configurations: Mapping[str, Configuration] = DEFAULT_CONFIGURATIONS,
) -> Layout:
    """Place and number the unsealed crashes. Their order does not matter.

    Without `locations`, each distinct location text is taken for a crossroads on the compass.
    `configurations` supply a second vehicle's heading where it follows from the first's.
    """
    places = tuple(locations or assume_locations(crash.location for crash in crashes))
    named, ranks = by_key(places), {place: rank for rank, place in enumerate(places)}

    def place(crash: Crash) -> Placed:
        location = named.get(place_key(crash.location))
        if crash.pending:
            return Placed(0, crash, location)
        if crash.repeat:
            return Placed(0, crash, location, reason="entered twice")
        rules = configurations.get(crash.configuration or "") or Configuration()
        found = pattern_of(crash, location, rules) if location else "no location"
        if isinstance(found, Pattern):
            return Placed(0, crash, location, pattern=found)
        return Placed(0, crash, location, reason=found)

    def order(one: Placed) -> tuple[object, ...]:
        where = ranks[one.location] if one.location else len(places)
        alike = one.pattern.order() if one.pattern else ()
        return (where, one.status, alike, one.crash.day or date.max, one.crash.record_id)

    placed = sorted(map(place, crashes), key=order)
    days = [crash.day for crash in crashes if crash.day]
    return Layout(
        crashes=tuple(replace(one, number=number) for number, one in enumerate(placed, 1)),
        locations=places,
        sealed=sealed,
        period=(min(days), max(days)) if days else None,
    )
