"""The `holdout_guard` sensor. It can lose the race with the launcher, so the vault checks too."""

from collections.abc import Collection

import dagster as dg

from assets.factory import only_holdouts
from resources.vault import how_to_open
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.openings import record_refusal

JOB = "open_holdout"


def holdout_guard(home: Home, holdouts: Collection[dg.AssetKey]) -> dg.SensorDefinition:
    """Cancels queued runs that ask only for holdouts and lack the flag."""

    @dg.sensor(
        name="holdout_guard",
        minimum_interval_seconds=3,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Cancels queued runs that ask only for a holdout without the flag, and enters "
        "each refusal in the study's ledger.",
    )
    def guard(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        instance, cancelled = context.instance, 0
        for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED])):
            asked = run.asset_selection or (holdouts if run.job_name == JOB else [])
            studies = only_holdouts(asked)
            if studies and _flag(run) not in studies:
                instance.report_engine_event(how_to_open(studies[0]), run)
                if instance.run_coordinator.cancel_run(run.run_id):
                    cancelled += 1
                    for study in studies:
                        ledger = Ledger(home, study)
                        record_refusal(ledger, run.run_id, "holdout_guard", how_to_open(study))
        return dg.SkipReason(
            f"Cancelled {cancelled} runs that asked for a holdout without the flag."
        )

    return guard


def _flag(run: dg.DagsterRun) -> object:
    found: object = run.run_config
    for key in ("resources", "vault", "config", "open_holdout"):
        found = found.get(key) if isinstance(found, dict) else None
    return found
