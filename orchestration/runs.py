"""One run from the command line, which appears in the UI's history."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from assets.metadata import key_of
from assets.studies import Plan
from orchestration.automation import STUDY_TAG, WHOLE_TAG
from orchestration.deployment import uses_workers
from orchestration.instance import new_run, open_instance, using_history
from orchestration.service import run_definitions
from roadproof.errors import RoadproofError
from warehouse import failures
from warehouse.home import Home
from warehouse.steps import Step

Result = dg.ExecuteInProcessResult | dg.JobExecutionResult
INTERRUPTS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(
    home: Home, plan: Plan, job: str, steps: Sequence[Step], config: Mapping[str, Any]
) -> Result:
    """Run the steps to their end, in this process or on the workers."""
    began = datetime.now(UTC)
    whole = all(step in steps for step in plan.steps if step.stage != "holdout")
    options = {
        "run_config": {**config, **_QUIET},
        "raise_on_error": False,
        "tags": {STUDY_TAG: plan.name} | ({WHOLE_TAG: "true"} if whole else {}),
    }
    with using_history(home):
        result = _execute(home, plan, job, steps, options)
    for event in result.all_events:
        error = event.is_run_failure and event.job_failure_data.error
        if error and error.cls_name not in INTERRUPTS and not result.get_step_failure_events():
            raise RoadproofError(f"{plan.name}: {error.message.strip()} Earlier results are whole.")
    if result.success and whole:
        failures.forget_nightly(home, plan.name, began)
    return result


def _execute(
    home: Home, plan: Plan, job: str, steps: Sequence[Step], options: Mapping[str, Any]
) -> Result:
    keys = [key_of(plan.name, step) for step in steps]
    with open_instance(home) as instance:
        if uses_workers():
            from orchestration.cluster.broker import Broker
            from orchestration.cluster.jobs import portable_job

            Broker.connect()
            return dg.execute_job(portable_job(job, keys, home), instance, **options)
        with new_run(instance) as run_id:
            definitions = run_definitions(home, plan, dg.define_asset_job(job, keys))
            return definitions.resolve_job_def(job).execute_in_process(
                instance=instance, run_id=run_id, **options
            )
