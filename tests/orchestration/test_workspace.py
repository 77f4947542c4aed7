import os
import subprocess
import sys

from tests.homes import CHECKOUT


def test_dagster_loads_the_checkout_s_workspace(home):
    home.write_city()
    (dagster := home.root / "dagster").mkdir()
    variables = {
        "ROADPROOF_HOME": str(home.root),
        "DAGSTER_HOME": str(dagster),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", "workspace.yaml"]
    done = subprocess.run(
        command, cwd=CHECKOUT, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "code location roadproof" in done.stdout + done.stderr
