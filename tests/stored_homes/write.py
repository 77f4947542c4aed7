"""Writes a small home of simulated data in today's format: `python -m tests.stored_homes.write`.

Run it when the ledger's format number rises. The homes of released formats are never written again.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import yaml

from roadproof.simulate.claims import write_claims
from tests.acts import EXPERIMENTS, flagged
from tests.fake_claude import KEY, FakeClaude
from tests.homes import TestHome, crashes
from tests.reviewing import Reviewer, web
from warehouse.answers import AnswerStore
from warehouse.decisions import Decisions
from warehouse.ledger import FORMAT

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


def contents(home):
    """What a home must still give when it is opened."""
    statuses = {name: home.status(name) for name in ("city", "claims")}
    answers = sorted((home.state / ".answers").glob("*.jsonl"))
    return {
        "status": {n: [s["error"], s["holdout"], s["round"]] for n, s in statuses.items()},
        "promoted": statuses["city"]["promoted"]["reason"],
        "events": {name: [one.event for one in home.events(name=name)] for name in statuses},
        "sealed": {name: sorted(home.sealed(name)) for name in statuses},
        "decisions": [
            [one.record_id, one.action, one.by, one.calls["configuration"]]
            for one in Decisions(home, "claims").log()
        ],
        "answers": [len(AnswerStore(home).entries(path.stem)) for path in answers],
        "deliveries": home.step("deliveries")("SELECT added, changed, withdrawn FROM deliveries"),
        "predictions": home.step("in_use")(
            "SELECT record_id, round(p_injury, 6) FROM promoted_predictions ORDER BY 1"
        ),
    }


def write_city(home):
    """Two rounds, with a promoted model that has predicted and a holdout that is sealed."""
    home.write_study(
        source={"files": ["data/city"], "deliveries": "increments"}, experiments=EXPERIMENTS
    )
    first = crashes(2020, 250)
    home.write_rows("2020-12.csv", first, folder="data/city")
    home.step("deliveries")
    flagged(home)
    home.run("promote", "city", "--reason", "It beat guessing")
    flagged(home, release=True)
    home.run("new-round", "city")
    revised = [row | {"speed": 110} for row in first[:3]]
    home.write_rows("2021-12.csv", crashes(2021, 40) + revised, folder="data/city")
    home.step("deliveries")
    home.step("in_use")


def write_narratives(home):
    """Answers from the stand-in for Claude, an accepted case and a changed one."""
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


def write(folder):
    os.environ.update(USER="simulated", LOGNAME="simulated")
    with tempfile.TemporaryDirectory() as scratch:
        home = TestHome(Path(scratch))
        write_city(home)
        write_narratives(home)
        expected = json.dumps(contents(home))
        for kept in ("studies", "data", "state"):
            shutil.copytree(
                home.root / kept, folder / kept, ignore=shutil.ignore_patterns("*.lock")
            )
    (folder / "expected.json").write_text(f"{expected}\n", encoding="utf-8")


if __name__ == "__main__":
    write(FOLDER / f"format-{FORMAT}")
