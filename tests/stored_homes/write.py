"""Writes a small home of simulated data in today's format: `python -m tests.stored_homes.write`.

Run it when the ledger's format number rises. The homes of released formats are never written again.
"""

import csv
import io
import json
import os
import shutil
import tempfile
from pathlib import Path

import yaml
from pydantic_core import to_jsonable_python

from roadproof import digests
from roadproof.simulate.claims import write_claims
from tests.acts import EXPERIMENTS, flagged
from tests.fake_claude import KEY, FakeClaude
from tests.homes import TestHome, crashes
from tests.reviewing import Reviewer, web
from tests.tracks import as_csv, drive
from warehouse.answers import AnswerStore
from warehouse.campaign import screened_calls
from warehouse.decisions import Decisions
from warehouse.ledger import FORMAT, Ledger
from warehouse.openings import every_opening, record_refusal

FOLDER = Path(__file__).parent
CLAIMS = {
    "kind": "narratives",
    "licence": "Simulated",
    "source": {"files": ["data/claims/simulated_claims.csv"]},
    "id": "claim_id",
    "text": "narrative",
    "target": "configuration",
    "split": {"strategy": "count", "holdout": 8},
    "experiments": {"main": {"reader": "claude", "claude": {"examples": 0}}},
}
STREETS = {
    "kind": "routes",
    "licence": "Simulated",
    "source": {"files": ["data/streets"]},
    "split": {"holdout": 2, "validation": 2},
}
NAMES = ("city", "claims", "streets")


def contents(home):
    """What a home must still give when it is opened. Long listings stand as their hashes."""
    answers, found = AnswerStore(home), {}
    for name in NAMES:
        status, ledger = home.status(name), Ledger(home, name)
        found[name] = {
            key: status[key]
            for key in ("error", "holdout", "round", "earlier_openings", "promoted", "refusals")
        } | {
            "events": [one.event for one in ledger.entries()],
            "parts": digests.of_data(sorted(home.parts(name).items())),
            "openings": [_opening(ledger, one) for one in every_opening(ledger)],
            "decisions": Decisions(home, name).log(),
        }
    ledger = Ledger(home, "claims")
    found["screened"] = [_rows(screened_calls(ledger, one)) for one in ledger.entries("screened")]
    found["answers"] = [
        digests.of_data([[one.key, one.text, one.dollars] for one in answers.entries(path.stem)])
        for path in sorted((home.state / ".answers").glob("*.jsonl"))
    ]
    found["deliveries"] = home.step("deliveries")(
        "SELECT added, changed, withdrawn FROM deliveries"
    )
    found["predictions"] = home.step("in_use")(
        "SELECT record_id, round(p_injury, 6) FROM promoted_predictions ORDER BY 1"
    )
    return to_jsonable_python(found)


def _opening(ledger, opening):
    tables = opening.tables(ledger, "main") | {"predictions": opening.predictions(ledger, "main")}
    return {"contract": opening.contract.digest()} | {k: _rows(v) for k, v in tables.items()}


def _rows(table):
    return digests.of_data(table.to_pydict())


def write_city(home):
    """Two rounds, with a promoted model that has predicted and a holdout that is sealed."""
    home.write_study(
        source={"files": ["data/city"], "deliveries": "increments"}, experiments=EXPERIMENTS
    )
    first = crashes(2020, 250)
    home.write_rows("2020-12.csv", first, folder="data/city")
    home.step("deliveries")
    record_refusal(Ledger(home, "city"), "simulated", "vault", "It had no flag")
    flagged(home)
    home.run("promote", "city", "--reason", "To try it")
    home.run("promote", "city", "--retire", "--reason", "Too soon")
    home.run("promote", "city", "--reason", "It beat guessing")
    flagged(home, release=True)
    home.run("new-round", "city")
    revised = [row | {"speed": 110} for row in first[:3]]
    home.write_rows("2021-12.csv", crashes(2021, 40) + revised, folder="data/city")
    home.step("deliveries")
    home.step("in_use")


def write_narratives(home):
    """Answers from the stand-in for Claude, an accepted case, a changed one, and an undo."""
    write_claims(home.root / "data/claims", 40)
    (home.studies / "claims.yaml").write_text(yaml.safe_dump(CLAIMS), encoding="utf-8")
    with FakeClaude() as claude:
        os.environ.update(ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=claude.url)
        home.run("build", "claims")
    query = "SELECT record_id, text FROM cases WHERE label <> 'head_on' ORDER BY 1 LIMIT 2"
    (accepted, _), (changed, quote) = home.sql(query, "claims")
    with web(home) as address:
        reviewer = Reviewer(address, "claims", "Simulated reviewer")
        reviewer.decide(accepted, why="Simulated")
        reviewer.decide(changed, why="Simulated", changes={"configuration": "head_on"}, quote=quote)
    Decisions(home, "claims").undo(accepted, why="Simulated", by="Simulated reviewer", after=1)


def write_routes(home):
    """An opened holdout, whose frozen forecaster is promoted."""
    (home.root / "data/streets").mkdir()
    for number in range(8):
        (home.root / f"data/streets/route-{number}.csv").write_text(as_csv(drive(number)))
    (home.studies / "streets.yaml").write_text(yaml.safe_dump(STREETS), encoding="utf-8")
    flagged(home, "streets")
    home.run("promote", "streets", "--reason", "Simulated")


def forecasts(home):
    """What the frozen forecaster makes of a new route."""
    (path := home.root / "new.csv").write_text(as_csv(drive(20)))
    rows = csv.DictReader(io.StringIO(home.run("score", "streets", path).stdout))
    return {row["record_id"]: float(row["p_stop"]) for row in rows}


def write(folder):
    os.environ.update(USER="simulated", LOGNAME="simulated")
    with tempfile.TemporaryDirectory() as scratch:
        home = TestHome(Path(scratch))
        write_city(home)
        write_narratives(home)
        write_routes(home)
        expected = json.dumps(contents(home) | {"forecasts": forecasts(home)})
        for kept in ("studies", "data", "state"):
            shutil.copytree(
                home.root / kept, folder / kept, ignore=shutil.ignore_patterns("*.lock")
            )
    (folder / "expected.json").write_text(f"{expected}\n", encoding="utf-8")


if __name__ == "__main__":
    write(FOLDER / f"format-{FORMAT}")
