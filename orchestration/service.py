"""Assembles a home's Dagster definitions."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

from assets.factory import broken_study_asset, study_assets
from assets.studies import Plan
from orchestration import automation, guard
from orchestration.deployment import uses_workers
from orchestration.settings import Settings
from resources.vault import Vault
from resources.warehouse import warehouse_resource
from roadproof.errors import RoadproofError
from warehouse.home import Home


def definitions(
    home: Home, plans: Mapping[str, Plan | RoadproofError], settings: Settings
) -> dg.Definitions:
    """The assets of these studies, with the jobs, the schedule and the sensors."""
    assets: dict[str, list[dg.AssetsDefinition]] = {}
    for position, (name, plan) in enumerate(plans.items()):
        if isinstance(plan, Plan):
            assets[name] = study_assets(name, plan.steps)
        else:  # the name itself may be what is wrong, or may clash with another study's
            safe = f"broken_{position}_{re.sub(r'[^A-Za-z0-9]', '_', name)}"
            assets[name] = [broken_study_asset(safe, plan)]
    holdout = dg.AssetSelection.tag("stage", "holdout")
    build = dg.define_asset_job(
        "build",
        dg.AssetSelection.all() - holdout,
        description="Brings every study up to date. It never touches a holdout.",
    )
    open_holdout = dg.define_asset_job(
        guard.JOB,
        holdout,
        description="Opens the holdout of the study that `open_holdout` names in the vault's config.",
    )
    every = [asset for group in assets.values() for asset in group]
    holdouts = holdout.resolve(every)
    keys = {name: [a.key for a in group if a.key not in holdouts] for name, group in assets.items()}
    sources = {name: plan for name, plan in plans.items() if isinstance(plan, Plan)}
    return dg.Definitions(
        assets=every,
        jobs=[build, open_holdout],
        schedules=[automation.nightly(build, keys, settings)],
        sensors=[
            guard.holdout_guard(home, holdouts),
            automation.source_changed(home, build, sources, keys, settings),
            automation.review_decided(home, build, sources, keys),
        ],
        **_machinery(home, sources.values()),
    )


def run_definitions(home: Home, plan: Plan, job: Any, *others: Plan) -> dg.Definitions:
    """Only what one run of these studies needs, which is quicker to load."""
    chosen = (plan, *others)
    assets = [asset for one in chosen for asset in study_assets(one.name, one.steps)]
    return dg.Definitions(assets, jobs=[job], **_machinery(home, chosen))


def _machinery(home: Home, plans: Iterable[Plan]) -> dict[str, Any]:
    # A process for each step costs seconds in imports, and the libraries use every core.
    executor = dg.in_process_executor
    if uses_workers():
        from orchestration.cluster.executor import on_workers

        executor = on_workers(home, list(plans))
    return {
        "resources": {"warehouse": warehouse_resource(home), "vault": Vault()},
        "executor": executor,
    }
