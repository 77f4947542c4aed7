import subprocess
import sys

import pytest

from roadproof.narratives.claude.connection import TRIES
from roadproof.narratives.claude.reader import passing_failures
from tests.fake_claude import Fault, Reply, answer

BUILD = """
import sys
from roadproof.narratives.claude.reader import ClaudeReader, ClaudeSettings
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from tests.fake_claude import client_at
from warehouse.answers import AnswerStore, Home

url, home, *texts = sys.argv[1:]
store, settings = AnswerStore(Home.at(home)), ClaudeSettings(batch_from=1)
ClaudeReader(lambda: client_at(url), store, settings, DEFAULT_CONFIGURATIONS, {}, []).read(texts)
"""


def foreign_batch(claude, size):
    params = {"model": "other", "messages": [{"content": "someone else's"}]}
    requests = [{"custom_id": str(number), "params": params} for number in range(size)]
    claude.act("create", "", {}, {"requests": requests})
    del claude.paid[-size:]


@pytest.mark.parametrize("moment", ["create", "retrieve"])
def test_a_killed_build_is_resumed_and_not_resubmitted(
    claude, reader, texts, tmp_path, request, moment
):
    """At "create" the API has the batch, and the build has not heard its id."""
    foreign_batch(claude, len(texts))
    claude.faults[moment].append(Fault("hang", after_acting=True))
    command = [sys.executable, "-c", BUILD, claude.url, tmp_path, *texts]
    with subprocess.Popen(command, cwd=request.config.rootpath) as build:
        reached = claude.seen[moment].wait(60)
        build.kill()
    assert reached
    for size in (len(texts), 3, len(texts)):
        foreign_batch(claude, size)
    estimate = reader().estimate(texts)
    assert (estimate.submitted, estimate.to_send) == (len(texts), 0)

    readings = reader().read([*texts, "a new one"])
    assert {one.configuration.value for one in readings} == {"rear_end"}
    assert sorted(claude.paid) == sorted([*texts, "a new one"])


def test_it_waits_for_the_batch_to_end(claude, reader, texts):
    claude.batches_end, said = False, []

    def progress(message):
        said.append(message)
        claude.batches_end = len(said) > 3

    assert not passing_failures(reader(batch_from=1).read(texts, progress))
    assert said[1:] == ["Waiting for batch msgbatch_0, of 12 narratives."] * 3


def test_only_items_without_an_answer_are_sent_again(claude, reader, texts):
    lost = dict(zip(texts, ["expired", "canceled", "errored"], strict=False))
    claude.respond = lambda text: Reply(outcome=lost[text]) if text in lost else answer("head_on")
    readings = reader(batch_from=1).read(texts)
    assert passing_failures(readings) == [one.failure for one in readings[:3]]
    assert "expired" in readings[0].failure
    lost.clear()
    assert not passing_failures(reader(batch_from=1).read(texts))
    assert sorted(claude.paid) == sorted(texts)


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("create", Fault(429)),
        ("create", Fault(529)),
        ("create", Fault(502, after_acting=True)),
        ("create", Fault("drop", after_acting=True)),
        ("create", Fault("cut")),
        ("list", Fault(529)),
        ("retrieve", Fault(500)),
        ("results", Fault("cut")),
    ],
)
def test_a_fault_at_any_step_ends_in_one_batch(claude, reader, texts, route, fault):
    claude.faults[route].append(fault)
    assert not passing_failures(reader(batch_from=1).read(texts))
    assert len(claude.batches) == 1


def test_a_batch_that_never_arrived_is_not_mistaken_for_an_earlier_one(claude, reader, texts):
    claude.respond = lambda text: Reply(outcome="expired")
    reader(batch_from=1).read(texts)
    claude.respond = lambda text: answer("rear_end")
    claude.faults["create"].append(Fault("drop"))
    assert "did not reach" in passing_failures(reader(batch_from=1).read(texts))[0]
    assert not passing_failures(reader(batch_from=1).read(texts))


def test_a_batch_stays_open_through_an_outage(claude, reader, texts):
    claude.faults["retrieve"].extend([Fault(503)] * 2 * TRIES)
    for batch_from in (1, 500):
        assert len(passing_failures(reader(batch_from=batch_from).read(texts))) == len(texts)
    assert not passing_failures(reader().read(texts))
    assert sorted(claude.paid) == sorted(texts)


def test_a_batch_that_is_gone_counts_in_full_and_blocks_nothing(claude, reader, texts):
    most = reader(batch_from=1).estimate(texts).at_most
    claude.faults["retrieve"].append(Fault(404))
    assert "was deleted" in passing_failures(reader(batch_from=1).read(texts))[0]
    assert reader().estimate(texts).spent == pytest.approx(most)
    assert not passing_failures(reader().read(texts))


def test_a_tight_cap_divides_the_work_among_batches_at_half_price(claude, reader, texts):
    assert not passing_failures(reader(batch_from=1, spending_cap=0.15).read(texts))
    assert len(claude.batches) > 1
    plain = ((12 * 50 + 1250 + 11 * 100) * 2 + 12 * 200 * 10) / 1e6
    assert reader().estimate(texts).spent == pytest.approx(plain / 2)
