import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.final import finalise
from roadproof.models.model import Model
from roadproof.models.sampled import SearchSample
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling
from roadproof.models.thinning import Thinning

QUICK = Modelling(trials=2)


def chance(speed):
    return expit(speed - 4)


@pytest.fixture(scope="module")
def large():
    """Simulated crashes, about 3% of them serious. 120,000 train."""
    rng, order = np.random.default_rng(0), np.arange(150_000)
    speed = rng.normal(size=len(order))
    y = (rng.random(len(order)) < chance(speed)).astype(np.int64)
    fields, classes = pa.table({"speed": speed}), ("slight", "serious")
    return Examples(pa.array(order), fields, y, classes, 1, order // 1000, order >= 120_000)


@pytest.mark.parametrize("counts", [(99_000, 1000), (170_000, 30_000), (200_000,)])
def test_a_small_or_even_study_is_not_thinned(counts):
    assert Thinning.of(np.repeat(np.arange(len(counts)), counts)) == Thinning()


@pytest.mark.parametrize(
    ("counts", "kept"),
    [((2000, 190_000, 6000), [2000, 32_000, 6000]), ((150_000, 40), [20_000, 40])],
)
def test_thinning_keeps_every_record_of_the_other_classes(counts, kept):
    y = np.repeat(np.arange(len(counts)), counts)
    assert np.bincount(y[Thinning.of(y).rows(y, 0)]) == pytest.approx(kept, abs=1)


def test_a_calibration_can_undo_the_thinning_itself():
    thinning, calibration = Thinning(1, 0.1), Calibration(0.8, [0.1, -0.3, 0.2])
    proba = np.random.default_rng(0).dirichlet([1, 5, 1], 50)
    together = thinning.before(calibration).apply(thinning.applied(proba))
    np.testing.assert_allclose(together, calibration.apply(proba))


@pytest.mark.parametrize(("family", "uses_all"), [("lightgbm", True), ("logistic", False)])
def test_thinned_fits_give_the_chances_among_all_records(large, family, uses_all):
    search, speed = search_family(large, family, QUICK, 0), large.fields["speed"].to_numpy()
    final = finalise(large, search, QUICK, 0)
    shipped = Model.from_files(final.model.to_files()).predict(large.fields[search.rows[0] :])
    assert np.abs(search.predictions[:, 1] - chance(speed[search.rows])).mean() < 0.004
    assert np.abs(shipped.proba[:, 1] - chance(speed[search.rows[0] :])).mean() < 0.004

    sample = SearchSample.of(large, QUICK, 0, final.training_rows)
    [note] = sample.findings()
    assert sample.trial_rows == pytest.approx(20_000 + large.y[:120_000].sum(), abs=1)
    assert f"leaving {sample.trial_rows:,} records" in note.message
    assert ("fitted on all 140,000" in note.message) == uses_all


def test_a_search_on_every_record_needs_no_note(crashes):
    examples = crashes()
    final = finalise(examples, search_family(examples, "logistic", QUICK, 0), QUICK, 0)
    assert not SearchSample.of(examples, QUICK, 0, final.training_rows).findings()
