"""The only path to sealed rows, and the rule for who may open them."""

import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date
from functools import partial

import dagster as dg
import duckdb
from pydantic import Field

from roadproof.errors import RoadproofError
from warehouse import openings, rounds
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.openings import Refused, Request, record_refusal
from warehouse.steps import Step
from warehouse.store import Built, Store

# Runs that carry one of these got their config from somewhere other than a person at a keyboard.
_AUTOMATIC = {
    "dagster/schedule_name": "a schedule",
    "dagster/sensor_name": "a sensor",
    "dagster/backfill": "a backfill",
    "dagster/auto_materialize": "an automation condition",
    "dagster/from_automation_condition": "an automation condition",
    "dagster/retry_number": "an automatic retry",
    "dagster/parent_run_id": "a re-execution",
}


def how_to_open(study: str) -> str:
    """Why the holdout is shut, and how a person opens it."""
    return (
        f"The holdout of {study} is sealed against runs without the flag. When tuning is finished, "
        f"launch a run with `resources: {{vault: {{config: {{open_holdout: {study}}}}}}}`, or run "
        f"`roadproof open-holdout {study} --i-have-finished-tuning`."
    )


class Vault(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Holds the raw tables and the sealed rows."""

    open_holdout: str | None = Field(
        default=None, description="The name of the study whose holdout this run may open."
    )
    round: int = Field(default=1, description="The round that the study is in.")
    release: bool = Field(
        default=False, description="Unseal the opened holdout's rows. This ends tuning."
    )
    opening: int | None = Field(
        default=None, description="The number of this opening, if it is not the first."
    )
    reason: str | None = Field(
        default=None, description="Why the holdout is opened again, or a model is promoted."
    )
    new_round: int | None = Field(
        default=None, description="Start the round of this number, in place of opening."
    )
    holdout_from: str | None = Field(
        default=None, description="The first day that the new round seals, as YYYY-MM-DD."
    )
    holdout_until: str | None = Field(default=None, description="Its last day. Default: none.")
    promote: str | None = Field(
        default=None, description="Promote this experiment's scored model, in place of opening."
    )

    def build(self, home: Home, study: str, step: Step, progress: Callable[[str], None]) -> Built:
        """Run a step that reads sealed rows. An unforeseen error loses its text, which may quote one."""
        try:
            return Store(home, study, custody=True).build(step, progress)
        except (RoadproofError, OSError, duckdb.IOException, duckdb.OutOfMemoryException):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-4:]
            place = " > ".join(f"{frame.name}:{frame.lineno}" for frame in frames)
            cause = f"{type(error).__name__} at {place}"
        raise RoadproofError(
            f"{step.name} failed with {cause}. The error's text is withheld, as it may quote a "
            "sealed row. This is a fault in Roadproof: please report it."
        )

    def open(
        self,
        context: dg.AssetExecutionContext,
        home: Home,
        study: str,
        step: Step,
        progress: Callable[[str], None],
        only_holdouts_of: Collection[str],
    ) -> Built | None:
        """Run the holdout step if a person's flag names the study. None means that it is skipped.

        `only_holdouts_of` lists the run's studies, if it asks for nothing but their holdouts.
        """
        run, ledger = context.run, Ledger(home, study)
        try:
            if self.open_holdout != study:
                if only_holdouts_of and self.open_holdout not in only_holdouts_of:
                    raise Refused(how_to_open(study))
                return None
            if origin := _automatic_origin(context):
                raise Refused(
                    f"The flag for {study} came from {origin}, not from a person, so the holdout "
                    "stays shut. Launch a new run to open it."
                )
            request = self._request(run.run_id)
            if not self.new_round and self.round != (number := rounds.current(ledger).number):
                raise Refused(
                    f"{study} is in round {number}, and this run's config is for round {self.round}. "
                    f"The Launchpad remembers old config, so if it is meant, add `round: {number}` "
                    "beside the flag."
                )
            _require_built_files(ledger, step, request)
            asked = replace(step, run=partial(step.run, request=request))
            return self.build(home, study, asked, progress)
        except Refused as refusal:
            context.instance.add_run_tags(run.run_id, {"dagster/max_retries": "0"})
            record_refusal(ledger, run.run_id, "vault", str(refusal))
            raise

    def _request(self, run_id: str) -> Request:
        """A slip in the config must never open a holdout in place of what was meant."""
        acts = [self.release, self.new_round is not None, self.promote is not None]
        if sum(acts) > 1 or sum(acts) != sum(
            map(bool, (self.release, self.new_round, self.promote))
        ):
            raise Refused("Give at most one of `release`, `new_round` and `promote`, with a value.")
        days = (self.holdout_from, self.holdout_until)
        if any(days) and not self.new_round:
            raise Refused("`holdout_from` and `holdout_until` go with `new_round`.")
        try:
            first, last = (date.fromisoformat(day) if day else None for day in days)
        except ValueError:
            raise Refused("Write `holdout_from` and `holdout_until` as 'YYYY-MM-DD'.") from None
        asked = self.opening, self.reason, self.release, self.new_round, first, last, self.promote
        return Request(run_id, *asked)


def _require_built_files(ledger: Ledger, step: Step, request: Request) -> None:
    """An opening would be spent on a model that the next build replaces.

    One that has begun may be finished, shown again or released whatever has arrived since.
    """
    opens = not (request.release or request.new_round or request.promote)
    begun = [one.number for one in openings.openings(ledger)]
    if opens and not (begun and request.opening in (None, *begun)):
        readers = (one for one in step.needs if one.access == "sealed" and not one.parents)
        if Store(ledger.home, ledger.study).has_news(readers):
            raise RoadproofError(
                f"The files of {ledger.study} are not the ones that it was last built from. Run `roadproof "
                f"build {ledger.study}` and look at its results before you open it."
            )


def _automatic_origin(context: dg.AssetExecutionContext) -> str | None:
    run = context.run
    if context.retry_number:
        return "a retry"
    tagged = next((origin for tag, origin in _AUTOMATIC.items() if tag in run.tags), None)
    return tagged or ("a re-execution" if run.parent_run_id else None)
