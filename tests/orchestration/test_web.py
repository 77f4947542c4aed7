import pytest
from starlette.testclient import TestClient

from orchestration.web.app import application


@pytest.fixture
def client(home):
    home.write_study()
    home.write_study("unbuilt")
    (home.site("city") / "main").mkdir(parents=True)
    (home.site("city") / "index.html").write_text("the report")
    (home.site("city") / "main" / "explorer.html").write_text("the explorer")
    (home.results("city") / "city.duckdb").write_text("every record")
    return TestClient(application(home), base_url="http://127.0.0.1:3001")


def test_it_lists_the_studies_and_serves_their_sites(client):
    listing = client.get("/").text
    assert 'href="studies/city/"' in listing
    assert "roadproof build unbuilt" in listing
    assert client.get("/studies/city").text == "the report"
    assert client.get("/studies/city/main/explorer.html").text == "the explorer"
    assert "roadproof build unbuilt" in client.get("/studies/unbuilt/").text


@pytest.mark.parametrize(
    "path", ["city/%2e%2e/city.duckdb", "city/..%2fcity.duckdb", "%2e%2e/", "city/link", "other/"]
)
def test_it_serves_nothing_outside_a_site(client, home, path):
    (home.site("city") / "link").symlink_to(home.results("city") / "city.duckdb")
    assert client.get(f"/studies/{path}").status_code == 404


def test_it_answers_only_to_loopback_names(client):
    assert client.get("/studies/city/", headers={"Host": "localhost:3001"}).status_code == 200
    assert client.get("/studies/city/", headers={"Host": "example.test"}).status_code == 400


@pytest.mark.parametrize(
    ("host", "origin", "refusal"),
    [
        ("127.0.0.1:8081", "http://127.0.0.1:8081", None),  # a mapped port
        ("reports.example.org", "https://reports.example.org", None),  # a proxy that keeps Host
        ("127.0.0.1:3001", "https://reports.example.org", None),  # and one that does not
        ("127.0.0.1:3001", "http://reports.example.org", "other sites"),
        ("127.0.0.1:8081", "http://127.0.0.1:8082", "other sites"),
        ("reports.example.org", "https://other.example.org", "other sites"),
        ("other.example.org", "https://other.example.org", "Invalid host"),
    ],
)
def test_the_guard_knows_its_own_page_behind_a_proxy(home, monkeypatch, host, origin, refusal):
    monkeypatch.setenv("ROADPROOF_SITES_URL", "https://reports.example.org")
    headers = {"Host": host, "Origin": origin}
    answer = TestClient(application(home)).post("/review/none/decisions", json={}, headers=headers)
    refusals = [words for words in ("other sites", "Invalid host") if words in answer.text]
    assert refusals == ([refusal] if refusal else [])
