"""Starting a new round. The next build places the records for it."""

from calendar import monthrange
from datetime import date, timedelta

from roadproof.records.settling import latest_day
from roadproof.sql import connect
from roadproof.study.splits import Advance, cuts_a_month
from warehouse import membership, openings, rounds
from warehouse.ledger import Ledger
from warehouse.neighbours import sharing_the_holdout
from warehouse.openings import Refused, Request


def start_round(ledger: Ledger, request: Request) -> rounds.Round:
    """Enter the round. It needs a release after the last opening, since only that ends tuning."""
    with ledger.locked():
        ending, name = rounds.current(ledger), ledger.study
        if request.new_round not in (None, ending.number + 1):
            raise Refused(
                f"{name} is in round {ending.number}, so a new one would be {ending.number + 1}, not "
                f"{request.new_round}. To open the holdout, take `new_round` out of the run's config."
            )
        if [e.event for e in ending.entries("scored", "released")[-1:]] != ["released"]:
            raise Refused(
                f"Round {ending.number} of {name} is not over: a new round trains on its holdout, "
                "which has not been released since it was last opened. Open it if you have not, then "
                f"run `roadproof open-holdout {name} --i-have-finished-tuning --release`."
            )
        waiting = [
            other.study
            for other in sharing_the_holdout(ledger)
            if rounds.current(other).number <= ending.number and openings.state(other) != "released"
        ]
        if waiting and not request.reason:
            raise Refused(
                f"The study {waiting[0]} has not released some of these records, and a new round "
                "would train on them. Release that one first, or give a `--reason` to go ahead."
            )
        releases = {other.study: other.entries("released") for other in ledger.others()}
        facts = {
            "run_id": request.run_id,
            "reason": request.reason,
            "advance": _advance(ledger, request).model_dump(mode="json"),
            "spent": {study: made[-1].number for study, made in releases.items() if made},
        }
        ledger.append("round", facts)
        return rounds.current(ledger)


def _advance(ledger: Ledger, request: Request) -> Advance:
    placed = ledger.entries("split")[-1].facts
    split = placed["rule"]["split"]
    declared = split["holdout"] if split["strategy"] == "dates" else None
    handed = membership.handed_over(ledger, membership.members(ledger))
    seen = f"(FROM {handed} WHERE {membership.VISIBLE})"
    with connect() as con:
        latest = latest_day(con, seen, "day")
        if latest and declared:  # no date within the declared periods is a slip of the keyboard
            query = f"SELECT greatest(max(day), ?) FROM {seen} WHERE day <= ?::DATE"
            [(latest,)] = con.execute(query, [latest, declared[1]]).fetchall()
    if (request.first or request.last) and not (latest and placed["rule"]["date"]):
        raise Refused(
            f"The split of {ledger.study} does not go by date, so a new round takes no period."
        )
    monthly = "precision" in placed["rule"]["columns"].get(placed["rule"]["date"], {})
    if latest and monthly:
        latest = latest.replace(day=monthrange(latest.year, latest.month)[1])
    first = request.first or (latest + timedelta(1) if latest else date.min)
    if latest and first <= latest:
        raise Refused(
            f"Records up to {latest} have been seen, so the new holdout cannot start on {first}. "
            "Start it after that day."
        )
    if request.last and request.last < first:
        raise Refused(f"The new holdout would end on {request.last}, before it starts on {first}.")
    if monthly and cuts_a_month(first, request.last or date.max):
        raise Refused(
            f"That period cuts a month in two, and {placed['rule']['date']} gives only the month. "
            "Start it on the first day of a month, and end it on the last day of one."
        )
    settled = date.fromisoformat(placed["settled_until"] or str(date.max))
    return Advance(
        first=first,
        last=request.last or date.max,
        developed_until=min(latest or settled, settled),
        declared=declared,
    )
