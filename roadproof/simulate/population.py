"""A simulated population of cells, small enough that its best accuracy and entropy are exact."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.examples import Examples
from roadproof.seeds import derive_seed
from roadproof.simulate.truth import draw, joined


@dataclass(frozen=True)
class Population:
    """Every combination of some features, with its share of the records and its class chances."""

    codes: NDArray[np.int64]
    """Shape (features, cells)."""
    shares: NDArray[np.float64]
    chances: NDArray[np.float64]
    """Shape (2, cells, classes): on each of two equally likely, unrecorded kinds of day."""

    @classmethod
    def invent(
        cls,
        features: int,
        values: int,
        classes: int,
        *,
        seed: int,
        signal: float = 1.0,
        day_effect: float = 0.0,
    ) -> Self:
        """Skewed features and ever rarer classes.

        `signal` is the spread of the log odds that the features add up to. Each cell adds 0.3 times
        that of its own, which no model can learn from other cells. `day_effect` moves the first
        class's log odds up or down for a whole day.
        """
        rng = np.random.default_rng(derive_seed(seed, "population"))
        codes = np.indices((values,) * features).reshape(features, -1)
        shares = np.prod([rng.dirichlet(np.full(values, 3.0))[code] for code in codes], axis=0)
        effects = np.sum([rng.normal(size=(values, classes))[code] for code in codes], axis=0)
        effects = effects / np.sqrt(features) + rng.normal(0, 0.3, effects.shape)
        days = np.array([-day_effect, day_effect])[:, None, None] * (np.arange(classes) == 0)
        odds = np.exp(signal * effects - 1.5 * np.arange(classes) + days)
        return cls(codes, shares, odds / odds.sum(axis=2, keepdims=True))

    @property
    def best_accuracy(self) -> float:
        return float(self.shares @ self.chances.mean(axis=0).max(axis=1))

    @property
    def entropy(self) -> float:
        """H(Y | X) in bits."""
        chances = self.chances.mean(axis=0)
        return float(-self.shares @ (chances * np.log2(chances)).sum(axis=1))

    def sample(self, rows: int, *, seed: int, rows_a_day: int = 1) -> Examples:
        """Records whose clusters are days. The rarest class is the focus."""
        rng = np.random.default_rng(derive_seed(seed, "sample"))
        cell = rng.choice(len(self.shares), rows, p=self.shares)
        day = np.arange(rows) // rows_a_day
        classes = self.chances.shape[2]
        fields = {f"x{feature}": joined("v", code[cell]) for feature, code in enumerate(self.codes)}
        return Examples(
            record_id=joined("SIM-", np.arange(rows) + 10**9),
            fields=pa.table(fields),
            y=draw(rng, self.chances[rng.integers(2, size=rows)[day], cell]),
            classes=tuple(f"class {j}" for j in range(classes)),
            focus=classes - 1,
            cluster=day,
            validation=np.zeros(rows, bool),
        )
