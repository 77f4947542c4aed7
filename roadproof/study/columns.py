"""The `source` and `columns` sections: which files to read, and what each column holds."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, model_validator

from roadproof.study.section import Code, Codes, Section

ColumnType = Literal["text", "category", "integer", "number", "boolean", "date", "datetime", "time"]

SQL_TYPES: dict[ColumnType, str] = {
    "text": "VARCHAR",
    "category": "VARCHAR",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "time": "TIME",
}
BLANKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n")


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"{name!r} is not a time zone. Use a name such as America/Montreal, or UTC"
        ) from None


Zone = Annotated[str, AfterValidator(_known_zone)]


class Source(Section):
    """Files that hold one table between them, matched by column name."""

    files: Annotated[Codes, Field(min_length=1)]
    """Paths, folders or glob patterns (relative to the home), or http(s) URLs."""
    members: str | None = None
    """Glob pattern that chooses members of zip and tar archives. Default: every table in them."""
    sheet: Code | None = None
    """The Excel sheet to read. Needed only where several sheets hold data."""
    encoding: str | None = None
    """The text encoding, such as `cp1252`. Default: detected for each file."""
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between fields; a space stands for any run of them. Default: detected."""
    header: Annotated[list[Code], Field(min_length=1)] | None = None
    """The column names, in order, of files that have no header row."""
    deliveries: Literal["snapshots", "increments"] | None = None
    """Whether a later file restates the whole table, or adds and revises some of its records."""
    max_rejects: float = Field(default=0.01, ge=0, le=1)
    """The share of a file's rows that may be unreadable before the build fails."""


class Column(Section):
    """One column, read from the files or derived from others. `NAME: number` is short for it."""

    type: ColumnType = "text"
    """`text` is kept as written and is never a feature; a `category` is one of a set of codes."""
    sql: str | None = None
    """A row-wise SQL expression that derives the column, in place of reading it."""
    description: str | None = None
    """What the column holds."""
    aliases: list[Code] = []
    """Other headers under which files hold this column."""
    optional: bool = False
    """Whether the files may all lack the column, which is then blank."""
    missing: list[Code] = []
    """Values that mean blank, beside the usual ones."""
    codes: dict[Code, Code] = {}
    """The codebook of a category: each documented code, and what it means in words."""
    spellings: dict[Code, Code] = {}
    """Other spellings of a category's codes, each with the code that it stands for."""
    order: Literal["day-first", "month-first"] | None = None
    """How to read dates such as 01/02/2020, where the file itself does not settle it."""
    decimal: Literal["point", "comma"] | None = None
    """How to read numbers such as 1,234, where the file itself does not settle it."""
    precision: Literal["month"] | None = None
    """Keep only the year and month of a date, as the month's first day. Reads 2021-03 too."""
    zone: Zone | None = None
    """Where the crashes happened, such as `America/Montreal`. Moments are kept in its time."""
    clock: Literal["local", "utc"] = "local"
    """The time in which moments without an offset are written. `utc` needs `zone`."""
    known: Literal["at-report", "later"] = "at-report"
    """When the value becomes known. Columns known only later are refused as features."""
    bins: list[float] = []
    """Edges that cut a number into cells for the bounds. Default: quantiles."""

    def keeping(self, values: Iterable[str]) -> Self:
        """The column, with those of the values that would read as blank, such as NA, kept."""
        taken = {code.lower() for code in (*self.codes, *self.spellings)}
        kept = {one: one for one in values if one and one.lower() in {*BLANKS} - taken}
        if not kept or self.type not in ("category", "text") or self.sql:
            return self
        return self.model_copy(update={"spellings": self.spellings | kept})

    @model_validator(mode="before")
    @classmethod
    def _from_type_alone(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _time_keys_fit(self) -> Self:
        if self.precision and self.type != "date":
            raise ValueError("`precision` is for a column of type date")
        if self.zone and (self.sql or self.type not in ("date", "datetime")):
            raise ValueError("`zone` is for a date or datetime that is read from the files")
        if self.clock == "utc" and not self.zone:
            raise ValueError("`clock: utc` needs `zone`, to say where the crashes happened")
        return self
