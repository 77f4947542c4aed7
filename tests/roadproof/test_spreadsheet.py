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
