"""Any table, written in any of the forms in which people save files, reads back equal."""

import csv
import gzip
import io
from datetime import datetime, timedelta
from random import Random

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

COLUMNS = {
    "id": "text",
    "when": "datetime",
    "km": "number",
    "vehicles": {"type": "integer", "missing": ["-1"]},
    "surface": "category",
    "severity": {"type": "category", "codes": {"Léger": "minor", "Mortel": "fatal"}},
    "wet": "boolean",
    "story": "text",
}
ROW = st.tuples(
    st.sampled_from(["007", "4e+05", "15.0", "A-1"]),
    st.none() | st.integers(0, 10**7).map(lambda n: datetime(2005, 1, 1) + timedelta(minutes=n)),
    st.none() | st.integers(-(10**8), 10**8).map(lambda n: n / 1000),
    st.none() | st.integers(0, 99),
    st.none() | st.sampled_from(["11", "15", "99"]),
    st.none() | st.sampled_from(["Léger", "Mortel"]),
    st.none() | st.booleans(),
    st.text("ab é,;|\t\n\"'\\", max_size=12).map(lambda text: text.strip() or None),
)
# Without a day past the 12th and a plain fraction, a file may rightly be refused.
SETTLING_ROW = ("1", datetime(2020, 1, 31), 0.5, 1, "11", "Léger", True, "véhicule arrêté")
DIGITS = ["0123456789", "٠١٢٣٤٥٦٧٨٩", "０１２３４５６７８９"]


def spell(row, random, *, numeric_date, comma, digits):
    name, when, km, vehicles, surface, severity, wet, story = row
    dates = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d %b %Y %I:%M %p", numeric_date]
    grouped = random.choice(["", ","])
    marks = str.maketrans(".,", ",." if comma else ".,")
    cells = [
        when and when.strftime(numeric_date if row is SETTLING_ROW else random.choice(dates)),
        None if km is None else f"{km:{grouped}}".translate(marks),
        *(
            None if code is None else f"{code}{random.choice(['', '.0'])}".translate(marks)
            for code in (-1 if vehicles is None and random.random() < 0.5 else vehicles, surface)
        ),
        severity and random.choice([str.upper, str.lower, str])(severity),
        None if wet is None else random.choice([["no", "yes"], ["FALSE", "TRUE"], "01"])[wet],
    ]
    script = str.maketrans(DIGITS[0], digits)
    blanks, pads = ["", "NA", "NULL"], ["{}", " {} "]
    spelt = [
        random.choice(pads).format(cell.translate(script) if cell else random.choice(blanks))
        for cell in cells
    ]
    return [name, *spelt, story or ""]


@settings(max_examples=150)
@given(
    rows=st.lists(ROW, max_size=8),
    random=st.integers(0, 2**32).map(Random),
    form=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "gzip", "xlsx"]),
)
def test_a_table_reads_back_equal(read, rows, random, form):
    def sometimes(*lines):
        return list(lines) if random.random() < 0.4 else []

    rows.insert(random.randint(0, len(rows)), SETTLING_ROW)
    style = {
        "numeric_date": random.choice(["%d/%m/%Y %H:%M", "%m/%d/%y %H:%M", "%d.%m.%Y %H:%M"]),
        "comma": random.random() < 0.5,
        "digits": DIGITS[0] if form == "cp1252" else random.choice(DIGITS),
    }
    order = random.sample(range(len(COLUMNS)), len(COLUMNS))
    margin = sometimes("")
    header = [random.choice([name, name.upper(), f" {name}\t"]) for name in COLUMNS]
    lines, starts = sometimes(["Crashes, all years"], []), []
    lines.append([*margin, *(header[at] for at in order)])
    for row in rows:
        lines += sometimes(random.choice([[], [""] * (len(margin) + len(order))]))
        cells = spell(row, random, **style)
        breaks = 0 if form == "xlsx" else sum("".join(line).count("\n") for line in lines)
        starts.append(len(lines) + breaks + 1)
        lines.append([*margin, *(cells[at] for at in order)])
    lines += sometimes([*margin, "Total", "", "12", *[""] * 5])

    loaded = read({'l\'été "2020" [1].csv': save(lines, form, random)}, COLUMNS)

    assert loaded.rows() == rows
    assert loaded.rows("SELECT source_line, unreadable FROM extracted") == [
        (line, None) for line in starts
    ]
    assert loaded.rows("SELECT rows_read, lines_skipped FROM extracts") == [
        (len(rows), len(lines) - len(rows) - 1)
    ]


def save(lines, form, random):
    if form == "xlsx":
        book, out = openpyxl.Workbook(), io.BytesIO()
        for line in lines:
            book.active.append(line)
        book.save(out)
        return out.getvalue()
    text = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    gap = random.choice(",;\t|")
    csv.writer(text, delimiter=gap, quoting=quoting, lineterminator="\n").writerows(lines)
    content = text.getvalue().replace("\n", random.choice(["\n", "\r\n", "\r"]))
    return gzip.compress(content.encode()) if form == "gzip" else content.encode(form)
