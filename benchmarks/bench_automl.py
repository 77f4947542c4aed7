"""A LightGBM-only build of the `prf` preset beside AutoGluon, scored on July to December 2021.

It opens that holdout, so it is for reporting a frozen default, never for choosing one. It needs
ROADPROOF_REAL_DATA, and in ROADPROOF_AUTOGLUON_PYTHON an interpreter that has autogluon.tabular.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.commands import amend, real_data, roadproof
from benchmarks.timing import Comparison
from roadproof.evaluation.wording import figure
from roadproof.metrics import cluster_interval
from roadproof.metrics.scores import paired_difference
from roadproof.sql import literal
from roadproof.study.loading import load_study


def run() -> Iterator[object]:
    data, python = real_data(), os.environ.get("ROADPROOF_AUTOGLUON_PYTHON")
    if not data or not python:
        yield "skipped: set ROADPROOF_REAL_DATA and ROADPROOF_AUTOGLUON_PYTHON"
        return
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        roadproof(home, "new", "prf", "--from", data / "prf", "--preset", "prf")
        seconds = {}
        for task, ablation, stage in (
            ("files to the calibrated model, audits and bounds included", False, "model"),
            ("the whole default build, with ablation, pages and report", True, "exports"),
        ):
            models = {"families": ["lightgbm"], "ablation": ablation}
            amend(home, "prf", experiments={"main": {"models": models}})
            for stored in ("derived", "vault"):
                shutil.rmtree(home / stored, ignore_errors=True)
            seconds[task] = roadproof(home, "build", "--until", stage)
        for release in ([], ["--release"]):
            roadproof(home, "open-holdout", "prf", "--i-have-finished-tuning", *release)

        fields = load_study(home / "studies/prf.yaml").inputs("main")[0]
        columns = ", ".join("hour(horario) AS hour" if one == "horario" else one for one in fields)
        con = duckdb.connect(home / "results/prf/prf.duckdb", read_only=True)
        for part in ("train", "validation", "holdout"):
            con.execute(
                f"""COPY (SELECT {columns}, (label = 'fatal')::INTEGER AS fatal FROM records
                WHERE part = '{part}' ORDER BY record_id) TO {literal(home / f"{part}.csv")}"""
            )
        held = con.sql(
            """SELECT records.label = 'fatal' AS y, p_fatal, data_inversa AS day
            FROM records JOIN holdout_predictions USING (record_id) ORDER BY record_id"""
        ).fetchnumpy()
        subprocess.run([python, Path(__file__).with_name("autogluon_peer.py"), home], check=True)
        theirs, their_seconds = np.loadtxt(home / "risk.txt"), (home / "seconds.txt").read_text()

    for task, ours in seconds.items():
        yield Comparison(task, ours, "AutoGluon's fit", float(their_seconds))
    y, ours, day = held["y"].astype(int), held["p_fatal"], held["day"]
    for name, risk in (("Roadproof", ours), ("AutoGluon", theirs)):
        yield f"{name}: average precision {figure(vars(cluster_interval(y, risk, day)))}"
    both = (np.column_stack([1 - risk, risk]) for risk in (ours, theirs))
    gap = paired_difference("average_precision", y, *both, day, 1)
    yield f"paired difference by day: {gap.value:+.4f} ({gap.low:+.4f} to {gap.high:+.4f})"
