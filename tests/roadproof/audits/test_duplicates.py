from roadproof.audits.duplicates import audit_duplicates
from roadproof.audits.rows import records


def test_copies_revisions_and_conflicts_are_told_apart(audited, found):
    ids = [1, 1, 2, 2, 3, 3, 4, 5, 5]
    label = ["no", "no", "no", "no", "no", "yes", "no", None, "yes"]
    audit = audit_duplicates(audited(label, {"road": list("aabcddeff")}, ids=ids))

    findings = found(audit)
    assert findings["repeated_ids", "record_id"].message.startswith(
        "Ids that appear more than once: 4, of which 1 are exact copies. They add 4 rows, 44.4%"
    )
    assert findings["conflicting_labels", "record_id"].message == (
        "Ids whose rows disagree on the label: 1. For example, R3 is at made.csv line 6 and "
        "made.csv line 7, as 'no' and 'yes'."
    )
    assert audit.tables["repeated_ids"]["record_id"].to_pylist() == ["R3", "R2", "R5", "R1"]


def test_exact_copies_are_only_a_note(audited):
    audit = audit_duplicates(audited(["no", "no"], {"road": ["a", "a"]}, ids=[1, 1]))
    assert [(one.code, one.severity) for one in audit.findings] == [("repeated_ids", "note")]


def test_audits_drop_exact_copies_and_keep_rows_that_differ_as_training_does(audited):
    subject = audited(["no", "no", "no", "yes"], {"road": list("aabb")}, ids=[1, 1, 2, 2])
    with records(subject, development=True) as rows:
        assert rows.count == 3
