import itertools

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from roadproof.bounds.cells import Cells
from roadproof.bounds.tally import Tally
from roadproof.simulate.population import Population


def test_worked_case(worked):
    tally = Tally.of(worked.counts)
    assert [tally.ceiling(m) for m in (1, 2, 3, 4)] == pytest.approx([0.9, 6 / 7, 6 / 7, 0.75])
    assert np.isnan(tally.ceiling(5))
    assert (tally.mixed_share(), tally.lone_share()) == pytest.approx((0.4, 0.3))
    assert (tally.entropy(), tally.entropy(2)) == pytest.approx((0.324511, 0.463587), abs=1e-6)
    assert tally.disagreement() == pytest.approx(4 / 7 * 0.5)


def test_figures_match_brute_force(random_records):
    codes, y = random_records
    cells = Cells.of(codes, y, 3)
    tally = Tally.of(cells.counts)
    members = [y[cells.of_record == cell].tolist() for cell in range(len(cells.first))]
    repeated = [labels for labels in members if len(labels) > 1]
    disagree = [np.mean([a != b for a, b in itertools.combinations(c, 2)]) for c in repeated]
    nats = mutual_info_score(y, y) - mutual_info_score(y, cells.of_record)
    assert tally.ceiling() == pytest.approx(sum(max(map(c.count, c)) for c in members) / len(y))
    assert tally.entropy() == pytest.approx(nats / np.log(2))
    assert tally.disagreement() == pytest.approx(
        np.average(disagree, weights=[*map(len, repeated)])
    )


def test_dense_cells_give_the_true_figures():
    truth = Population.invent(2, 3, 3, seed=0)
    counts = np.random.default_rng(0).multinomial(
        200_000, (truth.shares[:, None] * truth.chances[0]).ravel()
    )
    tally = Tally.of(counts.reshape(-1, 3))
    agreement = truth.shares @ (truth.chances[0] ** 2).sum(axis=1)
    assert (tally.ceiling(), tally.entropy(), tally.disagreement()) == pytest.approx(
        (truth.best_accuracy, truth.entropy, 1 - agreement), abs=0.006
    )
