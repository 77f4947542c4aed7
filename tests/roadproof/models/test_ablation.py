import pytest

from roadproof.models.ablation import Ablation, ablate
from roadproof.models.curve import learning_curve
from roadproof.models.folds import partition
from roadproof.models.plots import plot_ablation, plot_curve, plot_search
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling
from roadproof.tables import table_of

MODELLING = Modelling(trials=3, folds=3)


@pytest.fixture(scope="module")
def searched(crashes):
    return crashes(2400), search_family(crashes(2400), "lightgbm", MODELLING, 0)


def test_only_the_block_with_the_signal_lowers_the_loss(searched):
    blocks = {"crash": ["kind", "speed"], "noise": ["lit", "when"]}
    rows = ablate(*searched, blocks, MODELLING, 0)
    helps = {(row.block, row.test) for row in rows if row.metric == "log_loss" and row.high < 0}
    assert helps == {("crash", "alone"), ("crash", "added"), ("crash", "permuted")}
    assert table_of(Ablation, rows).num_rows == 18
    assert [label.get_text() for label in plot_ablation(rows).axes[0].get_yticklabels()] == [
        *blocks
    ]


def test_the_curve_shows_that_a_sixteenth_of_the_records_is_worse(searched):
    points = learning_curve(*searched, MODELLING, 0)
    losses = [point for point in points if point.metric == "log_loss"]
    assert [point.share for point in losses] == [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]
    assert losses[0].low > 0 == losses[-1].difference
    assert list(plot_curve(points).axes[0].lines[0].get_ydata()) == [one.value for one in losses]


@pytest.mark.parametrize("dated", [False, True])
def test_the_curve_goes_past_the_rows_of_the_search(crashes, dated):
    examples, capped = crashes(dated=dated), Modelling(trials=2, search_rows=150)
    points = learning_curve(examples, search_family(examples, "lightgbm", capped, 0), capped, 0)
    assert points[-1].training_rows > 4 * len(partition(examples, capped, 0).folds[0].train)


def test_the_search_plot_ends_at_the_best_value(searched):
    search = searched[1]
    assert plot_search(search.trials).axes[0].lines[-1].get_ydata()[-1] == search.best.value
