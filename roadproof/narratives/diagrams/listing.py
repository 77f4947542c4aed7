"""The crash listing: a row for each unsealed crash, as CSV and as an Excel workbook."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime

import xlsxwriter  # type: ignore[import-untyped, unused-ignore]

from roadproof.narratives.diagrams.layout import Layout, Placed
from roadproof.narratives.reading import NOT_STATED, Vehicle
from roadproof.spreadsheet import write_rows

_CREATED = datetime(2000, 1, 1)  # the clock would make each run's workbook differ
_WIDEST_COLUMN_PIXELS = 420


@dataclass(frozen=True)
class Row:
    """`location` is the matched one, and `approach` the heading of the leg it is drawn on."""

    number: int
    record_id: str
    status: str
    reason: str | None
    location: str | None
    location_as_written: str | None
    date: date | None
    severity: str | None
    night: bool | None
    configuration: str | None
    approach: str | None
    vehicles: str
    pedestrian: bool | None
    cyclist: bool | None
    decided_by: str | None


COLUMNS = [field.name for field in fields(Row)]


def row_of(one: Placed) -> Row:
    """Nobody has decided a pending crash: its row holds what is proposed."""
    crash = one.crash
    return Row(
        number=one.number,
        record_id=crash.record_id,
        status=one.status,
        reason=one.reason,
        location=one.location.name if one.location else None,
        location_as_written=crash.location,
        date=crash.day,
        severity=crash.severity,
        night=crash.night,
        configuration=crash.configuration,
        approach=one.pattern.leg.heading if one.pattern else None,
        vehicles="; ".join(map(_vehicle, crash.vehicles)),
        pedestrian=crash.pedestrian,
        cyclist=crash.cyclist,
        decided_by=None if crash.pending else crash.decided_by,
    )


def listing_csv(layout: Layout) -> bytes:
    """In UTF-8."""
    stream = io.StringIO()
    write_rows(stream, COLUMNS, _cells(layout))
    return stream.getvalue().encode()


def listing_xlsx(layout: Layout, *, title: str, licence: str | None) -> bytes:
    """The sheet `Crashes`, and `About` with the counts and the licence. Text is never a formula."""
    about: list[list[object]] = [
        ["title", title],
        ["drawn", len(layout.drawn)],
        ["pending", len(layout.pending)],
        ["unplaceable", len(layout.unplaceable)],
        ["sealed, not listed", layout.sealed],
        ["total", layout.total],
        ["licence", licence],
    ]
    stream = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(stream, options) as book:
        book.set_properties({"created": _CREATED})
        crashes = book.add_worksheet("Crashes")
        crashes.set_row(0, None, book.add_format({"bold": True, "bottom": 1}))
        crashes.freeze_panes(1, 2)
        crashes.autofilter(0, 0, len(layout.crashes), len(COLUMNS) - 1)
        _fill(crashes, [COLUMNS, *_cells(layout)])
        _fill(book.add_worksheet("About"), about)
    return stream.getvalue()


def _fill(sheet: "xlsxwriter.worksheet.Worksheet", rows: Sequence[Sequence[object]]) -> None:
    for line, row in enumerate(rows):
        for column, value in enumerate(row):
            # Excel has no dates before 1900.
            if isinstance(value, str) or (isinstance(value, date) and value.year < 1900):
                sheet.write_string(line, column, str(value))
            elif value is not None:
                sheet.write(line, column, value)
    sheet.autofit(_WIDEST_COLUMN_PIXELS)


def _cells(layout: Layout) -> list[list[object]]:
    return [list(vars(row_of(one)).values()) for one in layout.crashes]


def _vehicle(vehicle: Vehicle) -> str:
    direction, movement = vehicle.direction.value, vehicle.movement.value
    heading = f"{direction}bound" if direction else f"heading {NOT_STATED}"
    return f"{vehicle.name} {heading}" + (f", {movement.replace('_', ' ')}" if movement else "")
