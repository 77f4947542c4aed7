"""The one definition of a model's inputs, for training, scoring and the browser."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.models.folds import Rows
from roadproof.models.lookups import Lookup, keys_of, numbers_of
from roadproof.models.settings import Cells, Rate
from roadproof.seeds import derive_seed

Matrix = NDArray[np.float64]
Kind = Literal["number", "category", "hour", "weekday", "month", "rate", "count"]

MOST_LEVELS = 32
_KM_PER_DEGREE = 111.2


@dataclass(frozen=True)
class Input:
    """One column of the matrix. NaN is blank.

    A `number` is the field itself, with true as 1. A `category` is the position of the lower-case
    value in `levels`, where blank is "" and any other value is NaN. `hour` is hour + minute / 60,
    `weekday` has Monday 0, and `month` January 1. A `rate` or `count` is that `column` of the
    values of that `lookup`.
    """

    name: str
    kind: Kind
    fields: list[str]
    """The fields that it comes from, under which its SHAP value belongs."""
    levels: list[str] = field(default_factory=list)
    lookup: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class Design:
    """Labelled records as a matrix, in the form that every family takes."""

    x: Matrix
    y: NDArray[np.int64]
    n_classes: int
    inputs: tuple[Input, ...]
    weight: Matrix | None = None
    """Sampling weights, scaled to a mean of 1 so that penalties mean what they do without them."""

    @classmethod
    def of(cls, x: Matrix, examples: Examples, inputs: tuple[Input, ...]) -> Self:
        weight = None if examples.weight is None else examples.weight / examples.weight.mean()
        return cls(x, examples.y, len(examples.classes), inputs, weight)

    @property
    def class_totals(self) -> NDArray[Any]:
        """The records, or the weight, of each class."""
        return np.bincount(self.y, self.weight, self.n_classes)

    @property
    def categorical(self) -> list[int]:
        return [at for at, one in enumerate(self.inputs) if one.kind == "category"]

    def rows(self, kept: Rows) -> Self:
        """These records only, given in order."""
        if len(kept) == len(self.y):
            return self
        weight = None if self.weight is None else self.weight[kept] / self.weight[kept].mean()
        return replace(self, x=self.x.T.take(kept, axis=1).T, y=self.y[kept], weight=weight)

    def columns(self, kept: Sequence[int]) -> Self:
        """The same records with these inputs only."""
        return replace(self, x=self.x[:, kept], inputs=tuple(self.inputs[at] for at in kept))


@dataclass(frozen=True)
class Features:
    """How fields become a matrix."""

    inputs: tuple[Input, ...]
    lookups: tuple[Lookup, ...]

    def matrix(self, fields: pa.Table) -> Matrix:
        """The inputs of records that did not fit the look-up tables."""
        return _matrix(self.inputs, fields, [lookup.values(fields) for lookup in self.lookups])

    def design(self, examples: Examples) -> Design:
        return Design.of(self.matrix(examples.fields), examples, self.inputs)

    def to_json(self) -> dict[str, Any]:
        return {
            "inputs": [asdict(one) for one in self.inputs],
            "lookups": [lookup.to_json() for lookup in self.lookups],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(Input(**one) for one in stored["inputs"]),
            tuple(Lookup.from_json(one) for one in stored["lookups"]),
        )


def fit_features(
    examples: Examples, derived: Sequence[Rate | Cells], seed: int, kept: Rows | None = None
) -> tuple[Features, Design]:
    """The definition, and these records' own inputs, whose rates come from other clusters.

    With `kept`, distinct positions in order, all records fit it but only those get inputs.
    """
    kept = None if kept is None or len(kept) == len(examples) else kept
    fields, n_classes = examples.fields, len(examples.classes)
    inputs = [one for name in fields.column_names for one in _plain_inputs(fields, name)]
    many_valued = [Rate(rate=one.fields) for one in inputs if len(one.levels) > MOST_LEVELS]
    inputs = [one for one in inputs if len(one.levels) <= MOST_LEVELS]
    places = {
        name: place for one in (*many_valued, *derived) for name, *place in _places(fields, one)
    }
    random = np.random.default_rng(derive_seed(seed, "look-up order"))
    turn = random.permutation(examples.cluster.max() + 1)[examples.cluster]
    lookups, values = [], []
    for at, (place, (names, widths)) in enumerate(places.items()):
        lookup, out_of_fold = Lookup.fit(fields, names, widths, examples.y, n_classes, turn)
        lookups.append(lookup)
        values.append(out_of_fold if kept is None else out_of_fold[kept])
        inputs += [
            Input(f"rate of {examples.classes[one]} by {place}", "rate", names, [], at, one)
            for one in ([examples.focus] if n_classes == 2 else range(n_classes))
        ]
        inputs.append(Input(f"records by {place}", "count", names, [], at, n_classes))
    features = Features(tuple(inputs), tuple(lookups))
    own = examples if kept is None else examples.take(kept)
    return features, Design.of(_matrix(inputs, own.fields, values), own, features.inputs)


def fold_designs(
    examples: Examples, train: Rows, scored: Rows, derived: Sequence[Rate | Cells], seed: int
) -> tuple[Design, Design]:
    """The inputs of both sides of a fold, from features fitted on its training side alone."""
    features, design = fit_features(examples.take(train), derived, seed)
    return design, features.design(examples.take(scored))


def require_variation(fields: pa.Table) -> None:
    """Refuse features from which nothing can be learnt."""
    for column in fields.columns:
        if column.null_count < len(column) and len(column.unique()) > 1:
            return
    raise RoadproofError(
        f"Every feature ({', '.join(fields.column_names)}) is blank or the same in all records, so "
        "no model can be fitted. Check the columns' types and the experiment's filter."
    )


def _is_category(fields: pa.Table, name: str) -> bool:
    kind = fields[name].type
    return not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def _plain_inputs(fields: pa.Table, name: str) -> list[Input]:
    if _is_category(fields, name):
        return [Input(name, "category", [name], keys_of(fields, [name], [None]).distinct)]
    kind = fields[name].type
    if not pa.types.is_temporal(kind):
        return [Input(name, "number", [name])]
    parts: list[Kind] = [] if pa.types.is_date(kind) else ["hour"]
    if not pa.types.is_time(kind):
        parts += ["weekday", "month"]
    return [Input(f"{part} of {name}", part, [name]) for part in parts]


def _places(fields: pa.Table, derived: Rate | Cells) -> Iterator[tuple[str, Any, Any]]:
    """The name, fields and widths of each look-up table that a declaration asks for."""
    if isinstance(derived, Cells):
        names = [derived.latitude, derived.longitude]
        for km in derived.km:
            yield f"{km:g} km cell of {', '.join(names)}", names, [km / _KM_PER_DEGREE] * 2
        return
    names = derived.rate
    whole = [None if _is_category(fields, name) else 1.0 for name in names]
    if not derived.widths:
        yield ", ".join(names), names, whole
    for cut, lengths in derived.widths.items():
        for length in lengths:
            widths = [
                length if name == cut else one for name, one in zip(names, whole, strict=True)
            ]
            yield f"{', '.join(names)} ({cut} in steps of {length:g})", names, widths


def _matrix(inputs: Sequence[Input], fields: pa.Table, values: Sequence[Matrix]) -> Matrix:
    x = np.empty((fields.num_rows, len(inputs)), order="F")
    for at, one in enumerate(inputs):
        x[:, at] = _plain(one, fields) if one.lookup is None else values[one.lookup][:, one.column]
    return x


def _plain(one: Input, fields: pa.Table) -> Matrix:
    column = fields[one.fields[0]]
    if column.null_count == len(column) and one.kind != "category":
        return np.full(len(column), np.nan)
    match one.kind:
        case "category":
            known = {level: at for at, level in enumerate(one.levels)}
            position = keys_of(fields, one.fields, [None]).positions(known)
            return np.where(position < 0, np.nan, position)
        case "hour":
            return numbers_of(pc.hour(column)) + numbers_of(pc.minute(column)) / 60
        case "weekday":
            return numbers_of(pc.day_of_week(column))
        case "month":
            return numbers_of(pc.month(column))
    return numbers_of(column)
