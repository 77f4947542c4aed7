"""The rule that chooses among an experiment's families, written down before they are searched."""

from dataclasses import asdict, dataclass
from functools import partial

from roadproof.findings import Finding
from roadproof.tables import table_of
from warehouse import rounds
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work

_EVENT = "selection_rule"


@dataclass(frozen=True)
class SelectionRule:
    """An experiment's primary metric and preferred family."""

    metric: str | None
    prefer: str | None


def entered_rules(ledger: Ledger, experiment: str) -> list[SelectionRule]:
    """The experiment's rules in this round, first to last."""
    facts = (entry.facts for entry in rounds.current(ledger).entries(_EVENT))
    return [SelectionRule(**one["rule"]) for one in facts if one["experiment"] == experiment]


def enter_rule(ledger: Ledger, experiment: str, rule: SelectionRule) -> None:
    """Write it down, unless it is the one in force."""
    with ledger.locked():
        if entered_rules(ledger, experiment)[-1:] != [rule]:
            ledger.append(_EVENT, {"experiment": experiment, "rule": asdict(rule)})


def selection_rule_step(name: str, clearance: Step) -> Step:
    """A rule may be changed, but it is then no longer called the rule that was set in advance.

    `clearance` enters it, so one that is changed while a leak blocks every search still is.
    """
    return Step(
        f"{name}/selection_rule",
        "model",
        "The primary metric and the preferred family, entered in the ledger before any search.",
        partial(_selection_rule, experiment=name, rule=clearance.run.keywords["rule"]),
        {"clearance": clearance},
        watches=clearance.watches,
        claims={"selection_rule_changed": "the_rule_preceded_the_scores"},
    )


def _selection_rule(work: Work, experiment: str, rule: SelectionRule) -> None:
    entered = entered_rules(work.ledger, experiment)
    first, now = asdict(entered[0] if entered else rule), asdict(rule)
    changes = [
        f"`{key}` from {was or 'unset'} to {now[key] or 'unset'}"
        for key, was in first.items()
        if was != now[key]
    ]
    rules = table_of(SelectionRule, [rule])
    work.write("selection_rule", rules, experiment=experiment, set_in_advance=not changes)
    changed = Finding(
        "selection_rule_changed",
        "warning",
        "model",
        f"The rule that chooses the model has changed since it was first written down: "
        f"{' and '.join(changes)}. Scores may have guided the change.",
        "Say so when you report the model, and quote the holdout's figure. Or put the rule back.",
    )
    work.report([changed] if changes else [], experiment=experiment)
