from functools import partial

from orchestration.commands import demo


def test_the_demo_builds_a_report_for_each_simulated_study(home, monkeypatch):
    for name, simulate in demo.SIMULATORS.items():
        [(unit, size)] = [one for one in simulate.keywords.items() if one[0] != "seed"]
        fewer = partial(simulate, **{unit: max(min(size // 2, 300), size // 6)})
        monkeypatch.setitem(demo.SIMULATORS, name, fewer)
    output = home.run("demo").stdout
    assert "All of this data is simulated" in output
    for name in demo.SIMULATORS:
        assert home.status(name)["holdout"] == "sealed"
        assert "Simulated" in (home.results(name) / "site/index.html").read_text(encoding="utf-8")
    found = {one["code"] for one in home.status("simulated-us-accidents")["findings"]}
    assert {"label_tracks_feed", "text_leak"} <= found
