import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ROADPROOF_REAL_DATA")
    if not folder:
        pytest.skip("set ROADPROOF_REAL_DATA to the folder of real extracts")
    return Path(folder).resolve()
