"""`roadproof status`, and the summary that ends a build. It needs no Dagster, so it is quick."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import duckdb
from pydantic_core import to_json
from rich.padding import Padding

from assets.studies import Plan, plan, plans
from orchestration.commands.query import published, unreadable
from orchestration.commands.terminal import console, grid, plain
from roadproof.errors import RoadproofError
from roadproof.evaluation.wording import figure
from roadproof.report.answers import holdout_name
from roadproof.sql import count
from roadproof.words import counted
from warehouse import failures, openings, promotions, rounds
from warehouse.home import DATABASE, Home
from warehouse.ledger import Ledger
from warehouse.store import Store

Rows = list[dict[str, Any]]
_MOST_FINDINGS = 8

_QUERIES = {
    "findings": """SELECT code, severity, subject, message, remedy, experiment FROM findings
        ORDER BY list_position(['blocking', 'warning', 'note'], severity), rowid""",
    "bounds": """SELECT experiment, quantity, value FROM bounds
        WHERE valid AND quantity IN ('best_accuracy_low', 'best_accuracy_high')""",
    "scores": """SELECT experiment, model, part, metric, value, low, high, baseline, valid, reason,
        weighted, optimistic, round, opening, seen FROM scores WHERE model = 'selected'""",
}


@dataclass(frozen=True)
class Status:
    """Where a study stands. `roadproof status --json` prints these fields."""

    name: str
    error: str | None = None
    """Why the study, its ledger or its results cannot be read."""
    holdout: str | None = None
    """`sealed`, `opened`, `released`, or `none` for a study that seals nothing."""
    round: int = 1
    built_round: int | None = None
    """The round of the published results."""
    openings: Rows = field(default_factory=list)
    """Those of the current round."""
    earlier_openings: Rows = field(default_factory=list)
    promoted: dict[str, Any] | None = None
    """The model that scoring uses, if it is not the current one."""
    refusals: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    """The message of each step whose last run failed."""
    published_at: datetime | None = None
    outdated: bool = False
    """Whether the study, its files, its ledger or Roadproof has changed since those results."""
    rows: dict[str, int] = field(default_factory=dict)
    rejects: int = 0
    findings: Rows = field(default_factory=list)
    bounds: Rows = field(default_factory=list)
    models: Rows = field(default_factory=list)
    scores: Rows = field(default_factory=list)
    results: str | None = None
    report: str | None = None


def status(home: Home, name: str | None, as_json: bool) -> None:
    """Print where one study, or each, stands."""
    chosen = {name: plan(home, name)} if name else plans(home)
    found = [
        _checked(home, one)
        if isinstance(one, Plan)
        else Status(key, str(one), failures=failures.standing(home, key, ()))
        for key, one in chosen.items()
    ]
    if as_json:
        print(to_json({"studies": found}, indent=1, inf_nan_mode="null").decode())
        return
    if not found:
        console().print(plain(f"{home.studies} holds no study. Start one with `roadproof new`."))
    for one in found:
        show(one)


def _checked(home: Home, one: Plan) -> Status:
    """The status, held to the files as they are now. A build has no need to ask again."""
    found = of(home, one)
    try:
        Ledger(home, one.name).check_files()
    except RoadproofError as error:
        return replace(found, error=str(error))
    overtaken = found.published_at and Store(home, one.name).is_overtaken(one.step(DATABASE))
    return replace(found, outdated=bool(overtaken))


def of(home: Home, one: Plan) -> Status:
    """The seal comes from the ledger, and the rest from the published database."""
    ledger = Ledger(home, one.name)
    found = Status(one.name, failures=failures.standing(home, one.name, one.steps))
    try:
        sealing = any(step.stage == "holdout" for step in one.steps)
        now, promoted = rounds.current(ledger).number, promotions.in_use(ledger)
        opened = [_opening(opening) for opening in openings.every_opening(ledger)]
        found = replace(
            found,
            holdout=openings.state(ledger) if sealing else "none",
            round=now,
            openings=[one for one in opened if one["round"] == now],
            earlier_openings=[one for one in opened if one["round"] < now],
            promoted=promoted.facts() if promoted else None,
            refusals=len(ledger.entries("refused")),
        )
        if not (database := home.database(one.name)).exists():
            return found
        report = home.site(one.name) / "index.html"
        with published(home, one.name) as con:
            tables = {name for (name,) in con.execute("SHOW TABLES").fetchall()}
            queries = _QUERIES | ({"models": "FROM models"} if "models" in tables else {})
            built = "SELECT round FROM seal" if "seal" in tables else "SELECT NULL"
            return replace(
                found,
                published_at=datetime.fromtimestamp(int(database.stat().st_mtime), UTC),
                rows=dict(con.execute("FROM split_summary").fetchall()),
                built_round=con.execute(built).fetchall()[0][0],
                rejects=count(con, "rejects") if "rejects" in tables else 0,
                results=str(home.results(one.name)),
                report=str(report) if report.exists() else None,
                **{key: con.sql(sql).to_arrow_table().to_pylist() for key, sql in queries.items()},
            )
    except RoadproofError as error:
        return replace(found, error=str(error))
    except duckdb.Error:
        return replace(found, error=unreadable(one.name))


def _opening(one: openings.Opening) -> dict[str, Any]:
    return {
        "round": one.contract.round,
        "opening": one.number,
        "at": one.entry.at,
        "by": one.entry.by,
        "finished": bool(one.scored),
        "reason": one.entry.facts["reason"],
        "contract": one.contract.digest(),
    }


def show(found: Status, failures: bool = True, findings: bool = True) -> None:
    """The status in words."""
    out = console()

    def line(text: str, style: str = "") -> None:
        out.print(Padding(plain(text, style), (0, 0, 0, 2), expand=False))

    out.print(plain(f"\n{found.name}", "bold"))
    for step, message in found.failures.items():
        told = f"The last run failed at {step}" + (f": {message}" if failures else ".")
        line(message if step == "nightly" else told, "red")
    if found.error:
        line(found.error, "red")
        return
    if not found.published_at:
        line("It has no results yet.")
        return
    parts = ", ".join(f"{rows:,} {part}" for part, rows in found.rows.items())
    line(f"Rows: {parts}; {found.rejects:,} rejected.")
    line(_seal(found))
    if found.built_round not in (None, found.round):
        line(f"These results are from round {found.built_round}. Build the study again.", "yellow")
    elif found.outdated:
        line(f"These results are out of date. Run `roadproof build {found.name}`.", "yellow")
    if found.promoted:
        told = (
            "In use: the model of {experiment} from round {round}, opening {opening}, promoted by "
            "{by} on {at:%Y-%m-%d} ({reason})."
        )
        line(told.format(**found.promoted))
    if findings:
        grave = [one for one in found.findings if one["severity"] != "note"]
        for one in grave[:_MOST_FINDINGS]:
            kind = (
                "blocks as a feature"
                if one["code"].endswith("_leak") and one["severity"] == "blocking"
                else one["severity"]
            )
            line(f"- {one['code']} ({kind}): {one['message']}", "yellow")
        if more := len(found.findings) - len(grave[:_MOST_FINDINGS]):
            line(f'- {counted(more, "other finding")}: roadproof sql {found.name} "FROM findings"')
    for experiment in dict.fromkeys(row["experiment"] for row in [*found.bounds, *found.models]):
        out.print()
        line(f"Experiment {experiment}", "bold")
        ends = sorted(row["value"] for row in found.bounds if row["experiment"] == experiment)
        if len(ends) == 2:
            of = "the unweighted sample's" if any(r["weighted"] for r in found.scores) else "its"
            line(f"Best possible accuracy on {of} binned features: {ends[0]:.3f} to {ends[1]:.3f}.")
        for model in (row for row in found.models if row["experiment"] == experiment):
            line(f"Model: {model['selection']}")
            scores = [row for row in found.scores if row["experiment"] == experiment]
            out.print(Padding(_score_grid(scores, model), (0, 0, 0, 2), expand=False))
            unscored = all(row["part"] != "holdout" for row in scores)
            if found.openings and unscored and not found.outdated:
                line("No finished opening has scored this model, so it has no holdout score.")
    out.print()
    line(
        f"Results of {found.published_at.astimezone():%Y-%m-%d %H:%M} are in {found.results}", "dim"
    )
    if found.report:
        line(f"The report is {found.report}", "dim")


def _seal(found: Status) -> str:
    if found.holdout == "none":
        return "Holdout: none, so this study claims no holdout score."
    told = f"Holdout{f' of round {found.round}' * (found.round > 1)}: {found.holdout}."
    for one in found.openings:
        why = f" ({one['reason']})" if one["reason"] else ""
        unfinished = "" if one["finished"] else ", unfinished"
        told += (
            f" Opening {one['opening']} by {one['by']} on {one['at']:%Y-%m-%d}{why}{unfinished}."
        )
    return told + (f" Refused runs: {found.refusals}." if found.refusals else "")


def _score_grid(scores: Sequence[dict[str, Any]], model: dict[str, Any]) -> Any:
    cells = {(row["metric"], row["part"]): row for row in scores}
    header = {"validation": f"{model['validated_by']} (optimistic)"}
    for row in (row for row in scores if row["part"] == "holdout"):
        header["holdout"] = holdout_name(row)
    metrics = [model["primary_metric"], "mcc", "average_precision", "roc_auc", "accuracy", "ece"]
    return grid(
        ["95% intervals", *header.values()],
        ([m, *(figure(cells[m, part]) for part in header)] for m in dict.fromkeys(metrics)),
    )
