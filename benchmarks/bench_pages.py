"""How quickly the pages answer in headless Chromium, on simulated data.

Each time runs from the event until the browser has laid out and painted the frame that follows.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import lightgbm as lgb
import numpy as np
import psutil
import pyarrow as pa
from playwright.sync_api import Browser, Page, sync_playwright

import roadproof.report
from benchmarks import bench_bounds, bench_shap
from benchmarks.timing import peak_megabytes
from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.families.lightgbm import Trees
from roadproof.models.features import fit_features
from roadproof.models.model import Model
from roadproof.models.thresholds import Thresholds
from roadproof.pages.codebook import Field
from roadproof.pages.explorer import explorer_data
from roadproof.pages.export import About, page_files
from roadproof.pages.what_if import raw_values, what_if_data

RECORDS, EVENTS = 1_700_000, 200
ABOUT = About("Simulated records", "benchmark", None, None)

# A message posted from an animation frame is delivered once that frame is painted.
TIMED = """async (events) => {
    const act = ACT, times = [];
    for (let turn = 0; turn < events; turn++) {
        await new Promise(requestAnimationFrame);
        const start = performance.now(), channel = new MessageChannel();
        act(turn);
        await new Promise(done => { channel.port1.onmessage = done; channel.port2.postMessage(0); });
        times.push(performance.now() - start);
    }
    return times;
}"""
EDIT = """turn => {
    const inputs = document.querySelectorAll("input[type=number]"), input = inputs[turn % inputs.length];
    input.value = 2 * Math.sin(turn);
    input.dispatchEvent(new Event("input"));
}"""
# Descriptions of up to four values, which match many records and so are the slowest to count.
CLICK = """turn => {
    const facets = document.querySelectorAll(".facet");
    if (turn % 5 === 4) document.getElementById("clear").click();
    else facets[turn % facets.length].querySelector("input").click();
}"""


def opened(browser: Browser, folder: Path, files: Mapping[str, bytes]) -> tuple[Page, str]:
    """The page from `file://`, and a line on its size and how long it took to open."""
    (folder / "pages").mkdir(exist_ok=True)
    styles = shutil.copy(Path(roadproof.report.__file__).parent / "static/site.css", folder)
    for name, content in files.items():
        (folder / "pages" / name).write_bytes(content)
    page, start = browser.new_page(), time.perf_counter()
    page.goto((folder / "pages" / next(iter(files))).as_uri())
    page.evaluate("roadproof.ready.then(() => {})")
    size = sum(map(len, files.values())) + Path(styles).stat().st_size
    return page, f"{size / 1e6:.2f} MB, opens in {time.perf_counter() - start:.1f} s"


def renderer_peak() -> str:
    """The peak memory of the largest of the browser's page processes."""
    peaks = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, FileNotFoundError):
            if "--type=renderer" in " ".join(process.cmdline()):
                peaks.append(peak_megabytes(Path("/proc", str(process.pid))) or 0)
    return f", peak {max(peaks):,.0f} MB" if any(peaks) else ""


def milliseconds(page: Page, act: str) -> str:
    """Wall times, and the main thread's processor time, which other programs do not lengthen."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    times = page.evaluate(TIMED.replace("ACT", act), EVENTS)
    seconds = {
        one["name"]: one["value"] for one in devtools.send("Performance.getMetrics")["metrics"]
    }
    median, most, worst = np.percentile(times, [50, 95, 100])
    return (
        f"median {median:.1f} ms, 95th percentile {most:.1f} ms, worst {worst:.1f} ms, "
        f"mean processor time {1000 * seconds['TaskDuration'] / EVENTS:.1f} ms{renderer_peak()}"
    )


def numbered(x: np.ndarray, y: np.ndarray) -> Examples:
    rows, fields = np.arange(len(y)), pa.table({f"x{at}": one for at, one in enumerate(x.T)})
    return Examples(pa.array(rows), fields, y, ("slight", "serious"), 1, rows, rows < 0)


def what_if(browser: Browser, folder: Path, booster: lgb.Booster, examples: Examples) -> str:
    names, stages = (
        examples.fields.column_names,
        (Calibration(1, [0, 0]), Thresholds(1, None, None, 0)),
    )
    features, _ = fit_features(examples, [], 0)
    model = Model("lightgbm", examples.classes, tuple(names), (), features, Trees(booster), *stages)
    fields = [Field(name, name, "all", "number", [], [], False) for name in names]
    data = what_if_data(model, examples, examples, fields, 0)
    page, opening = opened(browser, folder, page_files("what-if", data, ABOUT, difference=""))
    times = milliseconds(page, EDIT)
    some = examples.fields[:20]
    explain = "async rows => rows.map(await roadproof.ready).map(score => score.shap)"
    expected = booster.predict(features.matrix(some), pred_contrib=True)
    found = page.evaluate(explain, raw_values(some, names))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    page.close()
    trees = f"{booster.num_trees():,} trees of {booster.params['num_leaves']} leaves"
    return f"what-if edit, {trees}: {times}; {opening}"


def explorer(browser: Browser, folder: Path, records: int) -> str:
    examples = bench_bounds.simulated(records)
    fields = [
        Field(name, name, block, "category", [], [], False)
        for block, names in bench_bounds.BLOCKS.items()
        for name in names
    ]
    files = page_files("explorer", explorer_data(examples, fields), ABOUT)
    page, opening = opened(browser, folder, files)
    times = milliseconds(page, CLICK)
    page.get_by_role("group", name="BICYC").get_by_label("Y,").check()
    matches = np.count_nonzero(examples.fields["BICYC"].to_numpy() == "Y")
    assert page.inner_text("#headline") == f"{matches:,} records match"
    page.close()
    return f"explorer click, {records:,} records of {len(fields)} features: {times}; {opening}"


def run() -> Iterator[str]:
    deep, x = bench_shap.simulated_model()
    y = (deep.predict(x) > np.random.default_rng(0).random(len(x))).astype(np.int64)
    # As many leaves as a shipped ensemble may have, in the small trees that make it longest.
    settings = {"objective": "binary", "num_leaves": 10, "num_threads": 1, "verbose": -1}
    long = lgb.train(settings | {"learning_rate": 0.02}, lgb.Dataset(x[:5000], y[:5000]), 4000)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        for booster in (deep, long):
            yield what_if(browser, Path(folder), booster, numbered(x, y))
        for records in (RECORDS // 100, RECORDS):
            yield explorer(browser, Path(folder), records)
