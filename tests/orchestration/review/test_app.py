import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

SIDE = {"changes": {"configuration": "side_impact"}, "quote": "front of OV", "why": "T-bone"}


def test_the_queue_lists_each_record_once_with_the_pending_first(claims):
    ana = claims.reviewer()
    assert [record for record, _ in ana.listed()] == ["c1", "c2", "c3", claims.odd_id]
    ana.decide("c3")
    ana.decide("c1", **SIDE)
    assert ana.listed(reason="needs_review") == [
        (claims.odd_id, "pending"),
        ("c3", "accepted"),
        ("c1", "changed"),
    ]
    assert "2 pending</strong> · 1 accepted · 1 changed" in ana.client.get("").text
    assert "2 pending" in ana.client.get("../").text


def test_paging_reaches_every_record_once(claims):
    claims.publish(
        """DELETE FROM review_queue;
        INSERT INTO review_queue SELECT 'r' || n, 'abstained', NULL, n, 'pending' FROM range(120) t(n)"""
    )
    ana = claims.reviewer()
    listed = [record for page in (1, 2, 3) for record, _ in ana.listed(page=page)]
    assert listed == [f"r{n}" for n in range(120)]
    assert ana.listed(page="9" * 5000) == ana.listed(page=3)
    assert ana.listed(page="-1", reason="gone") == ana.listed()


def test_next_skips_decided_records_and_goes_round(claims):
    ana = claims.reviewer()

    def following(**query):
        return ana.client.get("next", params=query, follow_redirects=True).url.params.get("id")

    ana.decide("c2")
    assert [following(), following(after="c1"), following(after=claims.odd_id)] == [
        "c1",
        "c3",
        "c1",
    ]
    assert following(after="c2", reason="sheet_disputed") is None


def test_accepting_confirms_the_sheet_over_the_reader(claims):
    claims.reviewer().decide("c2")
    [stored] = claims.decisions.log()
    assert (stored.action, stored.by, stored.calls) == ("accept", "Ana", stored.was)
    assert (stored.calls["OV.direction"], stored.calls["IV.direction"]) == ("west", "north")
    assert {name.partition(".")[0] for name in stored.calls if "." in name} == {"IV", "OV"}


def test_a_change_keeps_the_narratives_own_words(claims):
    claims.reviewer().decide("c1", **SIDE | {"quote": "ran the RED; front of ov"})
    [stored] = claims.decisions.log()
    assert stored.quote == "ran the red;\nfront of OV"
    assert (stored.was["configuration"], stored.calls["configuration"]) == (
        "rear_end",
        "side_impact",
    )


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        ({"quote": "hit from behind"}, "not in the narrative"),
        ({"quote": "."}, "not in the narrative"),
        ({"quote": " "}, "needs a quote"),
        ({"why": " "}, "your name and a reason"),
        ({"by": ""}, "your name and a reason"),
        ({"changes": {"configuration": "rollover"}}, "Choose from: rear_end"),
        ({"changes": {"label": "rear_end"}}, "no call named 'label'"),
        ({"after": "first"}, "Check after"),
        ({"undo": True}, "no decision to undo"),
        ({"record_id": "sealed"}, "no record 'sealed'"),
    ],
)
def test_a_bad_decision_is_refused_with_its_cause(claims, wrong, told):
    ana = claims.reviewer()
    answer = ana.send(ana.open("c1"), **SIDE | wrong)
    assert answer.is_client_error
    assert told in answer.json()["error"]
    assert claims.decisions.log() == []


def test_a_record_that_nothing_doubts_can_be_changed_and_joins_the_queue(claims):
    ana = claims.reviewer()
    ana.decide("quiet", changes={"IV.direction": None}, quote="Main St", why="It runs both ways")
    assert ana.listed(reason="reviewed") == [("quiet", "changed")]
    ana.decide("quiet", undo=True)
    assert "quiet" not in dict(ana.listed())


def test_a_vehicle_that_the_reader_missed_can_be_added_and_taken_away(claims):
    ana, why = claims.reviewer(), {"quote": "V1 S/B", "why": "Read by eye"}
    ana.decide("c3", changes={"V1.direction": "south"}, **why)
    stored = claims.decisions.log("c3")[-1]
    assert {call: value for call, value in stored.calls.items() if "." in call} == {
        "V1.direction": "south"
    }
    ana.decide("c3", changes={"V1.direction": None}, **why)
    stored = claims.decisions.log("c3")[-1]
    assert (stored.action, "V1.direction" in stored.calls) == ("change", False)


def test_of_reviewers_who_decide_at_once_one_wins_and_the_others_are_told_who(claims):
    reviewers = [claims.reviewer(name) for name in ("Ana", "Ben", "Chi", "Dev")]
    opened = reviewers[0].open("c1")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda one: one.send(opened, **SIDE), reviewers))
    [stored] = claims.decisions.log()
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert all(f"{stored.by} changed c1" in one.text for one in answers if one.is_error)


def test_what_a_rebuild_changed_meanwhile_is_not_accepted_unseen(claims):
    ana = claims.reviewer()
    first, second = ana.open("c1"), ana.open("c2")
    claims.publish("""UPDATE cases SET sheet = '{}' WHERE record_id = 'c1'""")
    assert "A rebuild changed c1" in ana.send(first).json()["error"]
    assert ana.send(second).is_success


def test_a_narrative_revised_after_its_decision_says_so(claims):
    ana = claims.reviewer()
    ana.decide("c1")
    assert "has been revised" not in ana.client.get("case?id=c1").text
    claims.publish("UPDATE cases SET text = 'IV was parked.'")
    assert "revised since Ana decided" in ana.client.get("case?id=c1").text


def test_a_narrative_that_has_not_been_read_cannot_be_changed_as_a_plain_record(claims):
    study = "kind: narratives\nsource: {files: [data]}\ntext: text\nsplit: {strategy: none}\n"
    claims.home.study_file("claims").write_text(study)
    claims.publish("ALTER TABLE cases RENAME TO records")
    ana = claims.reviewer()
    answer = ana.send(ana.open("c1"), changes={"label": "side_impact"}, why="T-bone")
    assert "stopped before it had all that a reviewer must see" in answer.json()["error"]


def test_the_page_answers_while_the_database_is_replaced(claims):
    ana = claims.reviewer()
    with ThreadPoolExecutor(2) as pool:
        publishing = pool.submit(lambda: [claims.publish() for _ in range(3)])
        while not publishing.done():
            assert len(ana.listed()) == 4
            ana.open("c1")
        publishing.result()


def test_a_study_that_is_missing_or_unbuilt_says_what_to_do(claims):
    ana = claims.reviewer()
    assert "It has claims" in ana.client.get("../other/").text
    shutil.rmtree(claims.home.derived("claims"))
    assert "roadproof build claims" in ana.client.get("").text
    assert "roadproof build claims" in ana.client.get("../").text
    assert not claims.home.state.exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
        {"Host": "example.test", "Origin": "http://example.test"},
    ],
)
def test_another_site_cannot_decide(claims, headers):
    ana = claims.reviewer()
    opened = ana.open("c1")
    assert ana.send(opened, headers).status_code in (400, 403)
    assert claims.decisions.log() == []
    assert ana.send(opened, {"Origin": claims.address, "Sec-Fetch-Site": "same-origin"}).is_success


def test_another_site_can_link_to_the_page_but_not_fetch_or_frame_it(claims):
    def get(destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return claims.reviewer().client.get("case?id=c1", headers=headers)

    assert [get(one).status_code for one in ("document", "iframe", "empty")] == [200, 403, 403]
    policy = get("document").headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
