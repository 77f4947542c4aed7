"""Explaining development records, most of which the model was fitted on."""

import numpy as np

from roadproof.examples import Examples
from roadproof.explain.reasons import contributions
from roadproof.models.features import Matrix, fit_features
from roadproof.models.folds import Partition, Rows
from roadproof.models.model import Model
from roadproof.models.settings import Modelling


def development_contributions(
    model: Model, examples: Examples, rows: Rows, parts: Partition, modelling: Modelling, seed: int
) -> Matrix:
    """A record that fitted the model gets the rates that it had in training.

    The model's look-up tables count its own label, which would pass for an effect of its place.
    """
    fields = examples.fields.take(rows)
    x, position = model.features.matrix(fields), np.full(len(examples), -1)
    position[parts.fitting] = np.arange(len(parts.fitting))
    fitted = position[rows] >= 0
    if model.features.lookups and fitted.any():
        kept, place = np.unique(position[rows][fitted], return_inverse=True)
        _, design = fit_features(examples.take(parts.fitting), modelling.derived, seed, kept)
        x[fitted] = design.x[place]
    return contributions(model, fields, x)
