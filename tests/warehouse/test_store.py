from dataclasses import replace
from functools import partial

import duckdb
import pytest

from roadproof.errors import RoadproofError
from warehouse import code
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.store import Store


def constant(work, sql):
    work.con.execute(f"CREATE TABLE t AS SELECT {sql} AS x")


def doubled(work):
    work.con.execute("CREATE TABLE t AS SELECT 2 * x AS x FROM parent.t")


def interrupted(work, resumed):
    if not work.checkpoint.exists():
        work.checkpoint.mkdir(parents=True)
        raise KeyboardInterrupt
    constant(work, "1")


def entering(work):
    work.ledger.append("placed", {})
    work.progress("placed")
    constant(work, "1")


def chain(sql, **keys):
    parent = Step("parent", "records", "", partial(constant, sql=sql), **keys)
    return parent, Step("child", "model", "", partial(doubled), {"parent": parent})


def reused(store, steps):
    return [store.build(step).reused for step in steps]


@pytest.fixture
def store(home):
    return Store(home, "s")


def test_a_child_reruns_only_when_its_parents_content_changes(store):
    assert reused(store, chain("1")) == [False, False]
    assert reused(store, chain("1")) == [True, True]
    assert reused(store, chain("2 - 1")) == [False, True]
    assert reused(store, chain("2")) == [False, False]


def test_a_child_alone_refuses_an_outdated_parent(store):
    reused(store, chain("1"))
    with pytest.raises(RoadproofError, match="needs parent, which is missing or out of date"):
        store.build(chain("2")[1])


def test_a_failed_step_leaves_its_result_whole_and_no_litter(store):
    step = chain("1")[0]
    store.build(step)
    before = store.path(step).read_bytes()
    with pytest.raises(duckdb.Error):
        store.build(chain("error('no')")[0])
    assert store.path(step).read_bytes() == before
    assert not list(store.path(step).parent.glob("*.work"))


def test_a_damaged_result_is_built_again(store):
    steps = chain("1")
    reused(store, steps)
    store.path(steps[0]).write_bytes(b"junk")
    assert reused(store, steps) == [False, True]


def test_a_checkpoint_survives_only_for_the_same_inputs(store):
    step = Step("search", "model", "", partial(interrupted, resumed=1))
    for other in (step, replace(step, run=partial(interrupted, resumed=2))):
        with pytest.raises(KeyboardInterrupt):
            store.build(other)
    assert not store.build(step).reused
    assert not list(store.path(step).parent.glob("*.resume"))


@pytest.mark.parametrize(("event", "watched"), [("round", True), ("refused", False)])
def test_a_step_runs_again_for_a_watched_entry_that_another_made_meanwhile(store, event, watched):
    def watches(ledger):
        return ledger.head("placed", "round")

    step = Step("split", "records", "", partial(entering), watches=watches, appends=True)
    store.build(step, lambda _: Ledger(store.home, "s").append(event, {}))
    assert reused(store, [step, step]) == [not watched, True]


def test_only_the_vault_reaches_a_sealed_result(store):
    parent, child = chain("1", access="sealed")
    vault = replace(store, custody=True)
    assert vault.build(parent).manifest.tables[0].preview == []
    for keeper, step in ((store, parent), (store, child), (vault, child)):
        with pytest.raises(PermissionError):
            keeper.build(step)


def test_results_are_stored_for_clients_of_duckdb_1(store):
    step = chain("1")[0]
    store.build(step)
    with duckdb.connect(store.path(step), read_only=True) as con:
        [(tags,)] = con.execute(
            "SELECT tags FROM duckdb_databases() WHERE path NOT NULL"
        ).fetchall()
    assert tags["storage_version"].startswith("v1.0.0")


def test_a_functions_code_is_what_it_can_import():
    drift = code.of_function("assets.audits", "_drift")
    assert {"roadproof.audits.drift", "roadproof.audits.rows", "duckdb"} <= drift
    assert not {"roadproof.audits.leaks", "torch", "dagster"} & drift


def test_every_template_query_and_word_list_counts_as_some_modules_code():
    files = [
        path for name in code.PACKAGES for path in (code.ROOT / name).rglob("*") if path.is_file()
    ]
    data = {path for path in files if path.suffix not in (".py", ".pyc", ".nbi", ".nbc", ".typed")}
    modules = [path for path in files if path.suffix == ".py"]
    assert data - {one for module in modules for one in code.resources_of(module)} == set()


def test_a_step_that_reads_sealed_rows_spills_only_into_the_vault(home):
    spill = partial(constant, sql="current_setting('temp_directory')")
    step = Step("reader", "records", "", spill, access="reads_sealed")
    [table] = Store(home, "s", custody=True).build(step).manifest.tables
    assert table.preview[0][0].startswith(str(home.vault("s")))
