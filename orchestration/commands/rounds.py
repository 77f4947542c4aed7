"""`roadproof new-round` and `promote`. Each enters a person's decision in the ledger, and no more."""

from datetime import date

from assets.studies import plan
from orchestration.commands.terminal import console, plain
from roadproof.errors import RoadproofError
from roadproof.study.splits import NoSplit
from warehouse import promotions
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.openings import Request
from warehouse.turning import start_round

_NO_RUN = "command line"


def new_round(
    home: Home, name: str, first: date | None, last: date | None, reason: str | None
) -> None:
    """Start the next round. The next build trains on the released records."""
    study, ledger = plan(home, name).study, Ledger(home, name)
    if isinstance(study.split, NoSplit):
        raise RoadproofError(f"{name} has the split strategy `none`, so it has no rounds.")
    started = start_round(ledger, Request(_NO_RUN, reason=reason, first=first, last=last))
    seals = started.seals(study.split, bool(study.date))
    told = [f"Round {started.number} of {name} has started. {seals}"]
    if not promotions.in_use(ledger):
        told.append(
            "No model is promoted, so `score` will use the retrained one, which is untested."
        )
    told.append(f"`roadproof build {name}`, or the nightly run, trains on the released records.")
    console().print(plain("\n".join(told)))


def promote(
    home: Home,
    name: str,
    reason: str,
    experiment: str | None,
    of_round: int | None,
    opening: int | None,
    retire: bool,
) -> None:
    """Choose the model that `score` and nightly scoring use."""
    home.study_file(name)
    ledger, request = Ledger(home, name), Request(_NO_RUN, opening, reason, promote=experiment)
    if retire and (experiment or of_round or opening):
        raise RoadproofError("--retire ends the promotion in force, and names no model.")
    if retire:
        promotions.retire(ledger, request)
        model = "the current model"
    else:
        model = promotions.promote(ledger, request, of_round, typed=True).name
    console().print(plain(f"`score` now uses {model}, and so will the next build."))
