"""The `frames` section: where the pictures are, and how each gets its route and time."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from roadproof.study.columns import Source, Zone
from roadproof.study.section import Code, Codes, Section

SLOTS = ("frame_1", "frame_2", "frame_3")
"""The columns of an example's frames, oldest first."""


class FrameTable(Source):
    """A table with a row for each image, or for each video with the time at which it starts."""

    file: Code = "file"
    """The column with the file's name, and as many of its folders as tell it from others."""
    route: Code = "route"
    """The column with the route's name. Without one, routes come from folders or times."""
    time: Code = "time"
    """The column with the time: seconds on the track's clock, or a date and time."""
    order: Literal["day-first", "month-first"] | None = None
    """How to read dates such as 01/02/2024, where the table does not settle it."""


class Frames(Section):
    """Images or videos. A time comes from `table` or `times`, else the file's name, else EXIF."""

    files: Annotated[Codes, Field(min_length=1)]
    """Images, videos, folders, zips or glob patterns, relative to the home."""
    members: str | None = None
    """Glob pattern that chooses among the files in folders and zips, such as `image_0/*`."""
    table: FrameTable | None = None
    """A table of file, route and time."""
    times: str | None = None
    """For numbered images: the name of a file of times, one a line, in their folder or above it."""
    timezone: Zone | None = None
    """The camera's time zone, for dates and times that give none. Default: UTC."""
    offset: float = Field(default=0, allow_inf_nan=False)
    """Seconds to add to each frame's time, for a camera whose clock differs from the track's."""
    spacing: float = Field(default=2, gt=0, allow_inf_nan=False)
    """Seconds between an example's three frames."""
    max_age: float = Field(default=10, gt=0, allow_inf_nan=False)
    """The oldest that a frame may be at the anchor, in seconds. An older one counts as missing."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.table and self.times:
            raise ValueError("give `table` or `times`, not both")
        if self.max_age <= (len(SLOTS) - 1) * self.spacing:
            raise ValueError("`max_age` must be over twice `spacing`, to leave room for 3 frames")
        return self
