"""`roadproof build` and `open-holdout`: Dagster runs in this process, kept in the UI's history."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from assets.holdout import HOLDOUT
from assets.studies import Plan, plan, plans
from orchestration.commands import status
from orchestration.commands.progress import showing
from orchestration.commands.terminal import console, plain
from orchestration.runs import INTERRUPTS, execute
from roadproof.errors import RoadproofError
from warehouse import rounds
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.steps import STAGES, Stage, Step
from warehouse.store import Store


def build(home: Home, names: Sequence[str], until: Stage = "exports") -> None:
    """Build these studies, or all. One that fails stops no other."""
    chosen = {name: plan(home, name) for name in names} or plans(home)
    if not chosen:
        raise RoadproofError(
            f"{home.studies} holds no study. Start one with `roadproof new`, or try `roadproof demo`."
        )
    stages = STAGES[: STAGES.index(until) + 1]
    errors = []
    for one in chosen.values():
        if isinstance(one, RoadproofError):
            errors.append(str(one))
            continue
        steps = _with_publishing(home, one, [s for s in one.steps if s.stage in stages])
        errors += _run(home, one, "build", steps, {})
        status.show(status.of(home, one), failures=False)
    if errors:
        raise RoadproofError("\n".join(errors))


def open_holdout(home: Home, name: str, flag: Mapping[str, Any]) -> None:
    """Open or release the holdout, for the models that were last built."""
    one = plan(home, name)
    if all(step.name != HOLDOUT for step in one.steps):
        raise RoadproofError(f"{name} has the split strategy `none`, so it has no holdout to open.")
    holdout = one.step(HOLDOUT)
    if stale := Store(home, name).outdated_parent(holdout):
        raise RoadproofError(
            f"{name} has changed since it was last built, or was never built: {stale.name} is not up "
            f"to date. Run `roadproof build {name}` and look at its results before you open it."
        )
    steps = _with_publishing(home, one, [holdout])
    asked = {"open_holdout": name, "round": rounds.current(Ledger(home, name)).number, **flag}
    config = {"resources": {"vault": {"config": asked}}}
    if errors := _run(home, one, "open_holdout", steps, config):
        raise RoadproofError("\n".join(errors))
    status.show(status.of(home, one), findings=False)


def _with_publishing(home: Home, one: Plan, chosen: list[Step]) -> list[Step]:
    """These steps, and each publishing step whose ancestors are among them, or up to date and
    not about to change."""
    store, steps = Store(home, one.name), list(chosen)

    def ready(step: Step) -> bool:
        return step in steps or not (set(step.needs) & set(steps) or store.outdated(step))

    for step in one.steps:
        if step.stage == "publishing" and all(map(ready, step.needs)):
            steps.append(step)
    return steps


def _run(home: Home, one: Plan, job: str, steps: list[Step], config: dict[str, Any]) -> list[str]:
    """Run the steps, and return the message of each failure."""
    began = time.monotonic()
    with showing() as progress:
        result = execute(home, one, job, steps, config)
    took = f"{one.name}: {progress.tally()}, in {time.monotonic() - began:.1f} s"
    console(stderr=True).print(plain(took, "dim"))
    errors = [_cause(one.name, event) for event in result.get_step_failure_events()]
    if not result.success and not errors:
        raise KeyboardInterrupt
    return list(dict.fromkeys(errors))


def _cause(study: str, event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data:
        return f"{study}: {failure.user_failure_data.description}"
    error = failure.error and (failure.error.cause or failure.error)
    if error and error.cls_name in INTERRUPTS:
        raise KeyboardInterrupt
    return (
        f"{study}: {event.step_key} failed: {error.message.strip() if error else 'no cause given'}. "
        "Earlier results are whole. `roadproof serve` shows the run with its traceback."
    )
