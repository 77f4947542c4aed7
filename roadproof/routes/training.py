"""Fitting, calibrating and choosing among the forecasters of a routes study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.metrics.scores import point_score
from roadproof.models.search import Progress, silent
from roadproof.routes import boosting
from roadproof.routes.decision import Decision, tempered
from roadproof.routes.frames.settings import SLOTS
from roadproof.routes.history import History, columns, route_keys
from roadproof.routes.model import NETWORKS, About, Embed, Evidence, RouteModel, seen
from roadproof.routes.settings import FIELDS, GROUP, MANOEUVRES, RouteModelling
from roadproof.routes.tracks import Indices
from roadproof.seeds import derive_seed

if TYPE_CHECKING:
    from roadproof.routes.fusion import Fusion

Mask = NDArray[np.bool_]
_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Trained:
    """A model, and which of the examples played each part. The three masks cover them once.

    Nothing is refitted, so `model.contenders` is fair on all rows but the `fitted`. Validation
    routes did stop the fits and choose the model, so their scores are a little optimistic.
    """

    model: RouteModel
    fitted: Mask
    calibration: Mask
    validation: Mask
    """The study's validation routes or, if it has none, the newest of its training routes."""
    selection: str
    """Why this model is shipped, in a sentence."""

    @property
    def training_rows(self) -> int:
        return int(self.fitted.sum())


def train(
    examples: Examples,
    modelling: RouteModelling,
    seed: int,
    embed: Embed | None = None,
    progress: Progress = silent,
) -> Trained:
    """Fit every contender, calibrate it, and ship the one with the best validation macro F1."""
    fields, y = examples.fields, examples.y
    rank, fitted, calibration, validation = _parts(examples, modelling.calibration, seed)
    framed = embed is not None and _has_frames(fields.filter(fitted))
    if modelling.model in NETWORKS and not framed:
        raise RoadproofError(
            f"The model `{modelling.model}` reads road frames, and the training routes have none. "
            "Add frames to the study, or leave the choice of model out."
        )

    progress("Recalling what earlier routes did at each place")
    history = History.of(fields, y, rank, int(rank[fitted].max()) + 1)
    x = boosting.inputs(fields, history)
    progress(f"Fitting telemetry on {fitted.sum():,} rows")
    boost_seed = derive_seed(seed, "telemetry")
    booster = boosting.boost(x[fitted], y[fitted], boost_seed, (x[validation], y[validation]))
    boosted = np.zeros((len(y), len(MANOEUVRES)))
    boosted[~fitted] = boosting.probabilities(booster, x[~fitted])
    if framed:
        # The booster is too sure of its own training rows, and fusion would learn to defer to it.
        rounds = booster.current_iteration()
        boosted[fitted] = boosting.out_of_fold(
            x[fitted], y[fitted], rank[fitted], boost_seed, rounds
        )
    evidence = Evidence(x, boosted, *seen(fields, embed if framed else None))
    networks = (
        _networks(evidence, y, fitted, validation, modelling, seed, progress) if framed else {}
    )

    decisions, scores = {}, {}
    calibrating, validating = evidence.where(calibration), evidence.where(validation)
    for name in ("telemetry", *networks):
        raw = np.vstack([part.raw(name, networks) for part in (calibrating, validating)])
        own = np.r_[calibrating.filmed, validating.filmed]
        own |= name != "fusion" or not own.any()  # the rows that it forecasts itself
        early = int(calibration.sum())
        temperature = tempered(raw[:early][own[:early]], y[calibration][own[:early]])
        decisions[name] = Decision.fit(temperature, raw[own])
        said = validating.decided(name, raw[early:], decisions, modelling.abstain_below)
        scores[name] = point_score(
            "macro_f1", y[validation], said.proba, 0, predicted=said.predicted
        )
    best = max(scores, key=scores.__getitem__)
    family = modelling.model or best
    under_way = columns(fields, ("under_way",))[fitted, 0]
    about = About(
        family=family,
        fields=(*FIELDS, GROUP, *(SLOTS if framed else ())),
        shares=tuple(_shares(y[fitted])),
        persistence=[_shares(y[fitted][under_way == one]) for one in range(len(MANOEUVRES))],
        decisions=decisions,
        abstain_below=modelling.abstain_below,
    )
    model = RouteModel(about, history, booster, networks, embed)
    return Trained(model, fitted, calibration, validation, _selection(family, scores, modelling))


def _networks(
    evidence: Evidence,
    y: Indices,
    fitted: Mask,
    validation: Mask,
    modelling: RouteModelling,
    seed: int,
    progress: Progress,
) -> dict[str, "Fusion"]:
    from roadproof.routes.fusion import fit_fusion

    networks = {}
    for name in NETWORKS:
        progress(f"Fitting {name}")
        networks[name] = fit_fusion(
            *evidence.where(fitted).for_network(name),
            y[fitted],
            len(MANOEUVRES),
            (*evidence.where(validation).for_network(name), y[validation]),
            modelling.fusion,
            derive_seed(seed, name),
        )
    return networks


def _parts(examples: Examples, share: float, seed: int) -> tuple[Indices, Mask, Mask, Mask]:
    """Each row's route in order of use, and the rows that fit, calibrate and validate."""
    keys, route = np.unique(route_keys(examples.fields), return_inverse=True)
    held = np.bincount(route, examples.validation) > 0
    if (~held).sum() < (2 if held.any() else 3):
        raise RoadproofError(
            f"Too few training routes have labelled rows: {(~held).sum()}. A model needs one to "
            "fit, one to calibrate and one to validate. Add routes, split long recordings into "
            "trips, or build with `--until audits`. A route has no labels if it is shorter than "
            "the horizon, or if its fixes are further apart than `gap_s`."
        )
    t, dated = columns(examples.fields, ("t_s", "dated")).T
    start = np.full(len(keys), np.inf)
    np.minimum.at(start, route, t * dated)
    drawn = np.array([derive_seed(seed, "route order", key) for key in keys])
    rank = np.argsort(np.lexsort((drawn, start, held)))[route]
    training = int((~held).sum())
    if not held.any():
        training -= max(1, round(training * _VALIDATION_SHARE))
    fitting = training - max(1, round(training * share))
    return rank, rank < fitting, (rank >= fitting) & (rank < training), rank >= training


def _has_frames(fields: pa.Table) -> bool:
    return set(SLOTS) <= set(fields.column_names) and any(
        fields[name].null_count < len(fields) for name in SLOTS
    )


def _shares(y: Indices) -> list[float]:
    """With half a row added to each class, so that an unseen one has a finite log loss."""
    counts = np.bincount(y, minlength=len(MANOEUVRES)) + 0.5
    return (counts / counts.sum()).tolist()


def _selection(family: str, scores: dict[str, float], modelling: RouteModelling) -> str:
    if modelling.model:
        return f"The study asks for {family}."
    if len(scores) == 1:
        return f"Without frames, {family} is the only learned model."
    listed = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    return f"Of the learned models, {family} has the best macro F1 on validation routes: {listed}."
