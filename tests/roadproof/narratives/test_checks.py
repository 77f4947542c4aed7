import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadproof.errors import RoadproofError
from roadproof.narratives.check_rules import RULES
from roadproof.narratives.checks import audit_rules, check, confidence_threshold
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS, Configuration
from roadproof.narratives.reading import Reading

TEXT = "IV was hit\nby OV"
CLASSES = DEFAULT_CONFIGURATIONS | {
    "backing": Configuration(movements=["backing"]),
    "cyclist": Configuration(involves="cyclist"),
}


def reading(name, first="north front", second="north rear", sure=0.95, quote="hit", **fields):
    def vehicle(words):
        stated = zip(
            ("direction", "impact", "movement"), [*words.split(), "straight"], strict=False
        )
        return {"name": "V", **{key: {"value": value, "evidence": quote} for key, value in stated}}

    return Reading(
        vehicles=[vehicle(one) for one in (first, second) if one],
        configuration={"value": name, "evidence": quote},
        probabilities=dict.fromkeys(CLASSES, (1 - sure) / (len(CLASSES) - 1)) | {name: sure},
        **fields,
    )


def checked(answer, below=0.5, **options):
    return check(TEXT, answer, CLASSES, below=below, **options)


def fired(result):
    return [one.rule for one in result.outcomes if one.fired]


def test_a_consistent_reading_passes_unchanged():
    answer = reading("rear_end", quote="HIT by")
    result = checked(answer)
    assert (result.reading, result.needs_review, result.reasons) == (answer, False, ())
    assert [one.rule for one in result.outcomes] == [rule.name for rule in RULES]


@pytest.mark.parametrize(
    ("answer", "rule", "reason"),
    [
        (Reading(failure="refusal"), "reader_failed", "refusal"),
        (reading("pile_up"), "reader_failed", "'pile_up'"),
        (reading("rear_end", quote="rammed"), "evidence_in_text", "V's direction"),
        (reading("rear_end", quote=None), "evidence_in_text", "configuration"),
        (reading("single_vehicle"), "vehicle_count", "several"),
        (reading("rear_end", second="north rear parked"), "vehicle_count", "one"),
        (reading("rear_end", second="south rear"), "headings_agree", "opposite"),
        (reading("backing"), "movements_agree", "straight and straight"),
        (reading("rear_end", second="north front"), "impacts_agree", "front and front"),
        (reading("cyclist"), "people_agree", "none"),
        (reading("rear_end", sure=0.4), "low_confidence", "40%"),
    ],
)
def test_each_fault_is_flagged_by_its_own_rule_with_the_reason(answer, rule, reason):
    result = checked(answer)
    assert (fired(result), result.needs_review, result.reading) == ([rule], True, answer)
    assert reason in result.reasons[0]
    assert not checked(answer, disabled=[rule]).needs_review


def test_headings_on_a_bend_contradict_nothing():
    assert not checked(reading("rear_end", second="northeast rear")).needs_review


@pytest.mark.parametrize(
    ("answer", "after"),
    [
        (reading("sideswipe_same", "north front", "north left"), "side_impact"),
        (reading("side_impact", "north right", "north left"), "sideswipe_same"),
        (reading("side_impact", "north left", "south side"), "sideswipe_opposite"),
    ],
)
def test_the_planes_settle_side_impact_against_sideswipe(answer, after):
    result = checked(answer)
    assert (fired(result), result.needs_review) == (["side_or_sideswipe"], False)
    assert result.reading.configuration.value == after
    assert result.reading.probabilities[after] == 0.95
    assert fired(checked(result.reading)) == []


@pytest.mark.parametrize(("sure", "flagged"), [(0.95, False), (0.8, True)])
def test_a_trained_reader_is_never_overruled_and_is_flagged_only_if_unsure(sure, flagged):
    answer = reading("sideswipe_same", "north front", "north left", sure, trained=True)
    result = checked(answer)
    assert (result.reading, result.needs_review) == (answer, flagged)


def test_checks_replay_on_a_stored_answer():
    answer = reading("sideswipe_same", "north front", "north left")
    assert checked(Reading.model_validate_json(answer.model_dump_json())) == checked(answer)


def test_a_misspelt_rule_is_refused():
    with pytest.raises(RoadproofError, match=r"no rule 'evidence'.*evidence_in_text"):
        checked(reading("rear_end"), disabled=["evidence"])


def test_the_threshold_spends_what_the_other_rules_leave_of_the_budget():
    answers = [reading("rear_end", sure=0.5 + n / 100) for n in range(29)] + [reading("backing")]
    assert confidence_threshold(answers, 0.1) == 0.53
    assert confidence_threshold([checked(one, below=1) for one in answers], 0.1) == 0.52
    assert confidence_threshold([checked(one) for one in answers], 0.01) == 0


@given(st.lists(st.sampled_from([0.3, 0.6, 0.61, 0.9, 1.0])), st.floats(0, 1))
def test_the_threshold_never_overspends(confidences, share):
    answers = [reading("rear_end", sure=one) for one in confidences]
    below = confidence_threshold(answers, share)
    assert sum(checked(one, below).needs_review for one in answers) <= share * len(answers) + 1e-6


def test_the_audit_counts_fixes_and_finds_dead_and_harmful_rules():
    changed = checked(reading("sideswipe_same", "north front", "north left"))
    cases = [changed] * 4 + [checked(reading("rear_end", sure=0.4))]
    labels = ["side_impact", "sideswipe_same", "sideswipe_same", None, "head_on"]
    rows, findings = audit_rules(cases, labels)
    by_rule = {row.rule: (row.ran, row.fired, row.fixed, row.spoiled, row.caught) for row in rows}
    assert by_rule["side_or_sideswipe"] == (4, 4, 1, 2, 0)
    assert by_rule["low_confidence"] == (5, 1, 0, 0, 1)
    found = {one.subject: (one.code, one.severity) for one in findings}
    assert found["side_or_sideswipe"] == ("harmful_rule", "warning")
    assert found["movements_agree"] == ("dead_rule", "warning")
    assert found["headings_agree"] == ("dead_rule", "note")
    assert found.keys().isdisjoint(["reader_failed", "evidence_in_text", "low_confidence"])
