"""Twelve monthly deliveries of simulated crashes, through two rounds and a promotion."""

import shutil
from datetime import timedelta

import duckdb
import numpy as np

from assets.studies import plan
from tests.acts import EXPERIMENTS, flagged
from tests.acts import unrendered_plots as unrendered_plots
from tests.homes import TestHome, crashes
from warehouse.store import Store

STUDY = {
    "source": {"files": ["data"], "deliveries": "increments"},
    "revisions": {"withdrawn": "status = 'withdrawn'"},
    "columns": {"light": "category", "speed": "integer", "day": "date", "filed": "date"}
    | {"status": "category"},
    "reported": "filed",
    "split": {
        "strategy": "dates",
        "train": ["2020-01-01", "2020-12-31"],
        "holdout": ["2021-01-01", "2021-02-28"],
    },
    "experiments": EXPERIMENTS,
}
# A model follows from its examples alone, so it is fitted only in the months that act on one.
NIGHTLY = ("deliveries", "main/examples", "in_use", "seal")
MODELLED = (*NIGHTLY, "main/later_predictions", "final_scores")


def deliveries():
    """Each month's rows. Injuries are filed first, and some records are revised or withdrawn."""
    rng, waiting, standing = np.random.default_rng(0), [], {}
    for row in crashes(2020, 400) + crashes(2021, 900):
        delay = rng.integers(5 if row["outcome"] == "injury" else 40)
        waiting.append(row | {"filed": row["day"] + timedelta(int(delay)), "status": "final"})
    for month in range(1, 13):
        recent = [standing[key] for key in rng.permutation(list(standing)[-150:])[:12]]
        revised = [row | {"outcome": "injury"} for row in recent[:9]]
        withdrawn = [row | {"status": "withdrawn"} for row in recent[9:]]
        filed = [r for r in waiting if (r["filed"].year, r["filed"].month) <= (2021, month)]
        waiting = [r for r in waiting if (r["filed"].year, r["filed"].month) > (2021, month)]
        standing |= {row["id"]: row for row in sorted(filed, key=lambda r: r["day"]) + revised}
        for row in withdrawn:
            del standing[row["id"]]
        yield month, filed + revised + withdrawn, standing


def up_to(study, *names):
    wanted = [study.step(name) for name in names]
    return list(dict.fromkeys(one for last in wanted for one in (*last.needs, last)))


def built(home, steps):
    """Build these steps, and return their unsealed tables."""
    store, tables = Store(home, "city", custody=True), {}
    with duckdb.connect() as con:
        for at, step in enumerate(steps):
            manifest = store.build(step).manifest
            if step.access != "sealed":
                store.attach(con, step, f"step{at}")
                for table in manifest.tables:
                    name = f"step{at}.{'main' if table.published else 'kept'}.{table.name}"
                    query = f"SELECT COLUMNS(lambda c: c <> 'seconds')::VARCHAR FROM {name}"
                    tables[step.name, table.name] = con.execute(query).fetchall()
    return tables


def act(home, month):
    if month in (4, 10):
        flagged(home)
    if month in (5, 11):
        flagged(home, release=True)
    if month == 5:
        home.run("promote", "city", "--reason", "It beat guessing")
        home.run("new-round", "city", "--until", "2021-07-31")


def test_a_year_of_nightly_builds_equals_one_build_and_trains_on_nothing_sealed(home, tmp_path):
    home.write_study(**STUDY)
    study = plan(home, "city")
    ever_sealed, released, predicted, provisional = set(), set(), {}, set()
    for month, rows, standing in deliveries():
        home.write_rows(f"crashes 2021-{month:02}.csv", rows)
        built(home, up_to(study, "split"))
        ever_sealed |= home.sealed()
        released = home.sealed() if month == 5 else released
        act(home, month)
        steps = up_to(study, *(MODELLED if month in (5, 10) else NIGHTLY))
        if month == 12:
            home.run("build")
            steps = [step for step in study.steps if step.stage != "holdout"]
        tables = built(home, steps)

        again = TestHome(tmp_path / f"again {month}")
        for kept in ("studies", "data", "state"):
            shutil.copytree(home.root / kept, again.root / kept)
        assert built(again, steps) == tables, month
        assert again.events() == home.events()

        trained = {record for record, *_ in tables["main/examples", "examples"]}
        visible = {
            record: (label, part) for record, label, part, *_ in tables["records", "records"]
        }
        assert not (ever_sealed - released) & (trained | set(visible))
        assert set(visible) == set(standing) - home.sealed()
        assert all(label == standing[record]["outcome"] for record, (label, _) in visible.items())
        assert all(
            standing[r]["day"].year == 2020 or standing[r]["day"].month < month for r in trained
        )
        provisional |= {record for record, (_, part) in visible.items() if part == "provisional"}
        for _, record, *made in tables.get(("in_use", "promoted_predictions"), ()):
            assert predicted.setdefault(record, made) == made

    assert released & set(standing) <= trained
    assert provisional & trained, "provisional records train once they settle"
    assert not provisional & ever_sealed
    assert predicted
    assert not set(predicted) & ever_sealed
    assert home.sql("SELECT round, opening, seen FROM openings") == [(1, 1, False), (2, 1, False)]
    assert home.sql("SELECT DISTINCT round FROM opening_scores ORDER BY 1") == [(1,), (2,)]
    months = home.sql("SELECT period FROM promoted_scores WHERE NOT pooled")
    assert months == [(f"2021-{month:02}",) for month in (3, 4, 5, 8, 9, 10)]
    assert "The bundle is from round 2" in home.run("verify", "city").output
    assert "The model in use" in (home.site("city") / "index.html").read_text(encoding="utf-8")
