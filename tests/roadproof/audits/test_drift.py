import numpy as np

from roadproof.audits.drift import audit_drift


def test_shifts_are_found_and_seasons_are_not(audited, found, rng, days):
    when = days(20_000, last="2021-07-01")
    late = when >= np.datetime64("2020-07-01")
    month = when.astype("datetime64[M]").astype(int) % 12
    fields = {
        "when": when,
        "year": when.astype("datetime64[Y]").astype(str),
        "heat": rng.normal(size=20_000) - 3 * np.cos(month / 2),
        "speed": rng.normal(size=20_000) + late,
        "cause": np.where(rng.random(20_000) < 0.1, np.where(late, "new", "old"), "other"),
    }
    audit = audit_drift(audited(rng.random(20_000) < 0.1 + 0.1 * late, fields, date="when"))
    assert set(found(audit)) == {
        ("feature_drift", "speed"),
        ("code_change", "cause"),
        ("label_drift", "label"),
    }
    assert {one.severity for one in audit.findings} == {"warning"}


def test_within_one_year_a_shift_is_a_note_since_it_may_be_the_season(audited, rng, days):
    when = days(3000, last="2020-01-01")
    fields = {"when": when, "snow": (when < np.datetime64("2019-07-01")) ^ (rng.random(3000) < 0.2)}
    audit = audit_drift(audited(rng.random(3000) < 0.2, fields, date="when"))
    assert [(one.code, one.severity) for one in audit.findings] == [("feature_drift", "note")]


def test_past_the_three_widest_the_shifts_share_one_finding(audited, rng, days):
    when = days(6000, last="2021-01-01")
    late = when >= np.datetime64("2020")
    fields = {f"by {step}": rng.normal(size=6000) + step * late for step in (1, 4, 1.5, 3, 2)}
    audit = audit_drift(audited(rng.random(6000) < 0.2, fields | {"when": when}, date="when"))
    assert [one.subject for one in audit.findings] == ["by 4", "by 3", "by 2", "by 1.5, by 1"]
    assert len(audit.tables["drift"]) == len(fields) + 1
