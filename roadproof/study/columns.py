"""The `source` and `columns` sections: which files to read, and what each column holds."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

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
    """The character between fields. Default: detected for each file."""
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
    known: Literal["at-report", "later"] = "at-report"
    """When the value becomes known. Columns known only later are refused as features."""
    bins: list[float] = []
    """Edges that cut a number into cells for the bounds. Default: quantiles."""

    @model_validator(mode="before")
    @classmethod
    def _from_type_alone(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value
