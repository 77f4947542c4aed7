import pytest

from roadproof.audits.drift import audit_drift
from roadproof.audits.feed_column import propose_feed
from roadproof.audits.leaks import audit_leaks
from roadproof.audits.reporter import audit_reporter
from roadproof.audits.subject import Audited
from roadproof.extracts.load import load
from roadproof.extracts.locate import locate
from roadproof.sql import connect
from roadproof.study.columns import Column, Source

SHARE = "CASE WHEN hash(record_id) % 100 >= 15 THEN 'train' END"
BEFORE_JULY = "CASE WHEN data_inversa < '2021-07-01' THEN 'train' END"
SOURCE1 = """CASE WHEN Source <> 'Source1' OR Start_Time < '2020-10-01' THEN 'excluded'
    WHEN Start_Time < '2022-10-01' THEN 'train' END"""


@pytest.fixture
def real(real_data, tmp_path):
    """Reads real files with nothing declared but the date. Rows with no part are held back."""

    def read(files, key, target, part=SHARE, *, label=None, date=None, feed=None):
        con, source = connect(), Source(files=[files])
        declared = {date: Column(type="datetime")} if date else {}
        load(con, locate(source, real_data, tmp_path), source, declared, scratch=tmp_path)
        con.execute(
            f"""CREATE TABLE records AS FROM (
                SELECT *, {key} AS record_id, ({label or target})::VARCHAR AS label, {part} AS part
                FROM extracted
            ) WHERE part IS NOT NULL"""
        )
        names = con.sql("SELECT * EXCLUDE (source_file, source_line, unreadable) FROM extracted")
        columns = dict.fromkeys(names.columns, Column()) | declared
        found = con.execute("SELECT label FROM records GROUP BY 1 ORDER BY count(*), 1").fetchall()
        classes = tuple(name for (name,) in found if name is not None)
        return Audited(con, "records", columns, classes, classes[0], (target,), (key,), date, feed)

    return read


def blocked(audited):
    return {one.subject for one in audit_leaks(audited).findings if one.severity == "blocking"}


@pytest.mark.parametrize("label", ["GRAVITE", "left(GRAVITE, 5)"], ids=["4 classes", "3 classes"])
def test_saaq_victim_columns_block_and_the_kind_of_crash_does_not(real, label):
    saaq = real("saaq/*.csv", "NO_SEQ_COLL", "GRAVITE", label=label)
    assert blocked(saaq) == {"IND_PIETON", "NB_VICTIMES_TOTAL"}
    assert propose_feed(saaq) is None


@pytest.mark.parametrize(
    ("target", "label", "leaks"),
    [
        ("classificacao_acidente", "classificacao_acidente LIKE '%Fatais'", {"mortos"}),
        ("classificacao_acidente", None, {"mortos", "feridos", "feridos_leves", "feridos_graves"}),
        ("mortos", "mortos <> '0'", {"classificacao_acidente"}),
    ],
)
def test_prf_outcomes_block_and_no_road_or_town_does(real, target, label, leaks):
    assert blocked(real("prf/*.zip", "id", target, BEFORE_JULY, label=label)) == leaks


def test_prf_changed_its_codebooks_in_2021(real):
    prf = real("prf/*.zip", "id", "classificacao_acidente", BEFORE_JULY, date="data_inversa")
    changed = {one.subject for one in audit_drift(prf).findings if one.code == "code_change"}
    assert changed == {"causa_acidente", "tipo_acidente"}


def test_the_us_accidents_label_tracks_its_feed_and_its_description(real, found):
    settings = {"label": "Severity = '4'", "date": "Start_Time", "feed": "Source"}
    us = real("us_accidents/sample_2023_edition.csv", "ID", "Severity", SOURCE1, **settings)
    assert blocked(us) == {"Description"}
    assert propose_feed(us) == "Source"
    findings = found(audit_reporter(us))
    assert (
        "2021 to 2022-09, Severity 3 or 4 is 2.7% of 6,553 in Source1, 33.6% of 2,003 in Source2"
        in findings["label_tracks_feed", "Source"].message
    )
    assert "From 2020-08, Severity 3 goes" in findings["label_scale_change", "Source1"].message
    assert "Source = Source1, 2020-08-01" in findings["consistent_window", "Source"].message
    assert ("blank_identifies_feed", "End_Lat") in findings
    assert ("column_identifies_feed", "Description") in findings


def test_stats19_and_ciss_raise_no_false_alarm(real):
    assert not blocked(real("stats19/*.csv", "accident_index", "accident_severity"))
    injured = "CASE WHEN CAIS::INT < 7 THEN CAIS::INT >= 2 END"
    assert not blocked(real("ciss/crash_*.csv", "CASEID", "CAIS", label=injured))
