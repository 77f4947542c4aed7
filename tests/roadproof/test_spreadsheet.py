import csv
import io

import pyarrow as pa

from roadproof.spreadsheet import write_table


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers():
    formulas, others = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1"], ["-1", "-1.5e3", "-", "a=1"]
    stream = io.StringIO()
    write_table(stream, pa.table({"=A1": formulas + others}))
    written = [cell for (cell,) in csv.reader(io.StringIO(stream.getvalue()))]
    assert written == [f"'{text}" for text in ["=A1", *formulas]] + others


def test_no_line_break_lets_a_formula_start_a_row():
    stream = io.StringIO()
    write_table(stream, pa.table({"story": ["a\r=1+1", "b\r\n=1+1", "\r=1+1"]}))
    rows = list(csv.reader(io.StringIO(stream.getvalue(), newline=None)))
    assert rows == [["story"], ["a\n=1+1"], ["b\n=1+1"], ["'\n=1+1"]]
