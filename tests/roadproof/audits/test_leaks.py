import numpy as np
import pytest
from scipy.stats import binom

from roadproof.audits import rows
from roadproof.audits.leaks import audit_leaks
from roadproof.study.columns import Column


def blocked(audit):
    return {one.subject for one in audit.findings if one.severity == "blocking"}


def test_a_value_without_the_commonest_class_blocks_in_the_codebooks_words(audited, found):
    hurt = np.arange(1000) < 200
    victim = np.where(np.arange(1000) < 40, "O", "N")
    codebook = Column(type="category", codes={"O": "pedestrian victim", "N": "none"})
    audit = audit_leaks(audited(hurt, {"victim": victim}, declared={"victim": codebook}))

    assert found(audit)["value_leak", "victim"].message == (
        "Of the 40 records where victim is O (pedestrian victim), 0 are 'no', against 32 expected."
    )
    (leak,) = audit.tables["value_leaks"].to_pylist()
    assert leak["p_value"] == pytest.approx(2 * binom.cdf(0, 40, 0.8), rel=1e-9, abs=0)


@pytest.mark.parametrize(("unhurt", "severities"), [(5, ["blocking"]), (18, ["warning"]), (30, [])])
def test_a_value_blocks_only_when_clearly_under_a_twentieth(audited, unhurt, severities):
    place = np.arange(10_000)
    hurt = (place >= unhurt) & (place < unhurt + 2000)
    audit = audit_leaks(audited(hurt, {"kind": np.where(place < 500, "cyclist", "car")}))
    assert [one.severity for one in audit.findings] == severities


def test_a_leak_that_the_study_declares_known_later_is_only_a_note(audited):
    hurt = np.arange(1000) < 200
    later = {"victims": Column(type="integer", known="later")}
    audit = audit_leaks(audited(hurt, {"victims": hurt.astype(int)}, declared=later))
    assert {(one.code, one.severity) for one in audit.findings} == {
        ("value_leak", "note"),
        ("column_leak", "note"),
    }


def test_a_common_value_that_never_meets_a_common_class_blocks(audited, rng):
    classes = ("unhurt", "hurt", "killed")
    label = rng.choice(classes, 10_000, p=[0.2, 0.73, 0.07])
    fields = {
        "badly_hurt": (label != "unhurt") & (rng.random(10_000) < 0.25),
        "pedestrian": (label != "unhurt") & (rng.random(10_000) < 0.05),
        "car_park": (label != "killed") & (rng.random(10_000) < 0.4),
    }
    audit = audit_leaks(audited(label, fields, classes=classes, focus="killed"))
    assert {one.subject: one.severity for one in audit.findings} == {
        "badly_hurt": "blocking",
        "pedestrian": "warning",
        "car_park": "warning",
    }


def test_a_town_without_the_rare_class_only_warns(audited, found, rng):
    town = rng.choice(list("abcd"), 4000)
    audit = audit_leaks(audited((rng.random(4000) < 0.05) & (town != "a"), {"town": town}))
    assert list(found(audit)) == [("value_excludes_class", "town")]


def test_one_street_among_thousands_that_is_all_one_class_only_warns(audited, found, rng):
    street = np.char.add("s", rng.integers(1000, size=8000).astype(str))
    street[:8] = "closed"
    audit = audit_leaks(audited((rng.random(8000) < 0.03) | (street == "closed"), {"st": street}))
    assert list(found(audit)) == [("value_excludes_class", "st")]


def test_with_no_majority_class_a_value_must_rule_out_half_of_the_records(audited, rng):
    classes = ("slight damage", "damage", "injury")
    label = rng.choice(classes, 4000, p=[0.38, 0.42, 0.2])
    some = rng.random(4000) < 0.2
    fields = {"no_vehicle_hit": some & (label != "damage"), "victim": some & (label == "injury")}
    assert blocked(audit_leaks(audited(label, fields, classes=classes, focus="injury"))) == {
        "victim"
    }


def test_leaks_are_found_whatever_form_an_undeclared_column_takes(audited, rng, days):
    fatal = rng.random(6000) < 0.05
    cost = rng.random(6000) * 1000 + 1000 * fatal
    code = rng.integers(150, size=6000) * 2 + fatal
    fields = {
        "cost": [f"{one:.2f}".replace(".", ",") for one in cost],
        "code": code.astype(str),
        "died_on": np.where(fatal, days(6000).astype(str), None),
        "case": [f"case {at}" if dead and at % 3 == 0 else None for at, dead in enumerate(fatal)],
        "noise": rng.random(6000).astype(str),
    }
    assert blocked(audit_leaks(audited(fatal, fields))) == set(fields) - {"noise"}


def test_text_that_describes_the_outcome_blocks_and_other_text_does_not(audited, found, rng):
    major = rng.random(3000) < 0.05
    roads = rng.integers(2000, size=3000)
    says = np.where(rng.random(3000) < np.where(major, 0.9, 0.02), "closed", "slow")
    fields = {
        "story": [f"Road {road} is {word} today" for road, word in zip(roads, says, strict=True)],
        "address": [f"Road {road} near the bridge" for road in roads],
    }
    findings = found(audit_leaks(audited(major, fields)))
    assert list(findings) == [("text_leak", "story")]
    assert "words: closed" in findings["text_leak", "story"].message


def test_a_strong_column_warns_before_it_blocks(audited, found, rng):
    hurt = rng.random(5000) < 0.3
    audit = audit_leaks(audited(hurt, {"flag": hurt ^ (rng.random(5000) < 0.08)}))
    assert list(found(audit)) == [("strong_column", "flag")]


def test_the_target_and_rows_outside_development_are_not_examined(audited, rng):
    hurt = rng.random(4000) < 0.2
    part = np.repeat(["earlier", "validation", "excluded", "later"], 1000)
    fields = {"grade": hurt, "elsewhere": hurt & (np.arange(4000) >= 2000)}
    assert not audit_leaks(audited(hurt, fields, part=part, target_columns=("grade",))).findings


def test_a_file_loaded_many_times_is_no_more_evidence(audited):
    hurt, town = np.arange(100) < 30, np.where(np.arange(100) < 2, "small", "large")
    copies = np.tile(hurt, 10), {"town": np.tile(town, 10)}
    assert blocked(audit_leaks(audited(*copies))) == {"town"}
    assert not audit_leaks(audited(*copies, ids=np.arange(1000) % 100)).findings


def test_counts_stay_exact_when_scores_come_from_a_sample(audited, found, rng, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_SIZE", 1000)
    hurt = rng.random(5000) < 0.2
    findings = found(audit_leaks(audited(hurt, {"victims": hurt.astype(int)})))
    assert f"Of the {hurt.sum():,} records" in findings["value_leak", "victims"].message
    assert "a seeded sample" in findings["column_leak", "victims"].message
