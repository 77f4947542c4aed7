"""TabM (Gorishniy et al., 2025): an ensemble of perceptrons that share most of their weights."""

from typing import Any, ClassVar

import tabm
from torch import nn

from roadproof.models.family import Range
from roadproof.models.neural import NeuralFamily


class TabM(NeuralFamily):
    optimiser: ClassVar = {"lr": 2e-3, "weight_decay": 3e-4}
    space: ClassVar = {
        "k": (4, 8),
        "n_blocks": Range(1, 2, log=False),
        "d_block": Range(32, 96),
        "dropout": (0.0, 0.1, 0.25),
        "lr": Range(2e-3, 2e-2),
        "weight_decay": Range(1e-3, 0.5),
    }
    starts: ClassVar = [(8, 2, 64, 0.1, 8e-3, 0.05)]

    @staticmethod
    def build(inputs: int, classes: int, **shape: Any) -> nn.Module:
        return tabm.TabM.make(n_num_features=inputs, d_out=classes, **shape)


FAMILY = TabM
