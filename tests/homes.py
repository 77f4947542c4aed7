"""A home as a user meets it: files on disk and the command line."""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import yaml
from click.testing import CliRunner
from filelock import FileLock

from assets.studies import plan
from orchestration.cli import main
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.membership import members
from warehouse.store import Store

CHECKOUT = Path(__file__).parent.parent
FINISHED = "--i-have-finished-tuning"
QUICK = {"families": ["lightgbm"], "trials": 2, "folds": 3, "ablation": False}
CITY = {
    "licence": "Simulated",
    "source": {"files": ["data"]},
    "columns": {"light": "category", "speed": "integer", "victims": "integer", "day": "date"},
    "id": "id",
    "date": "day",
    "target": {"column": "outcome", "classes": ["none", "injury"]},
    "split": {"strategy": "share", "holdout": 0.2},
    "experiments": {"main": {"features": ["light", "speed"], "models": QUICK}},
}


def crashes(year, count=600):
    """Simulated crashes. `victims` leaks, and `remark` is unique to each."""
    rng = np.random.default_rng(year)
    rows = []
    for number in range(count):
        light, speed = rng.choice(["day", "dusk", "night"]), rng.choice([30, 50, 70, 90])
        hurt = rng.random() < 0.05 + 0.3 * (light == "night") + (speed - 30) / 200
        rows.append(
            {
                "id": f"{year}-{number:04}",
                "day": date(year, 1, 1) + timedelta(int(rng.integers(365))),
                "route": f"{year}-r{number % 20}",
                "light": str(light),
                "speed": int(speed),
                "victims": int(hurt),
                "remark": f"zq{rng.integers(10**12):012}",
                "outcome": "injury" if hurt else "none",
            }
        )
    return rows


class TestHome(Home):
    __test__ = False

    def write_rows(self, name, rows, folder="data"):
        path = self.root / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def write_study(self, name="city", **keys):
        self.studies.mkdir(parents=True, exist_ok=True)
        text = yaml.safe_dump(CITY | keys, sort_keys=False, allow_unicode=True)
        (self.studies / f"{name}.yaml").write_text(text, encoding="utf-8")

    def write_city(self, **keys):
        for year in (2020, 2021):
            self.write_rows(f"{year}.csv", crashes(year))
        self.write_study(**keys)

    def amend(self, name, **keys):
        path = self.study_file(name)
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys, sort_keys=False))

    def run(self, *arguments, fails=False):
        """Run a command in this process, and return what it printed."""
        given = ["--home", str(self.root), *map(str, arguments)]
        with ThreadPoolExecutor(1) as thread:  # Playwright keeps an event loop running in this one
            result = thread.submit(CliRunner().invoke, main, given, catch_exceptions=False).result()
        assert bool(result.exit_code) == fails, result.output
        return result

    def start(self, *arguments, code=CHECKOUT):
        """Run a command as a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "orchestration", "--home", self.root, *map(str, arguments)],
            cwd=code,
            env=os.environ | {"PYTHONPATH": str(code)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def status(self, name="city"):
        return json.loads(self.run("status", name, "--json").stdout)["studies"][0]

    def sql(self, query, name="city"):
        with duckdb.connect(self.results(name) / f"{name}.duckdb", read_only=True) as con:
            return con.execute(query).fetchall()

    def tables(self, name="city"):
        """Every published table, without timings."""
        return {
            table: self.sql(f"SELECT COLUMNS(lambda c: c <> 'seconds')::VARCHAR FROM {table}", name)
            for (table,) in self.sql("SHOW TABLES", name)
        }

    def step(self, step="records", name="city"):
        """Build one step and its ancestors without Dagster, and return its tables' reader."""
        store, wanted = Store(self, name, custody=True), plan(self, name).step(step)
        for one in (*wanted.needs, wanted):
            store.build(one)

        def read(query):
            with duckdb.connect(store.path(wanted), read_only=True) as con:
                return con.execute(query).fetchall()

        return read

    def hold(self, step, name="city"):
        """The lock that a build of this step waits for."""
        return FileLock(self.derived(name) / f".{step}.lock")

    def parts(self, name="city"):
        """Each record's stored part."""
        query = f"SELECT record_id, part FROM {members(Ledger(self, name))}"
        return dict(duckdb.connect().execute(query).fetchall())

    def sealed(self, name="city"):
        return {record for record, part in self.parts(name).items() if part == "holdout"}

    def events(self, *kinds, name="city"):
        return Ledger(self, name).entries(*kinds)

    def secrets(self):
        """Text that occurs in sealed rows alone."""
        sealed = self.sealed()
        return [row["remark"] for y in (2020, 2021) for row in crashes(y) if row["id"] in sealed]

    def exposed(self, secrets):
        """The files outside the sources and the vault that hold any of these texts."""
        found = []
        for path in self.root.rglob("*"):
            if path.is_file() and path.relative_to(self.root).parts[0] not in ("data", "vault"):
                content = _contents(path)
                found += [path] if any(secret.encode() in content for secret in secrets) else []
        return found


def _contents(path):
    if path.suffix != ".duckdb":
        return path.read_bytes()
    with duckdb.connect(path, read_only=True) as con:  # its text is compressed on disk
        names = con.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall()
        rows = [con.execute(f'FROM {schema}."{table}"').fetchall() for schema, table in names]
        return repr([rows, con.execute("SELECT manifest()").fetchall()]).encode()
