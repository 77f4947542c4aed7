"""Opening and releasing a holdout, as the ledger records them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from roadproof.errors import RoadproofError
from roadproof.evaluation.contract import Contract
from warehouse import membership, rounds
from warehouse.ledger import Entry, Ledger
from warehouse.neighbours import sharing_the_holdout
from warehouse.parquet import to_parquet

State = Literal["sealed", "opened", "released"]


class Refused(RoadproofError):
    """The holdout stays as it is, and the ledger records that someone asked."""


@dataclass(frozen=True)
class Request:
    """What a person's flagged run asks for."""

    run_id: str
    opening: int | None = None
    reason: str | None = None
    release: bool = False
    new_round: int | None = None
    first: date | None = None
    last: date | None = None
    """The period of a new round's holdout."""
    promote: str | None = None
    """The experiment whose model is promoted."""


@dataclass(frozen=True)
class Opening:
    """One look at the holdout. `scored` is None if the run died before it stored its scores."""

    entry: Entry
    scored: Entry | None

    @property
    def number(self) -> int:
        """1 for the first opening of its round."""
        return self.entry.facts["opening"]

    @property
    def seen(self) -> bool:
        """Whether the rows had been released by then."""
        return self.entry.facts["seen"]

    @property
    def contract(self) -> Contract:
        """What was frozen."""
        return Contract.model_validate(self.entry.facts["contract"])

    def tables(self, ledger: Ledger, experiment: str) -> dict[str, pa.Table]:
        """The aggregate results of one experiment."""
        return {
            name.removeprefix(prefix): pq.read_table(ledger.file(self.scored, name))
            for prefix in [f"{experiment}/aggregates/"]
            if self.scored
            for name in self.scored.files
            if name.startswith(prefix)
        }

    def predictions(self, ledger: Ledger, experiment: str) -> pa.Table | None:
        """Each sealed record's label and prediction. Only the vault may show them."""
        name = f"{experiment}/predictions"
        if self.scored and name in self.scored.files:
            return pq.read_table(ledger.file(self.scored, name))
        return None


def openings(ledger: Ledger, during: rounds.Round | None = None) -> list[Opening]:
    """The openings of this round, or of the current one, first to last."""
    during = during or rounds.current(ledger)
    scored = {entry.facts["opening"]: entry for entry in during.entries("scored")}
    return [
        Opening(entry, scored.get(entry.facts["opening"])) for entry in during.entries("opened")
    ]


def every_opening(ledger: Ledger) -> list[Opening]:
    """The openings of all rounds, first to last."""
    return [one for during in rounds.rounds(ledger) for one in openings(ledger, during)]


def state(ledger: Ledger, during: rounds.Round | None = None) -> State:
    """How far the seal of this round, or of the current one, has been lifted."""
    events = {entry.event for entry in (during or rounds.current(ledger)).chain}
    return "released" if "released" in events else "opened" if "opened" in events else "sealed"


def opening_of(ledger: Ledger, experiment: str, draft: Contract) -> Opening | None:
    """The last opening of the draft's round that scored its very model. A retrained one has none."""
    for one in reversed(openings(ledger, rounds.rounds(ledger)[draft.round - 1])):
        scored = one.scored and f"{experiment}/predictions" in one.scored.files
        if scored and one.contract.models.get(experiment) == draft.models[experiment]:
            return one
    return None


def begin(
    ledger: Ledger,
    contract: Contract,
    frozen: Mapping[str, bytes],
    request: Request,
    guard: Callable[[Ledger], None],
) -> Opening:
    """The opening under this contract: an earlier one, or a new one entered before any score.

    `guard` may refuse a new one. The caller holds the ledger's lock.
    """
    now = rounds.current(ledger)
    require_round(ledger, contract.round)
    earlier = openings(ledger, now)
    for opening in earlier:
        if opening.contract == contract:
            return opening
    guard(ledger)
    ledger.check_files()
    # A copy of a study seals the same records, so it does not get a fresh first look.
    sharing = sharing_the_holdout(ledger)
    theirs = [Opening(entry, None) for one in sharing for entry in now.of_another(one, "opened")]
    looks = sorted([*theirs, *earlier], key=lambda one: one.number)
    number = looks[-1].number + 1 if looks else 1
    if looks and (request.opening != number or not (request.reason or "").strip()):
        last = looks[-1].contract
        how = f"under a contract that differs in: {', '.join(contract.differences(last))}"
        how = how if last.study == ledger.study else f"by the study {last.study}, which shares it"
        raise Refused(
            f"The holdout of {ledger.study} has been opened already, {how}. A second look makes its "
            "score less trustworthy. To look all the same, give the opening's number and why: "
            f"`--opening {number} --reason TEXT`, or `opening` and `reason` beside the flag. Its "
            f"scores will be shown as opening {number}."
        )
    if request.opening not in (None, number):
        raise Refused(f"This would be opening {number} of {ledger.study}, not {request.opening}.")
    facts = {
        "opening": number,
        "reason": request.reason,
        "run_id": request.run_id,
        "seen": bool(now.entries("released"))
        or any(now.of_another(o, "released") for o in sharing),
        "contract": contract.model_dump(mode="json"),
    }
    return Opening(ledger.append("opened", facts, frozen), None)


def require_round(ledger: Ledger, built: int) -> None:
    """Refuse to act on results that were built before the current round started."""
    if built != (number := rounds.current(ledger).number):
        raise Refused(
            f"Round {number} of {ledger.study} has started since it was last built. "
            f"Run `roadproof build {ledger.study}` first."
        )


def finish(ledger: Ledger, opening: Opening, tables: Mapping[str, pa.Table]) -> Opening:
    """Store the opening's results: `<experiment>/aggregates/*` and `<experiment>/predictions`."""
    files = {name: to_parquet(table) for name, table in tables.items()}
    with ledger.locked():
        require_round(ledger, opening.contract.round)
        scored = next(one.scored for one in openings(ledger) if one.number == opening.number)
        return replace(
            opening, scored=scored or ledger.append("scored", {"opening": opening.number}, files)
        )


def release(ledger: Ledger, request: Request, unsettled: pa.Table) -> Opening:
    """Unseal the holdout's rows but the `unsettled` ids, after an opening. Twice changes nothing."""
    with ledger.locked():
        ledger.check_files()
        finished = [opening for opening in openings(ledger) if opening.scored]
        if not finished:
            raise Refused(
                f"The holdout of {ledger.study} has not been opened. Release is a second, separate "
                "act: open it first, without `release`."
            )
        if request.opening is not None and request.opening > finished[-1].number:
            raise Refused(
                f"There is no opening {request.opening} to release. Make it first, without `release`."
            )
        unopened = [one.study for one in sharing_the_holdout(ledger) if state(one) == "sealed"]
        if unopened and not request.reason:
            raise Refused(
                f"The study {unopened[0]} still has some of these records sealed, and a release would "
                "show them. Open that one first, or give a `--reason` to go ahead."
            )
        if ledger.entries("scored", "released")[-1].event == "scored":
            files = {membership.UNSETTLED: to_parquet(unsettled)} if len(unsettled) else {}
            ledger.append("released", {"run_id": request.run_id, "reason": request.reason}, files)
        return finished[-1]


def spent_ids(ledger: Ledger) -> str:
    """SQL for the ids that this round has scored or a release has shown."""
    found = [membership.released_ids(ledger)] + [
        f"SELECT record_id FROM {rows}"
        for one in openings(ledger)
        for name in one.contract.models
        if one.scored and (rows := membership.attached(ledger, [one.scored], f"{name}/predictions"))
    ]
    return f"({' UNION '.join(found)})"


def record_refusal(ledger: Ledger, run_id: str, by: str, reason: str) -> None:
    """Enter a refused run, once."""
    with ledger.locked():
        if all(entry.facts["run_id"] != run_id for entry in ledger.entries("refused")):
            ledger.append("refused", {"run_id": run_id, "refused_by": by, "reason": reason})
