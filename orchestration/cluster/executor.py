"""Dagster's Celery executor, with a loop that knows about studies.

The tasks and the workers are dagster-celery's. Its own loop polls once a second, waits for ever on a
worker that has died, and has no way to hold publishing back until the holdout step has run.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from celery import states
from dagster._core.events import EngineEventData
from dagster._core.execution.plan.objects import StepFailureData, UserFailureData
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.in_process import InProcessExecutor
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import deserialize_value, pack_value
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from assets.factory import BLOCKED_BY, PROGRESS
from assets.metadata import key_of
from assets.studies import Plan
from orchestration.cluster.broker import Broker, celery_options
from orchestration.cluster.jobs import portable_job
from orchestration.cluster.staff import WORKER
from resources.warehouse import attend
from roadproof.errors import RoadproofError
from warehouse import failures, presence
from warehouse.home import Home
from warehouse.steps import STAGES, Step
from warehouse.store import Store

PATIENCE_SECONDS = 60
"""How long a step waits while there is no worker at all."""


def on_workers(home: Home, plans: Sequence[Plan]) -> dg.ExecutorDefinition:
    """It has no run config, so a run can neither show Redis's address nor name another."""
    return dg.ExecutorDefinition(
        "celery",
        executor_creation_fn=lambda _: _Celery(home, plans),
        description="Runs the steps on the Celery workers.",
    )


@dataclass(frozen=True)
class _Work:
    """A step of a study, as this run knows it."""

    key: str
    study: str
    step: Step
    order: tuple[int, int]

    @property
    def is_late(self) -> bool:
        """Whether it must see all that the run did before it, whatever its parents are."""
        return self.order[0] >= STAGES.index("holdout")


class _Celery(dg.Executor):
    def __init__(self, home: Home, plans: Sequence[Plan]) -> None:
        self._home, self._plans = home, plans

    @property
    def retries(self) -> RetryMode:
        return RetryMode.DISABLED

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        attend(self._home, plan_context.instance, plan_context.dagster_run)
        works = {
            key: _Work(key, plan.name, step, (STAGES.index(step.stage), position))
            for plan in self._plans
            for position, step in enumerate(plan.steps)
            if (key := key_of(plan.name, step).to_python_identifier())
            in execution_plan.step_keys_to_execute
        }
        if all(_is_current(self._home, work) for work in works.values()):
            return InProcessExecutor(self.retries).execute(plan_context, execution_plan)
        return _Run(self._home, plan_context, works).events(execution_plan)


def _is_current(home: Home, work: _Work) -> bool:
    """Whether the step would do no work. It only saves time: the step decides again as it runs."""
    try:
        return Store(home, work.study).is_current(work.step)
    except (RoadproofError, OSError):  # the step itself will report it
        return False


@dataclass
class _Run:
    home: Home
    context: Any
    works: Mapping[str, _Work]
    waiting: list[_Work] = field(default_factory=list)
    sent: dict[str, Any] = field(default_factory=dict)
    """Celery's result of each step that is queued or running."""

    def __post_init__(self) -> None:
        self._broker = Broker.connect()
        self._app = make_app(celery_options())
        self._task = create_task(self._app, shared=False)
        keys = self.context.job.get_definition().asset_layer.executable_asset_keys
        selected = [key for key in keys if key.path[0] in {w.study for w in self.works.values()}]
        self._job = portable_job("steps", selected)
        self._staffed = time.monotonic()
        self._broker.claim(self.context.run_id, "run")

    def events(self, plan: Any) -> Iterator[dg.DagsterEvent]:
        """Send each step when its turn comes, and pass on what its worker reports."""
        blocked, reached = set(), set()
        try:
            with plan.start(retry_mode=RetryMode.DISABLED) as active:
                while not active.is_complete:
                    for step in active.get_steps_to_execute():
                        reached.add(step.key)
                        if step.key in self.works:
                            self.waiting.append(self.works[step.key])
                        else:  # it stands in for a study that cannot be loaded
                            yield (event := self._failure(step.key, _why_not_loaded(self, step)))
                            active.handle_event(event)
                    for key, events in self._advance(active):
                        for event in events:
                            yield event
                            active.handle_event(event)
                            if _is_blocked(event):
                                blocked.add(self.works[key].study)
                        active.verify_complete(self.context, key)
                    yield from active.plan_events_iterator(self.context)
                # Dagster runs nothing below a blocked step, yet what was found is published.
                for work in sorted(self.works.values(), key=lambda work: work.order):
                    missed = work.study in blocked and work.key not in reached
                    if missed and self._can_publish(work):
                        self.waiting.append(work)
                        while self.waiting or self.sent:
                            yield from (e for _, events in self._advance(active) for e in events)
        finally:
            self._withdraw()

    def _can_publish(self, work: _Work) -> bool:
        store = Store(self.home, work.study)
        return work.step.stage == "publishing" and not store.outdated_parent(work.step)

    def _advance(self, active: Any) -> Iterator[tuple[str, list[dg.DagsterEvent]]]:
        """Send what can be sent, wait a moment for news, and give the steps that have ended."""
        if active.check_for_interrupts():
            raise dg.DagsterExecutionInterruptedError
        for work in sorted(self.waiting, key=lambda work: work.order):
            busy = any(self.works[key].study == work.study for key in self.sent)
            if not (work.is_late and busy):
                self.waiting.remove(work)
                self._send(work, active.get_known_state())
        if not self.sent:
            return
        self._relay(1)
        if not self._broker.claimant(self.context.run_id):
            raise RoadproofError("Redis has lost this run's steps. Build again.")
        if time.monotonic() - self._staffed > PATIENCE_SECONDS / 6 and self._is_staffed():
            self._staffed = time.monotonic()
        for key in list(self.sent):
            if (events := self._outcome(key)) is not None:
                self.sent.pop(key).forget()
                self._relay(0.001)
                yield key, events

    def _is_staffed(self) -> bool:
        """A worker that is alive may yet listen to another Redis, and would never take a step."""
        return bool(presence.alive(self.home, WORKER)) and (
            any(self._broker.claimant(result.id) for result in self.sent.values())
            or bool(self._app.control.ping(timeout=PATIENCE_SECONDS / 12, limit=1))
        )

    def _send(self, work: _Work, known: Any) -> None:
        self.context.instance.report_engine_event(
            "Waiting for a worker.",
            self.context.dagster_run,
            EngineEventData(marker_start="celery_queue_wait"),
            step_key=work.key,
        )
        arguments = ExecuteStepArgs(
            job_origin=self._job.get_python_origin(),
            run_id=self.context.run_id,
            step_keys_to_execute=[work.key],
            instance_ref=self.context.instance.get_ref(),
            retry_mode=RetryMode.DISABLED,
            known_state=known,
        )
        self.sent[work.key] = self._task.delay(
            execute_step_args_packed=pack_value(arguments), executable_dict=self._job.to_dict()
        )

    def _relay(self, seconds: float) -> None:
        for news in self._broker.news(self.context.run_id, seconds):
            PROGRESS.warning(news.pop("message"), extra=news)

    def _outcome(self, key: str) -> list[dg.DagsterEvent] | None:
        """The step's events, or None while it may yet end."""
        result = self.sent[key]
        claimant = self._broker.claimant(result.id)
        # Asked before the result is, since a worker may finish a step and then leave.
        died = claimant and not presence.is_alive(self.home, claimant)
        state = result.state
        if state == states.SUCCESS:
            return [deserialize_value(event, dg.DagsterEvent) for event in result.result]
        if died:
            cause = "Its worker was killed, or ran out of memory."
        elif state in states.READY_STATES:
            cause = f"Its worker could not run it: {result.result}"
        elif time.monotonic() - self._staffed > PATIENCE_SECONDS and self._take_back(result):
            cause = (
                "No worker is running on this home and Redis. Start one with `roadproof worker`."
            )
        else:
            return None
        work = self.works[key]
        message = f"{work.step.name} did not finish. {cause} Earlier results are whole."
        failures.record(self.home, work.study, work.step, message)
        news = {"study": work.study, "step": work.step.name, "state": "failed"}
        PROGRESS.warning(message, extra=news)
        return [self._failure(key, message)]

    def _failure(self, key: str, message: str) -> dg.DagsterEvent:
        step = self.context.for_step(self.context.execution_plan.get_step_by_key(key))
        told = UserFailureData("intentional-failure", message)
        return dg.DagsterEvent.step_failure_event(step, StepFailureData(None, told), message)

    def _take_back(self, result: Any) -> bool:
        """Claim a task that no worker has started, so that none ever does."""
        return self._broker.claim(result.id, presence.announce(self.home))

    def _withdraw(self) -> None:
        for result in self.sent.values():
            if not self._take_back(result):
                result.revoke(terminate=True)
        self._app.close()


def _is_blocked(event: dg.DagsterEvent) -> bool:
    told = event.is_step_failure and event.step_failure_data.user_failure_data
    return bool(told and BLOCKED_BY in told.metadata)


def _why_not_loaded(run: _Run, step: Any) -> str:
    layer = run.context.job.get_definition().asset_layer
    [spec] = layer.get_assets_def_for_node(step.node_handle).specs
    return spec.description
