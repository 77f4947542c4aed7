import re
import shutil
import time

import dagster as dg
import duckdb
import pytest

from assets.studies import plan
from orchestration.instance import open_instance
from tests.homes import CHECKOUT, CITY, QUICK, crashes
from warehouse.code import PACKAGES


def rebuilt(output):
    return set(re.findall(r"built \w+/(\S+)", output))


def test_a_moved_home_with_nothing_changed_does_no_work(built, built_once):
    stamps = {path: path.stat().st_mtime_ns for path in built.root.glob("[dvr]*/**/*.duckdb")}
    assert ": 0 built" in built.run("build").output
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    assert built.exposed([str(built.root), str(built_once.parent)]) == []


def test_a_build_shows_no_sealed_row_anywhere(built):
    unsealed = [remark for (remark,) in built.sql("SELECT remark FROM records LIMIT 1")]
    assert built.exposed(unsealed)
    assert built.exposed(built.secrets()) == []
    assert built.sql("SELECT count(*) FROM scores WHERE part = 'holdout'") == [(0,)]
    assert built.sql("SELECT rows FROM split_summary WHERE part = 'holdout'") == [
        (len(built.sealed()),)
    ]


def test_the_model_is_scored_beside_the_baselines_with_day_clusters(built):
    query = """SELECT model, value, low, high, clusters, optimistic FROM scores
        WHERE metric = 'roc_auc' AND part = 'validation'"""
    scores = {model: rest for model, *rest in built.sql(query)}
    assert set(scores) == {"selected", "lightgbm", "majority", "class_shares"}
    value, low, high, clusters, optimistic = scores["selected"]
    assert scores["majority"][2] < low < value < high
    assert (clusters < 731, optimistic) == (True, True)


def test_a_build_from_nothing_with_other_sealed_rows_gives_identical_tables(built):
    """This is both promises at once: builds repeat, and nothing depends on a sealed row."""
    before, sealed = built.tables(), built.sealed()
    files = {p: p.read_bytes() for p in built.results("city").glob("*/**/*") if p.is_file()}
    for folder in ("derived", "vault", "state", "results"):
        shutil.rmtree(built.root / folder)
    other = {"light": "fog", "speed": "unknown", "victims": 9, "remark": "", "outcome": "injury"}
    for year in (2020, 2021):
        rows = [row | other if row["id"] in sealed else row for row in crashes(year)]
        built.write_rows(f"{year}.csv", rows)
    built.run("build")
    assert built.tables() == before
    assert [path for path, content in files.items() if path.read_bytes() != content] == []


def test_revising_sealed_rows_reruns_nothing_past_the_records(built):
    sealed = built.sealed()
    built.write_rows(
        "2020.csv", [r | {"speed": 1} if r["id"] in sealed else r for r in crashes(2020)]
    )
    assert rebuilt(built.run("build").output) == {"raw", "split", "records", "seal"}


def test_editing_a_module_rebuilds_only_the_assets_that_import_it(built, tmp_path):
    code = tmp_path / "code"
    for package in (*PACKAGES, "orchestration"):
        shutil.copytree(CHECKOUT / package, code / package)
    with (code / "roadproof/audits/drift.py").open("a") as module:
        module.write("# A comment changes no result.\n")
    rates = code / "roadproof/audits/describe.py"
    rates.write_text(rates.read_text().replace('"rate_by_hour"', '"rate_by_the_hour"'))
    output, _ = built.start("build", code=code).communicate()
    assert rebuilt(output) - {"site"} == {"drift", "rates", "database"}, output


def test_a_threshold_reruns_no_search(built):
    models = QUICK | {"decision": {"flag": 0.1}}
    built.write_study(experiments={"main": CITY["experiments"]["main"] | {"models": models}})
    again = rebuilt(built.run("build").output)
    assert "main/model" in again
    assert not {"main/lightgbm", "main/bounds", "leaks"} & again


def test_a_build_succeeds_while_a_client_holds_the_database(built):
    with duckdb.connect(built.results("city") / "city.duckdb") as client:
        client.execute("CREATE TABLE mine AS SELECT 1")
        built.write_rows("2022.csv", crashes(2022, 50))
        build = built.start("build", "--until", "records")
        output, _ = build.communicate()
        assert build.returncode == 0, output
        assert "1250" in built.run("sql", "city", "SELECT sum(rows) FROM split_summary").output
    assert built.sql("SELECT sum(rows) FROM split_summary") == [(1250,)]
    assert built.sql("SELECT count(*) FROM scores") == [(0,)], "the old model's scores are outdated"
    assert not (built.results("city") / "bundle").exists()


def test_a_kill_in_any_step_leaves_the_results_whole_and_the_next_build_completes(built):
    before = built.tables()
    built.write_rows("2022.csv", crashes(2022, 50))
    derived = built.derived("city")
    for scratch in (
        built.vault("city") / ".raw.work",
        derived / ".split.work",
        derived / "main" / ".lightgbm.work",
        derived / ".database.work",
    ):
        build = built.start("build")
        while not (scratch / "result").exists():
            assert build.poll() is None, build.stdout.read()
            time.sleep(0.002)
        build.kill()
        build.communicate()
        assert built.tables() == before
    built.run("build")
    assert built.sql("SELECT sum(rows) FROM split_summary") == [(1250,)]
    assert not list(built.root.glob("**/*.work"))
    with open_instance(built) as instance:
        assert {run.status.value for run in instance.get_runs()} == {"SUCCESS", "FAILURE"}


def test_a_leaking_feature_blocks_training_until_it_is_accepted(built):
    experiments = {"leaky": {"features": ["light", "victims"], "models": QUICK}}
    built.write_study(experiments=experiments | CITY["experiments"])
    (built.derived("city") / "main" / "model.duckdb").unlink()  # so it is made after the block
    assert "Training of leaky is blocked by victims" in built.run("build", fails=True).output
    assert ("victims",) in built.sql("SELECT subject FROM findings WHERE severity = 'blocking'")
    assert built.sql("SELECT DISTINCT experiment FROM scores") == [("main",)]
    assert "leaky/clearance" in built.status()["failures"]
    built.write_study(experiments=experiments, accepted_leaks={"victims": "Phoned in at the scene"})
    assert "Phoned in at the scene" in built.run("build").output
    assert built.status()["failures"] == {}


def test_one_broken_study_takes_no_other_down(built):
    built.studies.joinpath("a_typo.yaml").write_text("sorce: 1\n")
    built.write_study("b_no_file", source={"files": ["gone.csv"]})
    output = built.run("build", fails=True).output
    assert "studies/a_typo.yaml, line 1: sorce" in output
    assert "b_no_file: No file of data matches 'gone.csv'" in output
    assert "city: 0 built" in output
    assert "Traceback" not in output


def test_every_asset_is_described_for_the_ui(built):
    with open_instance(built) as instance:
        [run] = instance.get_runs()
        events = [
            one.event_log_entry.dagster_event
            for one in instance.get_records_for_run(run.run_id).records
        ]
    shown = {
        "/".join(event.asset_key.path[1:]): event.step_materialization_data.materialization.metadata
        for event in events
        if event and event.is_step_materialization
    }
    assert set(shown) == {s.name for s in plan(built, "city").steps if s.stage != "holdout"}
    for metadata in shown.values():
        assert {"dagster/row_count", "dagster/column_schema", "preview"} <= set(metadata)
    lineage = shown["records"]["dagster/column_lineage"].value.deps_by_column
    assert lineage["label"] == [dg.TableColumnDep(dg.AssetKey(["city", "raw"]), "outcome")]
    assert "data:image/png" in shown["main/model"]["plot: reliability"].value
    checks = {
        event.event_specific_data.check_name: event.event_specific_data.passed
        for event in events
        if event and event.event_type_value == "ASSET_CHECK_EVALUATION"
    }
    assert (checks["no_row_is_lost"], checks["no_column_states_the_label"]) == (True, False)


def test_every_finding_code_is_a_check_and_is_documented(home):
    split = {"strategy": "groups", "group": "route"}
    home.write_study(split=split)
    claimed = {code for step in plan(home, "city").steps for code in step.claims}
    documented = re.findall(
        r"^### `(\w+)`", (CHECKOUT / "docs/findings.md").read_text(), re.MULTILINE
    )
    assert claimed <= set(documented)


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_csv('{root}/data/2020.csv')",
        "ATTACH '{root}/vault/city/raw.duckdb'",
        "DROP TABLE records",
    ],
)
def test_sql_reads_the_published_tables_and_nothing_else(built, query):
    output = built.run(
        "sql", "city", query.format(root=str(built.root).replace("'", "''")), fails=True
    ).output
    assert "no file" in output or "read-only" in output


def test_csv_output_keeps_a_formula_as_text(built):
    output = built.run("sql", "city", "SELECT '=1+1' AS a, -1.5 AS b, '-2' AS c", "--csv").stdout
    assert output == "a,b,c\n'=1+1,-1.5,-2\n"


def test_the_database_has_no_list_of_text_which_duckdb_1_0_may_fail_to_read(built):
    assert built.sql("SELECT DISTINCT absent_columns FROM extracts") == [("[]",)]
    assert built.sql("FROM information_schema.columns WHERE data_type = 'VARCHAR[]'") == []
