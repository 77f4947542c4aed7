"""The `track` and `attributes` sections: what the columns of a track file mean."""

import re
from typing import Literal, Self

from pydantic import model_validator

from roadproof.study.columns import Zone
from roadproof.study.section import Code, Section

Clock = Literal["timestamp", "unix", "unix_ms", "undated"]


class Track(Section):
    """Which columns of delimited files hold a fix. GPX needs none of these keys."""

    latitude: Code = "latitude"
    """The column of degrees north."""
    longitude: Code = "longitude"
    """The column of degrees east."""
    x: Code | None = None
    """The column of metres east, in place of `longitude`."""
    y: Code | None = None
    """The column of metres north, in place of `latitude`."""
    time: Code = "time"
    """The column that says when the fix was taken."""
    date: Code | None = None
    """The column with the day, where `time` holds only the time of day."""
    clock: Clock = "timestamp"
    """Dates and times, seconds or milliseconds since 1970, or seconds on each route's own clock."""
    timezone: Zone | None = None
    """Where timestamps without an offset were written, such as `America/Chicago`. Default: UTC."""
    order: Literal["day-first", "month-first"] | None = None
    """How to read dates such as 01/02/2020, where the files do not settle it."""
    decimal: Literal["point", "comma"] | None = None
    """How to read numbers such as 1,234, where a file does not settle it."""
    route: Code | None = None
    """The column that names each fix's route. Default: each file is one route."""

    @property
    def geographic(self) -> bool:
        """Whether positions are in degrees."""
        return self.x is None

    @property
    def dated(self) -> bool:
        """Whether all routes are on one clock."""
        return self.clock != "undated"

    @property
    def position(self) -> tuple[str, str]:
        """The columns that grow to the east and to the north."""
        return self.x or self.longitude, self.y or self.latitude

    @model_validator(mode="after")
    def _is_well_defined(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("give both `x` and `y`")
        if self.x and {"latitude", "longitude"} & self.model_fields_set:
            raise ValueError("give `latitude` and `longitude`, or `x` and `y`, not both")
        named = [one.lower() for one in (*self.position, self.time, self.date, self.route) if one]
        if len(set(named)) < len(named):
            raise ValueError("two keys name the same column")
        if self.clock != "timestamp" and (self.timezone or self.order or self.date):
            raise ValueError("`date`, `timezone` and `order` are for `clock: timestamp`")
        return self


class Attribute(Section):
    """One fact about each route, such as its device or city, and where to find it."""

    column: Code | None = None
    """A column of the track files, read at the route's first fix; or of `table`, if there is one."""
    table: str | None = None
    """A table with a row for each route. Its column has the attribute's name, unless given."""
    key: Code = "route"
    """The column of `table` that names the route."""
    pattern: str | None = None
    """A regular expression, searched in the path of the route's file. Its one group is the value."""
    gpx: Literal["creator", "author", "keywords", "name", "desc", "src", "type"] | None = None
    """A field of the GPX file: the first three describe the file, and the others its track."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(map(bool, (self.table or self.column, self.pattern, self.gpx))) != 1:
            raise ValueError("give one of `column`, `table`, `pattern` and `gpx`")
        try:
            if self.pattern and re.compile(self.pattern).groups != 1:
                raise ValueError("`pattern` needs one group in brackets, as in '^([a-z]+)_'")
        except re.error as error:
            raise ValueError(f"`pattern` is no regular expression: {error}") from None
        return self
