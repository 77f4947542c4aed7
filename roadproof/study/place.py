"""The `place` section: which columns hold a record's coordinates, and in which system."""

from dataclasses import dataclass
from functools import cache
from typing import Self

from pydantic import ConfigDict, field_validator, model_validator

from roadproof.study.section import Code, Section

WGS84 = "EPSG:4326"


class Bounds(Section):
    """The box in which crashes can lie, in the units of the coordinates."""

    model_config = ConfigDict(allow_inf_nan=False)

    south: float
    north: float
    west: float
    """In degrees it may exceed `east`, for a box that crosses the 180th meridian."""
    east: float


@dataclass(frozen=True)
class System:
    """What Roadproof needs of a coordinate system."""

    km_per_unit: float | None
    """None where the coordinates are degrees."""
    extent: Bounds
    """Beyond this, its coordinates name no place."""


_DEGREES = System(None, Bounds(south=-90, north=90, west=-180, east=180))
_BEYOND_ITS_AREA_KM = 1000  # agencies stretch one projection over neighbouring zones


class Place(Section):
    """Coordinates: `latitude` and `longitude`, or `easting` and `northing` with their `system`."""

    latitude: Code | None = None
    longitude: Code | None = None
    easting: Code | None = None
    northing: Code | None = None
    system: Code = WGS84
    """The EPSG code of the coordinate system, such as `EPSG:27700`."""
    bounds: Bounds | None = None
    """Points outside are blanked. Without it, only those that are plainly wrong are."""

    @property
    def axes(self) -> tuple[str, str]:
        """The columns that run east and north."""
        return str(self.longitude or self.easting), str(self.latitude or self.northing)

    @field_validator("system")
    @classmethod
    def _as_an_epsg_code(cls, written: str) -> str:
        code = written.upper().removeprefix("EPSG:").strip()
        if not code.isdecimal():
            raise ValueError("should be an EPSG code, such as EPSG:27700")
        system_of(f"EPSG:{code}")
        return f"EPSG:{code}"

    @model_validator(mode="after")
    def _fits_its_system(self) -> Self:
        system = system_of(self.system)
        angles, lengths = {self.latitude, self.longitude}, {self.easting, self.northing}
        used, unused = (lengths, angles) if system.km_per_unit else (angles, lengths)
        if len(used - {None}) < 2 or unused != {None}:
            raise ValueError(
                f"{self.system} is projected, so give `easting` and `northing` alone"
                if system.km_per_unit
                else f"{self.system} is in degrees, so give `latitude` and `longitude` alone, or "
                "the `system` of the `easting` and `northing`"
            )
        if box := self.bounds:
            most = system.extent
            if box.south >= box.north or box.west == box.east:
                raise ValueError("`bounds` is empty: south must be below north, and west not east")
            if (system.km_per_unit and box.west > box.east) or not (
                most.south <= box.south < box.north <= most.north
                and all(most.west <= side <= most.east for side in (box.west, box.east))
            ):
                raise ValueError(f"`bounds` is no box in {self.system}. Give it in the same units")
        return self


@cache
def system_of(code: str) -> System:
    """The system with this EPSG code. ValueError if it has none that places a point on a map."""
    if code == WGS84:
        return _DEGREES
    from pyproj import CRS, Transformer
    from pyproj.exceptions import CRSError

    try:
        crs = CRS(code)
    except CRSError:
        raise ValueError("should be the code of a coordinate system") from None
    if crs.is_geographic and crs.axis_info[0].unit_name == "degree":
        return _DEGREES
    if not (crs.is_projected and crs.area_of_use):
        raise ValueError("should be a system in degrees, or a projected one")
    km = crs.axis_info[0].unit_conversion_factor / 1000
    project = Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True)
    west, south, east, north = project.transform_bounds(*crs.area_of_use.bounds)
    more = _BEYOND_ITS_AREA_KM / km
    return System(
        km, Bounds(south=south - more, north=north + more, west=west - more, east=east + more)
    )
