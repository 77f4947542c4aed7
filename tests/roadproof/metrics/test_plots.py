from roadproof.metrics.plots import plot_reliability, plot_risk_coverage, plot_scores
from roadproof.metrics.reliability import reliability
from roadproof.metrics.scores import score_all
from roadproof.metrics.selective import risk_coverage
from roadproof.plots import png


def test_the_reliability_plot_shows_every_bin(simulate):
    y, proba, _, _ = simulate()
    bins = reliability(y, proba, 2)
    drawn = plot_reliability(bins, r"$\cost$")
    assert [x for axis in drawn.axes for x in axis.lines[1].get_xdata()] == [
        one.predicted for one in bins
    ]
    assert png(drawn).startswith(b"\x89PNG")


def test_the_risk_coverage_plot_shows_risk_by_coverage(simulate):
    curve = risk_coverage(*simulate()[:2])
    points = plot_risk_coverage(curve).axes[0].lines[0].get_xydata()
    assert points.tolist() == [[one.coverage, one.risk] for one in curve]


def test_an_invalid_score_is_drawn_as_its_reason(simulate):
    y, proba, groups, _ = simulate()
    sound, thin = (score_all(y, proba, groups % clusters, 2)[0] for clusters in (30, 3))
    (axis,) = plot_scores([("sound", sound), ("thin", thin)]).axes
    assert [label.get_text() for label in axis.get_yticklabels()] == ["sound", "thin"]
    assert [text.get_text() for text in axis.texts] == [f"{sound.value:.3f}", thin.reason]
