import numpy as np
import pytest

from benchmarks.simulated_streets import leads, shuffled, simulated
from roadproof.routes.frames.embedding import Embedder
from roadproof.routes.fusion import Fusion, fit_fusion
from roadproof.routes.fusion_settings import SMALL, FusionSettings

SETTINGS = FusionSettings(epochs=3, width=32)


def examples(seed, n=400):
    """The class is 1 for a bright oldest frame, plus 2 for a blank first signal."""
    rng = np.random.default_rng(seed)
    embeddings = rng.normal(size=(n, 4)).astype(np.float32)
    frames = rng.integers(n, size=(n, 3))
    frames[rng.random(n) < 0.2, 1] = -1
    telemetry = np.c_[rng.normal(size=n), np.ones(n), np.full(n, np.nan), np.full(n, np.inf)]
    telemetry[rng.random(n) < 0.5, 0] = np.nan
    y = (embeddings[frames[:, 0], 0] > 0) + 2 * np.isnan(telemetry[:, 0])
    return embeddings, frames, telemetry, y


@pytest.fixture(scope="module")
def fusion():
    return fit_fusion(*examples(0), 5, examples(1), FusionSettings(epochs=8, width=32), 0)


def test_it_learns_from_the_order_of_frames_and_from_blanks(fusion):
    *inputs, y = examples(2)
    assert (fusion.logits(*inputs).argmax(axis=1) == y).mean() > 0.9


def test_a_stored_network_gives_the_same_logits_for_any_batch(fusion):
    embeddings, frames, telemetry, _ = examples(2)
    together, stored = fusion.logits(embeddings, frames, telemetry), fusion.to_bytes()
    alone = Fusion.from_bytes(stored).logits(embeddings, frames[7:8], telemetry[7:8])
    np.testing.assert_allclose(alone, together[7:8], atol=1e-12, rtol=0)
    assert fusion.logits(embeddings[:0], frames[:0], telemetry[:0]).shape == (0, 5)
    assert np.isfinite(fusion.logits(embeddings[:0], np.full((1, 3), -1), telemetry[:1])).all()


def test_a_fit_depends_on_its_seed_and_on_no_frame_that_it_was_not_given():
    embeddings, *rest = examples(0)
    others = np.vstack([embeddings, 100 + embeddings])
    first, again, reseeded = (
        fit_fusion(given, *rest, 4, examples(1), SETTINGS, seed).to_bytes()
        for given, seed in ((embeddings, 0), (others, 0), (embeddings, 1))
    )
    assert first == again != reseeded


def test_one_example_with_one_missing_frame_and_no_telemetry_still_fits():
    given = np.zeros((0, 4), np.float32), np.array([[-1]]), None
    fitted = fit_fusion(*given, np.array([1]), 2, (*given, np.array([1])), SETTINGS, 0)
    assert np.isfinite(fitted.logits(*given)).all()


def test_on_simulated_routes_fusion_beats_each_modality_unless_frames_are_shuffled(tmp_path):
    seed = 11
    development, holdout = simulated(tmp_path, 120, seed)
    embed = Embedder(SMALL, tmp_path, tmp_path / "cache")
    lows = {rival: lead.low for rival, lead in leads(development, holdout, embed, seed).items()}
    assert min(lows.values()) > 0, lows
    blind = leads(shuffled(development, seed), shuffled(holdout, seed), embed, seed)
    assert blind["telemetry"].low <= 0
