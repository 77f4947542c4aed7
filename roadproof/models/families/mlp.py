"""A multilayer perceptron. torch has no default shape, so trial 1 takes scikit-learn's."""

from typing import Any, ClassVar

from torch import nn

from roadproof.models.family import Range
from roadproof.models.neural import NeuralFamily


class Perceptron(NeuralFamily):
    space: ClassVar = {
        "layers": Range(1, 3, log=False),
        "width": Range(32, 192),
        "dropout": Range(0.0, 0.5, log=False),
        "lr": Range(1e-3, 1e-2),
        "weight_decay": Range(1e-3, 1.0),
    }
    starts: ClassVar = [(2, 96, 0.25, 3e-3, 0.1)]

    @staticmethod
    def build(inputs: int, classes: int, **shape: Any) -> nn.Module:
        module = nn.Sequential()
        width, dropout = shape.get("width", 100), shape.get("dropout", 0.0)
        for _ in range(shape.get("layers", 1)):
            module += nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout))
            inputs = width
        return module.append(nn.Linear(inputs, classes))


FAMILY = Perceptron
