"""Checks around a reader, and an audit of what each check did. Both replay on stored answers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.narratives.check_rules import RULES, Case, Rule, confidence
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading
from roadproof.narratives.suspects import require_a_label_each


@dataclass(frozen=True)
class Outcome:
    """What one rule did with one reading. `before` and `after` are configurations."""

    rule: str
    ran: bool
    fired: bool
    flagged: bool
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Checked:
    """`reasons` explain each flag and fix. `outcomes` has an entry for every rule in force."""

    reading: Reading
    needs_review: bool
    reasons: tuple[str, ...]
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class RuleAudit:
    """Counts of cases. `fixed`, `spoiled` and `caught` (wrong, and flagged) need a label."""

    rule: str
    description: str
    ran: int
    fired: int
    flagged: int
    caught: int
    fixed: int
    spoiled: int


def check(
    text: str,
    reading: Reading,
    configurations: Mapping[str, Configuration],
    *,
    disabled: Collection[str] = (),
    below: float,
) -> Checked:
    """Run `RULES` in order, each on the reading as the last left it."""
    names = [rule.name for rule in RULES]
    if unknown := sorted(set(disabled).difference(names)):
        raise RoadproofError(
            f"There is no rule {unknown[0]!r} to disable. The rules are: {', '.join(names)}."
        )
    reasons, outcomes = [], []
    for rule in RULES:
        declared = not rule.aspect or any(getattr(c, rule.aspect) for c in configurations.values())
        if rule.name in disabled or not declared:
            continue
        before = reading.configuration.value
        verdict = rule.apply(Case(text, reading, configurations, below))
        fired = flagged = False
        if verdict and verdict.reason:
            fired, flagged, reading = True, verdict.flags, verdict.fixed or reading
            if flagged or verdict.fixed:
                reasons.append(verdict.reason)
        outcomes.append(
            Outcome(rule.name, bool(verdict), fired, flagged, before, reading.configuration.value)
        )
    return Checked(reading, any(one.flagged for one in outcomes), tuple(reasons), tuple(outcomes))


def confidence_threshold(cases: Sequence[Checked | Reading], share: float = 0.1) -> float:
    """The highest `below` at which at most `share` of these cases need review.

    Given `Checked` cases, what the other rules flag is paid for first, and the answer is zero if
    that spends it all. Ties are flagged together or not at all.
    """
    if not 0 <= share <= 1:
        raise RoadproofError(f"The share to review is {share}: give one between 0 and 1.")
    free = sorted(
        confidence(case.reading if isinstance(case, Checked) else case)
        for case in cases
        if not isinstance(case, Checked)
        or not any(one.flagged and one.rule != "low_confidence" for one in case.outcomes)
    )
    left = int(share * len(cases) + 1e-9) - (len(cases) - len(free))
    if left < 0 or not free:
        return 0.0
    return free[left] if left < len(free) else 1.0


def audit_rules(
    checked: Sequence[Checked], labels: Sequence[str | None]
) -> tuple[list[RuleAudit], list[Finding]]:
    """A row for each rule in force, and a finding for each dead or harmful one."""
    require_a_label_each(checked, labels)
    seen: dict[str, list[tuple[Outcome, str | None]]] = {}
    for case, label in zip(checked, labels, strict=True):
        for outcome in case.outcomes:
            seen.setdefault(outcome.rule, []).append((outcome, label))
    audits = [(rule, _audit(rule, seen[rule.name])) for rule in RULES if rule.name in seen]
    findings = [_finding(rule, row, len(checked)) for rule, row in audits]
    return [row for _, row in audits], [one for one in findings if one]


def _audit(rule: Rule, cases: list[tuple[Outcome, str | None]]) -> RuleAudit:
    known = [(one, label) for one, label in cases if label is not None]
    return RuleAudit(
        rule.name,
        rule.description,
        ran=sum(one.ran for one, _ in cases),
        fired=sum(one.fired for one, _ in cases),
        flagged=sum(one.flagged for one, _ in cases),
        caught=sum(one.flagged and one.before != label for one, label in known),
        fixed=sum(one.before != label == one.after for one, label in known),
        spoiled=sum(one.before == label != one.after for one, label in known),
    )


def _finding(rule: Rule, row: RuleAudit, cases: int) -> Finding | None:
    if row.spoiled > row.fixed:
        message = f"The rule {rule.name} spoiled {row.spoiled:,} answers and fixed {row.fixed:,}."
        remedy = "Disable it, or bring the configurations' rules into line with the labels."
        return Finding("harmful_rule", "warning", rule.name, message, remedy)
    if not row.ran:
        message = f"The rule {rule.name} ran on none of {cases:,} narratives."
        remedy = "See that the reader fills the fields that it compares, or disable it."
        return Finding("dead_rule", "warning", rule.name, message, remedy)
    if not row.fired and not rule.guard:
        message = f"The rule {rule.name} ran on {row.ran:,} narratives and never fired."
        return Finding(
            "dead_rule", "note", rule.name, message, "Count on it for nothing, or disable it."
        )
    return None
