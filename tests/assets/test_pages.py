import base64
import json
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.homes import FINISHED, QUICK, crashes


def pages_of(home):
    return dict(home.step("main/pages")("FROM kept.files"))


def data_of(files, page):
    return json.loads(files[f"main/{page}.data.js"].partition(b"=")[2].rstrip(b";\n"))


def explained(home):
    return {record for (record,) in home.sql("SELECT record_id FROM reasons")}


def test_the_pages_hold_the_holdout_only_once_it_is_released(built):
    sealed = len(built.sealed())
    for release in ([], ["--release"]):
        files = pages_of(built)
        assert sum(data_of(files, "explorer")["sizes"]) == 1200 - sealed
        assert b"It holds no holdout record" in files["main/what-if.html"]
        assert not explained(built) & built.sealed()
        built.run("open-holdout", "city", FINISHED, *release)
    assert explained(built) >= built.sealed()
    files = pages_of(built)
    assert sum(data_of(files, "explorer")["sizes"]) == 1200
    assert f"{sealed} from the holdout".encode() in files["main/explorer.html"]


def test_the_pages_carry_the_declared_features_and_nothing_else_of_a_record(built):
    files = pages_of(built)
    what_if = data_of(files, "what-if")
    assert [facet["name"] for facet in data_of(files, "explorer")["facets"]] == ["light", "speed"]
    assert {len(start["values"]) for start in what_if["starts"]} == {2}
    features = zlib.decompress(base64.b64decode(what_if["model"]["features"]))
    everything = b"".join([*files.values(), features]).decode()
    private = [row[name] for row in crashes(2020) for name in ("id", "remark", "route")]
    assert not [text for text in [*private, "2020.csv"] if text in everything]
    assert "Licence of the data: Simulated" in everything
    assert "the shipped LightGBM model itself" in everything


def test_without_lightgbm_there_is_only_the_explorer(home):
    models = QUICK | {"families": ["prior"]}
    home.write_city(experiments={"main": {"features": ["light"], "models": models}})
    files = pages_of(home)
    assert "main/explorer.html" in files
    assert not [name for name, content in files.items() if b"what-if.html" in content]
    assert "main/what-if.html" not in files


def test_the_pages_work_from_a_plain_host_and_ask_nothing_of_any_other(built, browser):
    handler = partial(SimpleHTTPRequestHandler, directory=built.results("city") / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, answers = f"http://127.0.0.1:{server.server_port}/", []
        page.on("response", lambda answer: answers.append((answer.url[: len(host)], answer.status)))
        page.on("requestfailed", lambda request: answers.append((request.url, None)))
        page.goto(f"{host}main/what-if.html")
        page.get_by_text("chance of “injury”").first.wait_for()
        page.get_by_role("link", name="Explorer").click()
        page.get_by_label("night").check()
        assert "times the base rate" in page.inner_text("#comparison")
        server.shutdown()
    assert {origin for origin, _ in answers} == {host}
    assert {status for _, status in answers} <= {200, 304}
