"""Which coordinates are wrong. The rule reads one row at a time, and never an outcome."""

from dataclasses import dataclass

from roadproof.earth import RADIUS_M
from roadproof.findings import Finding
from roadproof.sql import Connection, identifier
from roadproof.study.place import Bounds, Place, system_of

_MIRRORED_KM = 1000
_MIRROR_NEARER = 3
# Roraima is 3,300 km from São Paulo, and Guam 12,700 km from Florida.
_LEAST_REACH_KM, _MOST_REACH_KM = 3500, 13_000
_SPREADS_IN_REACH, _SPREADS_AMID = 50, 3
_WORDS = {
    "swapped": "their two coordinates swapped",
    "zero": "zero for a coordinate",
    "infinite": "an infinite coordinate",
    "incomplete": "one coordinate blank or unreadable",
    "far_off": "a point far from where the crashes are",
}


@dataclass(frozen=True)
class Region:
    """Where the records lie, for a study that declares no bounds.

    It is rounded so coarsely (to a degree, or 100 km) that it says nothing of any one record.
    """

    x: float
    y: float
    spread_km: float
    """Three quarters of the points are this near that centre."""

    @property
    def reach_km(self) -> float:
        """How far from the centre a real place may be."""
        return min(max(_SPREADS_IN_REACH * self.spread_km, _LEAST_REACH_KM), _MOST_REACH_KM)


def region_of(con: Connection, place: Place, rows: str) -> Region | None:
    """The region around the median point of these rows. None if they have no point."""
    system, (x, y) = system_of(place.system), _axes(place)
    step = 100 / system.km_per_unit if system.km_per_unit else 1
    sound = f"{rows} WHERE {_within(system.extent, x, y)} AND {x} <> 0 AND {y} <> 0"
    [(east, north)] = con.execute(
        f"SELECT quantile_disc({x}, 0.5), quantile_disc({y}, 0.5) FROM {sound}"
    ).fetchall()
    if east is None:
        return None
    centre = Region(round(east / step) * step, round(north / step) * step, 0)
    query = f"SELECT quantile_disc({_km(place, centre, x, y)}, 0.75) FROM {sound}"
    return Region(centre.x, centre.y, round(con.execute(query).fetchall()[0][0], -2))


def fault_sql(place: Place, region: Region | None) -> str:
    """SQL for what is wrong with a row's point: a key of `_WORDS`, or NULL.

    One zero in degrees is a fault only out of the region, as the equator and Greenwich have roads.
    """
    system, (x, y) = system_of(place.system), _axes(place)
    box = place.bounds or system.extent
    sound, mirrored = _within(box, x, y), _within(box, y, x)
    if region:
        away = _km(place, region, x, y)
        amid = max(_MIRRORED_KM, _SPREADS_AMID * region.spread_km)

        def explains(east: str, north: str) -> str:
            return f"{_km(place, region, east, north)} < least({amid}, {away} / {_MIRROR_NEARER})"

        slips = " OR ".join(
            explains(*p) for p in [(y, x), (f"-{x}", y), (x, f"-{y}"), (f"-{x}", f"-{y}")]
        )
        reach = f"if({x} = 0 OR {y} = 0, {_LEAST_REACH_KM}, {region.reach_km})"
        sound += f" AND ({away} <= {_MIRRORED_KM} OR {away} <= {reach} AND NOT ({slips}))"
        mirrored += f" AND (NOT {_within(box, x, y)} OR {explains(y, x)})"
        mirrored += f" AND {_km(place, region, y, x)} <= {region.reach_km}"
    return f"""CASE WHEN isinf({x}) OR isinf({y}) OR isnan({x}) OR isnan({y}) THEN 'infinite'
        WHEN {x} IS NULL AND {y} IS NULL THEN NULL
        WHEN {x} IS NULL OR {y} IS NULL THEN 'incomplete'
        WHEN {x} = 0 {"OR" if system.km_per_unit else "AND"} {y} = 0 THEN 'zero'
        WHEN {sound} THEN NULL
        WHEN {x} = 0 OR {y} = 0 THEN 'zero'
        WHEN {mirrored} THEN 'swapped' ELSE 'far_off' END"""


def wrong_coordinates(con: Connection, place: Place, faults: str) -> list[Finding]:
    """A finding for each kind of fault among these rows, which must all be unsealed."""
    found = con.execute(
        f"SELECT fault, count(*), min((source_file, source_line)) FROM {faults} GROUP BY 1 ORDER BY 1"
    ).fetchall()
    remedy = "widen `place.bounds`" if place.bounds else "declare `place.bounds` around it"
    return [
        Finding(
            "wrong_coordinates",
            "warning",
            fault,
            f"Unsealed rows with {_WORDS[fault]}: {number:,}. Both {' and '.join(place.axes)} are "
            f"blank there. The first is in {file}, line {line}.",
            "The table `place_faults` has the values as they came. Correct them in the file. If one "
            f"is a real place, check `place.system`, or {remedy}.",
        )
        for fault, number, (file, line) in found
    ]


def _axes(place: Place) -> tuple[str, str]:
    x, y = (f"{identifier(name)}::DOUBLE" for name in place.axes)
    return x, y


def _within(box: Bounds, x: str, y: str) -> str:
    across = f"{x} BETWEEN {box.west} AND {box.east}"
    if box.west > box.east:
        across = f"({x} BETWEEN {box.west} AND 180 OR {x} BETWEEN -180 AND {box.east})"
    return f"({across} AND {y} BETWEEN {box.south} AND {box.north})"


def _km(place: Place, centre: Region, x: str, y: str) -> str:
    """SQL for the distance from the centre: on the plane, or along a great circle."""
    if unit := system_of(place.system).km_per_unit:
        return f"({unit} * sqrt(pow({x} - ({centre.x}), 2) + pow({y} - ({centre.y}), 2)))"
    # TRY, as a sine refuses infinity even in a branch that is not taken.
    return f"""TRY({RADIUS_M / 1000} * acos(greatest(-1, least(1,
        sin(radians({y})) * sin(radians({centre.y}))
        + cos(radians({y})) * cos(radians({centre.y})) * cos(radians({x} - ({centre.x})))))))"""
