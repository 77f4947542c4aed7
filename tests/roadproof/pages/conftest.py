from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pyarrow as pa
import pytest

from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.families.lightgbm import Trees, average
from roadproof.models.features import fit_features
from roadproof.models.model import Model
from roadproof.models.settings import Modelling
from roadproof.models.thresholds import Thresholds
from roadproof.pages.codebook import Field
from roadproof.pages.explorer import explorer_data
from roadproof.pages.export import About, page_files
from roadproof.pages.what_if import what_if_data

ABOUT = About("Simulated <i>crashes</i>", "main", None, "Free <b>to</b> use", what_if=True)
AWKWARD = ["<script>alert(1)</script>", "__proto__", "constructor", "a&b=c#d%", "ΟΔΟΣ", "İl"]
SURFACES = [("9", "ice"), ("11", "dry"), ("12", "<b>wet</b>")]
FIELDS = [
    Field("town", "Town", "place", "category", [], [], True),
    Field("lat", "Latitude", "place", "number", [], [], True),
    Field("lon", "Longitude", "place", "number", [], [], True),
    Field("when", "Reported", "time", "datetime", [], [], False),
    Field("day", "Day", "time", "date", [], [], False),
    Field("clock", "Clock", "time", "time", [], [], False),
    Field("surface", "Surface", "road", "category", SURFACES, [], False),
    Field("__proto__", "<script>", "road", "category", [], [], False),
    Field("speed", "Speed", "road", "integer", [], [50, 80], False),
    Field("lit", "Lit", "road", "boolean", [], [], False),
]
DERIVED = [
    {"latitude": "lat", "longitude": "lon", "km": [5, 50]},
    {"rate": ["__proto__", "lit", "speed"], "widths": {"speed": [25]}},
]


def _crashes(classes, rows=4000):
    """Simulated crashes with a field of every type, each of which bears on the class."""
    rng = np.random.default_rng(classes)
    town, surface, odd = (rng.integers(size, size=rows) for size in (300, 3, len(AWKWARD)))
    town[: rows // 2] %= 10
    when = np.datetime64("2021-01-01", "us") + rng.integers(3e7, size=rows).astype("m8[s]")
    day, clock = rng.permutation(when).astype("M8[D]"), rng.integers(86_400, size=rows)
    columns = {
        "town": np.array([f"Évry {one}" for one in range(300)])[town],
        "lat": rng.normal(0, 0.4, rows),
        "lon": rng.normal(-73, 0.4, rows),
        "when": when,
        "day": day,
        "clock": pa.array(clock * 10**6).cast(pa.time64("us")).to_pylist(),
        "surface": np.array([code for code, _ in SURFACES])[surface],
        "__proto__": np.array(AWKWARD)[odd],
        "speed": rng.integers(120, size=rows),
        "lit": rng.random(rows) < 0.5,
    }
    risk = 3 * (town < 3) + 2 * columns["lat"] + (surface == 0) + odd % 2 + columns["speed"] / 80
    risk += (clock > 70_000) - 0.7 * columns["lit"] + np.is_busday(day) - 4.5
    y = (rng.gumbel(size=(rows, classes)) + np.outer(risk, np.linspace(0, 1, classes))).argmax(1)
    fields = {name: pa.array(one, mask=rng.random(rows) < 0.04) for name, one in columns.items()}
    order, names = np.arange(rows), ("slight", "<i>grave</i>", "fatal")[:classes]
    return Examples(pa.array(order), pa.table(fields), y, names, 1, order, order < 0)


def _fit(examples, **settings):
    """Two boosters averaged, as a shipped model is, and calibrated on other records."""
    modelling, apart = Modelling(**settings), np.arange(len(examples)) % 5 == 0
    features, design = fit_features(examples.take(~apart), modelling.derived, 0)
    outputs = len(examples.classes) if len(examples.classes) > 2 else 1
    fixed = {"objective": "multiclass" if outputs > 1 else "binary", "num_class": outputs}
    fixed |= {"min_data_per_group": 10, "feature_fraction": 0.5, "num_threads": 1, "verbose": -1}
    data = lgb.Dataset(design.x, design.y, categorical_feature=design.categorical)
    members = [lgb.train(fixed | {"num_leaves": leaves}, data, 20) for leaves in (5, 63)]
    trees = Trees(lgb.Booster(model_str=average(members)), 1)
    raw = trees.predict(features.matrix(examples.take(apart).fields))
    calibration = Calibration.fit(raw, examples.y[apart])
    thresholds = Thresholds.fit(calibration.apply(raw), examples.classes, examples.focus, modelling)
    names = tuple(examples.fields.column_names)
    return Model("lightgbm", examples.classes, names, (), features, trees, calibration, thresholds)


@pytest.fixture(scope="session")
def fit():
    return _fit


@pytest.fixture(scope="session")
def simulated():
    """Examples and their model."""

    def make(classes=2, focus=1, **settings):
        examples = replace(_crashes(classes), focus=focus)
        return examples, _fit(examples, derived=DERIVED, **settings)

    return make


@pytest.fixture(scope="session")
def fields():
    return FIELDS


@pytest.fixture
def visit(browser, tmp_path):
    """Opens files from disk. A page that logs an error, or asks for anything else, fails the test."""
    from roadproof import report

    context, faults = browser.new_context(timezone_id="America/Montreal"), []
    context.on("weberror", lambda error: faults.append(error.error.message))
    context.on("console", lambda line: line.type == "error" and faults.append(line.text))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    context.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url)
    )
    (tmp_path / "main").mkdir()
    (tmp_path / "site.css").symlink_to(f"{report.__path__[0]}/static/site.css")

    def open_page(files, fragment=""):
        for name, content in files.items():
            (tmp_path / "main" / name).write_bytes(content)
        page = context.new_page()
        page.goto((tmp_path / "main" / next(iter(files))).as_uri() + fragment)
        page.evaluate("roadproof.ready.then(() => {}, () => {})")
        return page

    open_page.faults = faults
    yield open_page
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def explorer_files():
    return lambda examples, fields: page_files("explorer", explorer_data(examples, fields), ABOUT)


@pytest.fixture(scope="session")
def what_if_files():
    def files(examples, model, fields):
        data = what_if_data(model, examples, examples, fields, 0)
        return page_files("what-if", data, ABOUT, difference="It stands in for another.")

    return files
