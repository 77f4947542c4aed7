import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

# The tests must never reach a developer's own deployment.
for variable in ("ROADPROOF_POSTGRES_URL", "ROADPROOF_REDIS_URL", "ROADPROOF_SITES_URL"):
    os.environ.pop(variable, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ROADPROOF_REAL_DATA")
    if not folder:
        pytest.skip("set ROADPROOF_REAL_DATA to the folder of real extracts")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("install Chromium, on the PATH, for the tests in a browser")
    quiet = [
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """A home with the study `city` built, made once for all workers. Tests work on copies."""
    from tests.homes import TestHome

    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    with FileLock(shared / "built.lock"):
        if not (shared / "built").exists():
            home = TestHome(tmp_path_factory.mktemp("building"))
            home.write_city()
            home.run("build")
            home.root.rename(shared / "built")
    return shared / "built"


@pytest.fixture
def home(tmp_path):
    """An empty home, under a name that needs quoting."""
    from tests.homes import TestHome

    return TestHome(tmp_path / "l'été [2] home")


@pytest.fixture
def built(built_once, home):
    """A built home that has been moved since."""
    shutil.copytree(built_once, home.root, dirs_exist_ok=True)
    return home
