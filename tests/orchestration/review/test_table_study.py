from playwright.sync_api import expect

from tests.reviewing import web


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
