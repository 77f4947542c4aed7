from roadproof.extracts.spelling import code_of
from roadproof.records.labels import Class, label_sql
from roadproof.sql import connect
from roadproof.study.schema import Target


def test_a_class_is_found_as_the_reader_keeps_its_outcome():
    outcomes = ["Ｆａｔａｌ", "no\xa0 injury", "٣"]
    label = label_sql(Target(column="x"), [Class(one, [one], False) for one in outcomes])
    query = f"SELECT {label} FROM (SELECT unnest(?) AS x)"
    found = connect().execute(query, [[*map(code_of, outcomes)]]).fetchall()
    assert found == [(one,) for one in outcomes]
