"""The model in use: who promoted it, and the predictions that it has made since."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from roadproof.evaluation.usage import Usage
from warehouse import membership
from warehouse.ledger import Entry, Ledger
from warehouse.openings import Opening, Refused, Request, every_opening
from warehouse.parquet import to_parquet
from warehouse.steps import Loader

if TYPE_CHECKING:
    from roadproof.evaluation.predictor import Predictor

EVENTS = ("promoted", "retired")
UNLEARNT = "unlearnt.parquet"
"""Attached to an opening: the records that no model had learnt from or been tested on."""
_PREDICTIONS = "predictions.parquet"


def usage_name(experiment: str) -> str:
    """The name under which an opening keeps an experiment's `Usage`."""
    return f"{experiment}.usage.json"


@dataclass(frozen=True)
class Promotion:
    """A model that an opening froze and scored, put to use."""

    ledger: Ledger
    entry: Entry
    opening: Opening

    @property
    def experiment(self) -> str:
        """Whose model it is."""
        return self.entry.facts["experiment"]

    @property
    def name(self) -> str:
        """The model, in words."""
        number = self.opening.contract.round
        return f"the promoted model of {self.experiment} (round {number}, opening {self.opening.number})"

    def facts(self) -> dict[str, Any]:
        """What it is, and who chose it when and why."""
        return {
            "experiment": self.experiment,
            "round": self.opening.contract.round,
            "opening": self.opening.number,
            "at": self.entry.at,
            "by": self.entry.by,
            "reason": self.entry.facts["reason"],
        }

    def usage(self) -> Usage:
        """What it needs of the study."""
        return Usage.model_validate_json(self._frozen(usage_name(self.experiment)))

    def files(self) -> dict[str, bytes]:
        """The model's files, as they were frozen."""
        names = self.opening.contract.models[self.experiment].files
        return {name: self._frozen(f"{self.experiment}/{name}") for name in names}

    def load(self, loaders: Mapping[str, Loader], progress: Callable[[str], None]) -> "Predictor":
        """The model. If its experiment is gone, another's loader does: they differ only in limits."""
        load = loaders.get(self.experiment) or next(iter(loaders.values()))
        return load(self.files(), self.ledger.home, progress)

    def familiar(self, members: str, by_unit: bool) -> str:
        """SQL for the ids among `members` that it learnt from or was tested on, under any id.

        `by_unit` adds those that share a unit with one, which outside a grouped split are twins.
        """
        unlearnt = membership.attached(self.ledger, [self.opening.entry], UNLEARNT)
        then = f"""(FROM {membership.members(self.ledger, self.opening.entry.number)}
            ANTI JOIN {unlearnt} USING (record_id))"""
        keys = ["record_id", "origin, line", *["unit"] * by_unit]
        joins = (f"SELECT record_id FROM {members} SEMI JOIN {then} USING ({key})" for key in keys)
        return f"({' UNION '.join(joins)})"

    def stored(self) -> str | None:
        """SQL for all that it has predicted, under any promotion, if that is anything."""
        ours = [one for one in self.ledger.entries("predicted") if one.facts == self._model]
        return membership.attached(self.ledger, ours, _PREDICTIONS)

    def store(self, predictions: pa.Table) -> None:
        """Keep predictions for good. The caller gives only records that have none."""
        self.ledger.append("predicted", self._model, {_PREDICTIONS: to_parquet(predictions)})

    @property
    def _model(self) -> dict[str, Any]:
        return {key: self.entry.facts[key] for key in ("opened", "experiment")}

    def _frozen(self, name: str) -> bytes:
        return self.ledger.file(self.opening.entry, name).read_bytes()


def promotions(ledger: Ledger) -> list[Promotion]:
    """Every promotion, first to last."""
    entries = ledger.entries("promoted")
    opened = {one.entry.number: one for one in every_opening(ledger)} if entries else {}
    return [Promotion(ledger, entry, opened[entry.facts["opened"]]) for entry in entries]


def in_use(ledger: Ledger) -> Promotion | None:
    """The last promotion, unless it has been retired."""
    last = [entry.event for entry in ledger.entries(*EVENTS)[-1:]]
    return promotions(ledger)[-1] if last == ["promoted"] else None


def promote(
    ledger: Ledger, request: Request, of_round: int | None = None, typed: bool = False
) -> Promotion:
    """Put a scored model to use: by default the last opening's, and its first experiment's.

    An opening's number alone means that of the last round to have one. Twice changes nothing.
    A request that was not `typed` may be remembered config, so it needs a reason of its own.
    """
    reason = _reason(request)
    with ledger.locked():
        scored = [
            (one, name)
            for one in reversed(every_opening(ledger))
            for name in one.contract.models
            if one.scored and f"{name}/predictions" in one.scored.files
        ]
        chosen = [
            (one, name)
            for one, name in scored
            if request.promote in (None, name)
            and request.opening in (None, one.number)
            and of_round in (None, one.contract.round)
        ]
        if not chosen:
            listed = "; ".join(
                f"{name} in round {one.contract.round}, opening {one.number}"
                for one, name in scored
            )
            remedy = f"These have been: {listed}." if scored else "Open the holdout first."
            raise Refused(
                f"{ledger.study} has no such model that has been scored on a holdout. {remedy}"
            )
        opening, name = chosen[0]
        now = in_use(ledger)
        if not now or (now.opening, now.experiment) != (opening, name):
            if not typed and any(e.facts["reason"] == reason for e in ledger.entries("promoted")):
                raise Refused(
                    "That `reason` was given for an earlier promotion, and the Launchpad remembers "
                    f"old config. To change the model that {ledger.study} uses, give a new one."
                )
            facts = {"opened": opening.entry.number, "experiment": name}
            ledger.append("promoted", facts | {"reason": reason, "run_id": request.run_id})
        return promotions(ledger)[-1]


def retire(ledger: Ledger, request: Request) -> None:
    """Go back to the current model. The stored predictions stay."""
    with ledger.locked():
        if not in_use(ledger):
            raise Refused(f"{ledger.study} has no promoted model to retire.")
        ledger.append("retired", {"reason": _reason(request), "run_id": request.run_id})


def _reason(request: Request) -> str:
    if not (reason := (request.reason or "").strip()):
        raise Refused("Say why, with `--reason TEXT`, or `reason` beside the flag. It is ledgered.")
    return reason
