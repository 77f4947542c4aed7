import numpy as np

from roadproof.audits.missingness import audit_missingness
from roadproof.study.columns import Column

PLACE = np.arange(2000)
HURT = PLACE < 400
FIELDS = {
    "speed": np.where(PLACE >= 1000, None, "50"),
    "light": np.where(PLACE >= 1500, None, "day"),
    "zone": np.where(PLACE % 10 == 0, None, "town"),
}


def test_only_blanks_that_go_with_the_label_are_reported(audited, found):
    audit = audit_missingness(audited(HURT, FIELDS), {})
    findings = found(audit)
    assert set(findings) == {("blank_tracks_label", "speed"), ("blank_tracks_label", "light")}
    assert findings["blank_tracks_label", "speed"].message == (
        "'yes' is 0.0% of the 1,000 records where speed is blank, "
        "and 40.0% of the 1,000 where it is not."
    )
    zone = [one for one in audit.tables["blank_shares"].to_pylist() if one["column"] == "zone"]
    assert [(one["share_when_blank"], one["share_when_filled"]) for one in zone] == [
        (0.8, 0.8),
        (0.2, 0.2),
    ]


def test_a_cap_is_reported_when_it_removes_classes_unevenly(audited, found):
    caps = {
        "uneven": (["speed", "light"], 1, None),
        "even": (["zone"], 0, None),
        "open": (["speed"], None, None),
    }
    audit = audit_missingness(audited(HURT, FIELDS), caps)
    capped = {name: one for (code, name), one in found(audit).items() if code == "uneven_blank_cap"}
    assert list(capped) == ["uneven"]
    assert "removes 31.2% of 'no' (500), 0.0% of 'yes' (0)" in capped["uneven"].message
    losses = audit.tables["cap_losses"].to_pylist()
    assert [one["removed"] for one in losses if one["chosen"]] == [500, 0, 160, 40]


def test_a_cap_is_judged_on_the_records_that_pass_the_experiments_filter(audited, found):
    caps = {"filled": (["speed", "light"], 1, "speed IS NOT NULL -- a remark")}
    audit = audit_missingness(audited(HURT, FIELDS), caps)
    assert ("uneven_blank_cap", "filled") not in found(audit)
    losses = [one for one in audit.tables["cap_losses"].to_pylist() if one["chosen"]]
    assert sum(one["records"] for one in losses) == sum(one is not None for one in FIELDS["speed"])


def test_codes_that_the_codebook_lacks_are_listed(audited, found):
    surface = np.array(["11", "12", "98", None])[PLACE % 4]
    codebook = Column(type="category", codes={"11": "dry", "12": "wet"})
    fields = {"surface": surface, "no_codebook": surface}
    audit = audit_missingness(audited(HURT, fields, declared={"surface": codebook}), {})
    assert list(found(audit)) == [("undocumented_code", "surface")]
    assert audit.tables["undocumented_codes"].to_pylist() == [
        {"column": "surface", "code": "98", "records": 500}
    ]
