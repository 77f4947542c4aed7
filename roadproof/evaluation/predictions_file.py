"""Reading anyone's predictions: `label`, each `p_<class>`, and perhaps a group and a weight."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.evaluation.judging import Judged
from roadproof.extracts.load import load
from roadproof.extracts.locate import locate
from roadproof.extracts.spelling import loose
from roadproof.sql import connect
from roadproof.study.columns import Column, Source

# Room for probabilities that were rounded to three decimals, for each class.
ROUNDING = 0.0005


@dataclass(frozen=True)
class PredictionsFile:
    """What the file holds, and the columns that grouped and weighted it, if any did."""

    judged: Judged
    group: str | None
    weight: str | None = None


def read_predictions(
    path: Path, group: str | None = None, focus: str | None = None, weight: str | None = None
) -> PredictionsFile:
    """Every row counts, so one that cannot be scored is an error.

    Without `group`, a column named `group` is used, and likewise for `weight`. Without a
    `prediction` column, the most probable class is. The focus is the rarest class unless named.
    """
    header = _read(path, {"label": Column(type="category")}).column_names
    names = [name for name in header if name.lower().startswith("p_")]
    if len(names) < 2:
        raise RoadproofError(
            f"{path.name} needs a column p_<class> for each class, such as p_fatal and p_not_fatal. "
            f"It has: {', '.join(header[:-3])}."
        )
    spelt = {name.lower(): name for name in header}
    group, weight = group or spelt.get("group"), weight or spelt.get("weight")
    if weight and weight.lower() in ("label", "prediction", (group or "").lower()):
        raise RoadproofError(f"{weight} cannot be the weight too. Name a column of its own.")
    classes = tuple(name[2:] for name in names)
    named = Column(codes=dict.fromkeys(classes, ""))  # as text, since 1 and 1.0 may both be classes
    columns = {name: Column(type="number") for name in filter(None, [*names, weight])}
    columns |= {"label": named, "prediction": named.model_copy(update={"optional": True})}
    table = _read(path, columns | ({group: Column(type="category")} if group else {}))
    if not len(table):
        raise RoadproofError(f"{path.name} has a header but no rows.")

    def require(holds: np.ndarray, cause: str) -> None:
        if not holds.all():
            line = table["source_line"][int(holds.argmin())]
            raise RoadproofError(
                f"{path.name}, line {line}: {cause} ({(~holds).sum():,} such rows)."
            )

    proba = np.column_stack([table[name].to_numpy() for name in names])
    require(
        (proba.min(axis=1) >= 0) & (proba.max(axis=1) <= 1),
        "a probability is blank or not from 0 to 1",
    )
    sums = proba.sum(axis=1)
    summing = np.abs(sums - 1) <= ROUNDING * len(classes)
    require(summing, f"the probabilities sum to {sums[summing.argmin()]:.4f}, not to one")

    def indices(column: str) -> np.ndarray:
        found = _class_indices(table[column], classes)
        require(found >= 0, f"the {column} is blank or has no p_ column among {', '.join(names)}")
        return found

    y = indices("label")
    predicted = (
        indices("prediction") if pc.count(table["prediction"]).as_py() else proba.argmax(axis=1)
    )
    groups = None
    if group:
        require(table[group].is_valid().to_numpy(), f"{group} is blank")
        # Numbered groups keep their order, which decides the resamples.
        keys = pc.utf8_lower(table[group]).to_pylist()
        ranks = {key: at for at, key in enumerate(sorted(set(keys), key=lambda k: (len(k), k)))}
        groups = np.array([ranks[key] for key in keys])
    weights = table[weight].to_numpy() if weight else None
    if weights is not None:
        usable = np.isfinite(weights) & (weights >= 0)
        require(usable, f"{weight} is blank, negative or not a finite number")
        require((weights > 0) | weights.any(), f"{weight} is 0, as in every row")
    counts = np.bincount(y, minlength=len(classes))
    at = len(classes) - 1 - int(np.where(counts, counts, len(y) + 1)[::-1].argmin())
    if (
        focus is not None
        and (at := int(_class_indices(pa.chunked_array([[focus]]), classes)[0])) < 0
    ):
        raise RoadproofError(f"The focus {focus!r} is not one of {', '.join(classes)}.")
    return PredictionsFile(
        Judged(
            y,
            proba / sums[:, None] if np.abs(sums - 1).max() > 1e-9 else proba,
            predicted,
            groups,
            classes,
            at,
            weight=weights,
        ),
        group,
        weight,
    )


def _read(path: Path, columns: dict[str, Column]) -> pa.Table:
    source = Source(files=[str(path.absolute())], max_rejects=0)
    with tempfile.TemporaryDirectory() as scratch, connect() as con:
        load(
            con, locate(source, path.parent, Path(scratch)), source, columns, scratch=Path(scratch)
        )
        for line, reason in con.execute(
            "SELECT source_line, reason FROM rejects LIMIT 1"
        ).fetchall():
            raise RoadproofError(f"{path.name}, line {line}: {reason}.")
        return con.sql("FROM extracted").to_arrow_table()


def _class_indices(column: pa.ChunkedArray, classes: tuple[str, ...]) -> np.ndarray:
    """-1 for no class. A leading apostrophe is how a spreadsheet is told that `-x` is text."""
    known = {loose(name): at for at, name in enumerate(classes)}
    exact = {name: at for at, name in enumerate(classes)}
    spelt = pc.unique(column)
    found = [
        exact.get(text, known.get(loose((text or "").removeprefix("'")), -1))
        for text in spelt.to_pylist()
    ]
    return np.array(found, dtype=np.int64)[pc.index_in(column, spelt).to_numpy()]
