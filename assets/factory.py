"""Steps as Dagster assets. Every asset passes through here, and through the warehouse or vault."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import dagster as dg

from assets.holdout import HOLDOUT
from assets.metadata import check_result, check_results, key_of, links, metadata
from resources.vault import how_to_open
from roadproof.errors import RoadproofError
from warehouse import failures
from warehouse.home import Home
from warehouse.steps import STAGES, Blocked, Step
from warehouse.store import Built, Store

Event = dg.MaterializeResult[None] | dg.AssetCheckResult | dg.AssetObservation

# Records carry `study`, `step` and `state`: working, built, reused, skipped or failed.
PROGRESS = logging.getLogger("roadproof.progress")
PROGRESS.addHandler(logging.NullHandler())
PROGRESS.propagate = False

BLOCKED_BY = "blocked_by"
"""The metadata key of a failure after which the study is published all the same."""


def group_of(study: str) -> str:
    """The study's asset group. Dagster allows no hyphen in one."""
    return study.replace("-", "_")


def only_holdouts(keys: Collection[dg.AssetKey]) -> list[str]:
    """The studies whose holdouts these are, or none if any other asset is among them."""
    return [key.path[0] for key in keys] if all(key.path[1:] == [HOLDOUT] for key in keys) else []


def study_assets(study: str, steps: Sequence[Step]) -> list[dg.AssetsDefinition]:
    """An asset for each step."""
    return [_asset(study, step, steps) for step in steps]


def broken_study_asset(study: str, error: RoadproofError) -> dg.AssetsDefinition:
    """Stands in for a study whose file is wrong, so that the others still load and build."""

    def fail() -> None:
        raise dg.Failure(str(error), allow_retries=False)

    return dg.asset(
        key=[study, "study_file"],
        group_name=group_of(study),
        description=f"This study cannot be loaded.\n\n```\n{str(error).replace('`', chr(39))}\n```",
        kinds={"yaml"},
    )(fail)


def _asset(study: str, step: Step, steps: Sequence[Step]) -> dg.AssetsDefinition:
    key = key_of(study, step)

    def materialize(context: dg.AssetExecutionContext) -> Iterator[Event]:
        yield from _Running(context, study, steps).materialize(step)

    return dg.asset(
        key=key,
        deps=[key_of(study, parent) for parent in step.parents.values()],
        description=step.description,
        group_name=group_of(study),
        kinds=set(step.kinds),
        metadata=links(study, step),
        tags={"stage": step.stage},
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=f"Fails on the finding `{code}`.")
            for code, name in step.claims.items()
        ],
        output_required=step.stage != "holdout",
        required_resource_keys={"warehouse", "vault"},
        # Earlier stages go first, so what is published last includes all that the run did.
        op_tags={"dagster/priority": str(-STAGES.index(step.stage) * 1000 - steps.index(step))},
    )(materialize)


@dataclass(frozen=True)
class _Running:
    context: dg.AssetExecutionContext
    study: str
    steps: Sequence[Step]

    def materialize(self, step: Step) -> Iterator[Event]:
        key = key_of(self.study, step)
        self._tell(step, "working", "")
        try:
            with failures.recorded(self._home, self.study, step):
                built = self._build(step)
        except RoadproofError as error:
            self._tell(step, "failed", str(error))
            shown = {}
            if isinstance(error, Blocked):
                shown[BLOCKED_BY] = error.finding.code
                yield check_result(step.claims[error.finding.code], [error.finding], stops=True)
            self._end(step, "blocked" if shown else "failed")
            raise dg.Failure(str(error), shown, allow_retries=False) from None
        except Exception:
            self._tell(step, "failed", "")
            self._end(step, "failed")
            raise
        if built is None:
            reason = f"Skipped. {how_to_open(self.study)}"
            self.context.log.warning(reason)
            self._tell(step, "skipped", "sealed")
            yield dg.AssetObservation(key, description=reason, metadata={"skipped": reason})
            self._end(step, "done")
            return
        self._tell(step, "reused" if built.reused else "built", "")
        yield dg.MaterializeResult(
            metadata=metadata(self.study, step, built),
            check_results=check_results(step, built.manifest.findings),
            data_version=dg.DataVersion(built.manifest.content),
        )
        if step.stage == "holdout" and key_of(self.study, self.steps[-1]) not in self._selected:
            self._publish()
        self._end(step, "done")

    @property
    def _home(self) -> Home:
        return self.context.resources.warehouse.home

    @property
    def _selected(self) -> Collection[dg.AssetKey]:
        return set(self.context.job_def.asset_layer.executable_asset_keys)

    def _build(self, step: Step) -> Built | None:
        def progress(message: str) -> None:
            self.context.log.info(message)
            self._tell(step, "working", message)

        vault, home = self.context.resources.vault, self._home
        if step.stage == "holdout":
            alone = only_holdouts(self._selected)
            return vault.open(self.context, home, self.study, step, progress, alone)
        if step.access == "open":
            return self.context.resources.warehouse.build(self.study, step, progress)
        return vault.build(home, self.study, step, progress)

    def _end(self, step: Step, outcome: str) -> None:
        """Dagster runs nothing below a blocked step, so the last step that it does run publishes.

        A worker sees one step of the run, and there the executor has the last word.
        """
        ended = self.context.resources.warehouse.ended.setdefault(self.study, {})
        ended[step] = outcome
        if "blocked" not in ended.values():
            return
        stopped = {one for one, how in ended.items() if how != "done"}
        selected, rerun = self._selected, self.context.run.step_keys_to_execute
        for one in self.steps:
            key = key_of(self.study, one)
            if one in ended or key not in selected:
                continue
            if stopped.intersection(one.parents.values()):
                stopped.add(one)
            elif not rerun or key.to_python_identifier() in rerun:
                return
        self._publish()

    def _publish(self) -> None:
        """Run the publishing steps here, since this run will not reach them."""
        store = Store(self._home, self.study)
        for step in self.steps:
            ready = step.stage == "publishing" and not store.outdated_parent(step)
            if ready and (built := self._build(step)):
                shown = metadata(self.study, step, built)
                self.context.log_event(
                    dg.AssetMaterialization(key_of(self.study, step), metadata=shown)
                )

    def _tell(self, step: Step, state: str, message: str) -> None:
        PROGRESS.warning(message, extra={"study": self.study, "step": step.name, "state": state})
