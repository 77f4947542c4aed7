"""Fits AutoGluon on a folder's train and validation files, and predicts its holdout file.

AutoGluon pins its own library versions, so this runs in an environment of its own.
"""

import sys
import time
from pathlib import Path

if __name__ == "__main__":
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    folder = Path(sys.argv[1])
    train, validation, holdout = (
        pd.read_csv(folder / f"{part}.csv", dtype={"br": str})
        for part in ("train", "validation", "holdout")
    )
    began = time.perf_counter()
    predictor = TabularPredictor(
        "fatal", eval_metric="average_precision", path=str(folder / "models"), verbosity=2
    ).fit(train, validation, presets="medium_quality", excluded_model_types=["FASTAI"])
    (folder / "seconds.txt").write_text(str(time.perf_counter() - began))
    predictor.predict_proba(holdout)[1].to_csv(folder / "risk.txt", index=False, header=False)
