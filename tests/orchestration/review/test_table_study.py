from playwright.sync_api import expect

from tests.homes import crashes
from tests.reviewing import Reviewer, web


def test_a_label_changed_in_a_table_study_is_published_by_the_next_build(built, page):
    query = "SELECT record_id, label, remark FROM review_queue JOIN records USING (record_id)"
    record, label, remark = built.sql(query)[0]
    other = "none" if label == "injury" else "injury"
    with web(built) as address:
        page.add_init_script("localStorage.setItem('roadproof.reviewer', 'Ana')")
        page.goto(f"{address}/review/city/case?id={record}")
        expect(page.locator("#fields")).to_contain_text(remark)
        with page.expect_navigation():
            page.keyboard.type(f"1{other[0]}\nThe police report says so\n")

        sealed = min(built.sealed())
        assert page.goto(f"{address}/review/city/case?id={sealed}").status == 404
        assert not any(secret in page.content() for secret in built.secrets())
    built.run("build")
    assert built.sql('SELECT record_id, value, was, "by" FROM decisions') == [
        (record, other, label, "Ana")
    ]
    assert built.sql("SELECT record_id FROM review_queue WHERE status = 'changed'") == [(record,)]


def test_a_decision_is_reopened_by_a_revision_and_not_by_a_new_column(built):
    rows = [row for row in crashes(2020) if row["id"] not in built.sealed()]
    revised, kept = rows[0]["id"], rows[1]["id"]
    with web(built) as address:
        ana = Reviewer(address, "city")
        ana.decide(revised)
        ana.decide(kept)
        again = [row | {"note": "new"} for row in crashes(2020)]
        next(row for row in again if row["id"] == revised)["remark"] = "It was icy after all"
        built.write_rows("2020.csv", again)
        built.run("build", "--until", "records")
        assert built.sql("SELECT record_id FROM decisions") == [(kept,)]
        assert built.sql(
            "SELECT record_id, status, detail FROM review_queue WHERE reason = 'revised'"
        ) == [(revised, "pending", "It has changed since Ana decided it: remark.")]
        assert ana.listed(reason="revised") == [(revised, "pending")]
        ana.decide(revised)
        assert ana.listed(reason="revised") == [(revised, "accepted")]
    assert built.step("decisions")("SELECT record_id FROM decisions ORDER BY 1") == [
        (revised,),
        (kept,),
    ]
