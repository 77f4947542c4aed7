import re
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from benchmarks.bench_audits import AUDITS, alarms, clean_table
from roadproof import audits
from roadproof.audits import rows
from roadproof.audits.feed_column import propose_feed
from roadproof.plots import png

HOSTILE = "x\"; DROP TABLE records; -- {0} $\\frac$ ? %s '"


@pytest.fixture(params=AUDITS)
def audit(request):
    return AUDITS[request.param]


def test_clean_simulations_raise_nothing_blocking_and_rarely_anything():
    raised = alarms(range(12))
    assert not any(severity == "blocking" for one in raised for severity, _ in one)
    assert sum(map(bool, raised)) <= 2


def test_the_order_of_rows_changes_nothing_even_in_a_sample(audit, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_SIZE", 800)
    table = clean_table(2000, seed=1)
    table.con.execute(
        """INSERT INTO records SELECT * REPLACE ('fatal' AS label, 'update.csv' AS source_file)
        FROM records WHERE source_line % 7 = 0;
        CREATE TABLE shuffled AS FROM records ORDER BY hash(source_line), source_file DESC"""
    )
    first = audit(table)
    table.con.execute("SET preserve_insertion_order = false")
    second = audit(replace(table, table="shuffled"))
    assert (first.findings, first.tables) == (second.findings, second.tables)


def test_a_read_only_database_is_enough_and_nothing_is_left_behind(audit, tmp_path):
    table = clean_table(300, seed=0)
    expected = audit(table).tables
    table.con.execute(f"ATTACH '{tmp_path}/r.db' AS r; CREATE TABLE r.kept AS FROM records")
    table.con.close()
    with duckdb.connect(tmp_path / "r.db", read_only=True) as con:
        assert audit(replace(table, con=con, table="r.kept")).tables == expected
        assert con.execute("SELECT table_name FROM duckdb_tables()").fetchall() == [("kept",)]


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM records",
        "DELETE FROM records WHERE source_line > 0",
        "UPDATE records SET label = 'none'",
        "UPDATE records SET label = NULL",
        'UPDATE records SET "when" = NULL, feed = NULL, town = NULL, speed = NULL, note = NULL',
        "UPDATE records SET speed = ['nan', 'inf', '-1e308', speed::TEXT][source_line % 4 + 1]",
        "UPDATE records SET \"when\" = ['0001-1-1', '9999-12-31', 'infinity'][source_line % 3 + 1]",
    ],
)
def test_degenerate_tables_keep_their_schemas_and_block_nothing(audit, change):
    table = clean_table(200, seed=4)
    schemas = {name: one.schema for name, one in audit(table).tables.items()}
    table.con.execute(change)
    result = audit(table)
    assert {name: one.schema for name, one in result.tables.items()} == schemas
    assert all(one.severity != "blocking" for one in result.findings)
    assert all(plot().get_suptitle() for plot in result.plots.values())
    assert propose_feed(table) in ("feed", None)


def test_hostile_names_and_values_stay_text(audit, audited, rng, days):
    classes = ("_it's", HOSTILE)
    hurt, feed = rng.random(600) < 0.3, rng.choice([HOSTILE, "nul\0byte"], 600)
    fields = {
        HOSTILE: np.where(hurt, HOSTILE, None),
        f"date{HOSTILE}": days(600),
        f"feed{HOSTILE}": feed,
        f"target{HOSTILE}": np.where(hurt, HOSTILE, "nul\0byte"),
        **{name: pa.array(rng.random(600)) for name in ("k", "v", "n", "copies", "labels")},
    }
    table = audited(
        np.array(classes)[hurt.astype(int)],
        fields,
        ids=np.arange(600) % 590,
        classes=classes,
        focus=HOSTILE,
        **{role: f"{role}{HOSTILE}" for role in ("date", "feed")},
        target_columns=(f"target{HOSTILE}",),
    )
    result = audit(table)
    assert table.con.execute("SELECT count(*) FROM records").fetchall() == [(600,)]
    table.con.close()
    assert any(len(one) for one in result.tables.values())
    assert all(png(plot()).startswith(b"\x89PNG") for plot in result.plots.values())


def test_every_code_is_documented():
    package = Path(audits.__file__).parent
    source = "".join(path.read_text() for path in package.glob("*.py"))
    codes = set(re.findall(r'Finding\(\s*"(\w+)"', source))
    manual = (package.parents[1] / "docs" / "findings.md").read_text()
    assert "value_leak" in codes
    assert codes <= set(re.findall(r"^### `(\w+)`", manual, re.MULTILINE))
