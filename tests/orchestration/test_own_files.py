"""Studies of files that no preset knows, as far as their reports."""

import csv
import html
import io

from assets.studies import plan
from tests import tracks
from tests.acts import CHEAP
from tests.acts import unrendered_plots as unrendered_plots
from tests.homes import CITY, crashes
from warehouse.store import Store

ODD = "=1+1 <b>'\"; -- {0} ? $1"


def report(home, name, stages=None):
    """Build these stages, or all but the holdout, without Dagster."""
    store = Store(home, name, custody=True)
    for step in plan(home, name).steps:
        wanted = step.stage in (*stages, "publishing") if stages else step.stage != "holdout"
        if wanted and not store.outdated_parent(step):
            store.build(step)
    return (home.site(name) / "index.html").read_text(encoding="utf-8")


def test_a_draft_of_the_stats19_file_reaches_its_report(home, real_data):
    new = home.run("new", "real", "--from", real_data / "stats19", "--target", "accident_severity")
    assert "too few to learn or score" in new.stdout
    features = plan(home, "real").study.experiments["main"].fields()
    assert not [name for name in features if "casualties" in name or "attend" in name]
    home.amend("real", experiments={"main": {"features": list(features), "models": CHEAP}})
    assert "1,049 records" in report(home, "real")
    status = home.status("real")
    assert (status["failures"], status["holdout"]) == ({}, "sealed")
    assert any(score["valid"] for score in status["scores"])


def test_names_and_values_of_related_tables_and_deliveries_stay_text(home):
    rows = crashes(2020, 100)
    home.write_rows("=1+1 it's & 2020.csv", rows)
    home.write_rows("2020.csv", [{"id": row["id"], ODD: ODD} for row in rows], folder="vehicles")
    vehicles = {
        "source": {"files": ["vehicles"], "deliveries": "snapshots"},
        "columns": {ODD: "category"},
        "aggregates": {f"{ODD} first": {"first": ODD, "order": ODD}},
    }
    source = CITY["source"] | {"deliveries": "increments"}
    home.write_study(source=source, related={"vehicles": vehicles})
    page = report(home, "city", ["records"])
    assert "<b>" not in page
    assert f"{ODD} first" in html.unescape(page)
    assert "it&#39;s &amp; 2020.csv" in page
    query = "SELECT DISTINCT COLUMNS('first$') FROM records"
    written = home.run("sql", "city", query, "--csv").stdout
    assert list(csv.reader(io.StringIO(written))) == [[f"'{ODD} first"], [f"'{ODD}"]]


def test_names_and_values_of_routes_stay_text(home):
    cell = '"{}"'.format(ODD.replace('"', '""'))
    fixes = "".join(
        tracks.as_csv(tracks.drive(n), header="", prefix=f'{cell[:-1]}{n}",{cell},')
        for n in range(4)
    )
    tracks.write(home.root, {"data/fixes.csv": f"trip,{cell},time,longitude,latitude\n{fixes}"})
    study = tracks.study_text(track={"route": "trip"}, attributes={"device": {"column": ODD}})
    tracks.write(home.studies, {"fleet.yaml": study})
    assert "<b>" not in report(home, "fleet")
    assert set(home.sql("SELECT route[:-2], device FROM routes", "fleet")) == {(ODD, ODD)}
