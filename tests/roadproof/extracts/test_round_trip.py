"""Any table, written in any of the forms in which people save files, reads back equal."""

from datetime import datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forms import CHOICES, Form, Label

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
    st.none() | st.integers(-1, 5),
    st.none() | st.sampled_from([11, 15, 99]),
    st.none() | st.sampled_from(["Léger", "Mortel"]).map(Label),
    st.none() | st.booleans(),
    st.text("ab é,;|\t\n\"'\\", max_size=12).map(lambda text: text.strip() or None),
)
# Without a day past the 12th and a plain fraction, a file may rightly be refused.
SETTLING_ROW = ("1", datetime(2020, 1, 31), 0.5, 1, 11, Label("Léger"), True, "véhicule\narrêté")
FORMS = st.builds(Form, st.integers(0, 2**32), *map(st.sampled_from, CHOICES.values()))


@settings(max_examples=80)
@given(rows=st.lists(ROW, max_size=8), order=st.permutations(range(len(COLUMNS))), form=FORMS)
def test_a_table_reads_back_equal(read, tmp_path_factory, rows, order, form):
    rows = [SETTLING_ROW, *rows]
    header, *shuffled = ([row[at] for at in order] for row in ([*COLUMNS], *rows))
    path, starts = form.save(tmp_path_factory.mktemp("form"), header, shuffled)

    loaded = read(path, COLUMNS)

    assert loaded.rows() == [
        (name, when, km, None if vehicles == -1 else vehicles, surface and str(surface), *rest)
        for name, when, km, vehicles, surface, *rest in rows
    ]
    assert loaded.rows("SELECT source_line, unreadable FROM extracted") == [
        (line, None) for line in starts
    ]
    assert loaded.column("rows_read", "extracts") == [len(rows)]
