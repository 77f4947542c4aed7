"""The calls that a sheet makes beside the configuration, and a reader's score against them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.examples import Examples
from roadproof.narratives.calls import calls_of, choices, resolve, understand
from roadproof.narratives.reading import NOT_STATED, Reading, Stated
from roadproof.tables import rows_of, table_of, with_constants

if TYPE_CHECKING:
    from roadproof.evaluation.predictor import Predictor
    from roadproof.narratives.model import NarrativeModel


@dataclass(frozen=True)
class SheetColumn:
    """The column that makes one call."""

    call: str
    name: str
    codes: dict[str, str]
    """What its codes stand for, by their lower case."""

    def value(self, written: str | None) -> str | None:
        """None for a blank, and for words that name no value of the call."""
        written = written or ""
        return understand(self.call, self.codes.get(written.lower(), written))

    def read(self, reading: Reading) -> str:
        """The reader's value of the call."""
        return calls_of(reading).get(resolve(reading, self.call), Stated()).value or NOT_STATED


@dataclass(frozen=True)
class Sheet:
    """All of those columns."""

    columns: Sequence[SheetColumn]

    @property
    def fields(self) -> list[str]:
        """Their names."""
        return [column.name for column in self.columns]

    def judge(self, model: "Predictor", examples: Examples, seed: int) -> dict[str, pa.Table]:
        """Each call's accuracy, and its precision and recall by value. Aggregates only.

        A case counts where the sheet makes the call, and is wrong if the reader does not.
        """
        readings = [one.reading for one in cast("NarrativeModel", model).checked(examples.fields)]
        stacks: dict[str, list[pa.Table]] = {}
        for column in self.columns:
            for name, table in _scores(column, readings, examples, seed):
                about = {"part": "holdout", "call": column.call, "sheet_column": column.name}
                stacks.setdefault(name, []).append(with_constants(table, **about))
        return {name: pa.concat_tables(stack) for name, stack in stacks.items()}


def _scores(
    column: SheetColumn, readings: Sequence[Reading], examples: Examples, seed: int
) -> Iterator[tuple[str, pa.Table]]:
    from roadproof.evaluation.judging import Judged
    from roadproof.metrics.scores import Score

    values = (*choices(column.call, ()), NOT_STATED)
    written = examples.fields[column.name].cast(pa.string()).to_pylist()
    y = np.array([values.index(column.value(one) or NOT_STATED) for one in written])
    read = np.array([values.index(column.read(one)) for one in readings])
    blank = values.index(NOT_STATED)
    sure = np.eye(len(values))[read]
    judged = Judged(y, sure, read, examples.cluster, values, 0, weight=examples.weight)
    judged = judged.take(y != blank)
    if len(judged.y):
        tables = judged.tables(seed, detailed=False)
        score = next(one for one in rows_of(Score, tables["scores"]) if one.metric == "accuracy")
        unread = pa.array([int((judged.predicted == blank).sum())])
        yield "call_scores", table_of(Score, [score]).append_column("not_stated", unread)
        yield "call_class_scores", tables["class_scores"].filter(pc.field("label") != NOT_STATED)
