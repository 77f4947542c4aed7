"""One frozen model judged on its share of the holdout."""

from typing import Protocol, runtime_checkable

import pyarrow as pa

from roadproof.evaluation.judging import Entrant, judge, judged_alike
from roadproof.evaluation.predictor import Predictor
from roadproof.examples import Examples


@runtime_checkable
class Contender(Protocol):
    """A model with rivals and tables of its own, which the holdout must answer for too."""

    def judge(
        self, examples: Examples, part: str, seed: int
    ) -> tuple[dict[str, pa.Table], pa.Table]:
        """The aggregate tables, and each record's prediction."""


class OtherLabels(Protocol):
    """Columns that say more of a record than its class, and that the model can be scored on too."""

    @property
    def fields(self) -> list[str]:
        """Their names."""

    def judge(self, model: Predictor, examples: Examples, seed: int) -> dict[str, pa.Table]:
        """The aggregate tables. The examples' fields hold these columns, after the model's own."""


def judge_holdout(
    model: Predictor, examples: Examples, seed: int
) -> tuple[dict[str, pa.Table], pa.Table]:
    """The aggregate tables, and each record's prediction."""
    if isinstance(model, Contender):
        return model.judge(examples, "holdout", seed)
    made = {"selected": model.predict(examples.fields), **model.baselines(len(examples), seed)}
    entrants = {Entrant(n, "holdout"): one for n, one in judged_alike(examples, made).items()}
    shipped = entrants[Entrant("selected", "holdout")]
    return judge(entrants, seed), shipped.identified(examples.record_id, made["selected"].abstained)
