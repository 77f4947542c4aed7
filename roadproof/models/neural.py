"""Training and storing the torch families, on a GPU if there is one."""

import copy
import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import safetensors.torch
import torch

from roadproof.models.dense import DenseFamily, Encoded
from roadproof.models.family import Parameters, Watch, json_bytes
from roadproof.models.features import Matrix
from roadproof.models.fitting import log_loss

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

_MOST_EPOCHS = 40
_DECAY_PER_EPOCH = 0.9
_CPU_PRODUCTS_PER_RECORD = 40e6
_PREDICTION_ROWS = 1024


@dataclass(frozen=True)
class Network:
    """`module` gives records × members × classes, as logits relative to the class shares."""

    module: torch.nn.Module
    shape: Parameters
    log_shares: list[float]

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        members = self.module(x).reshape(len(x), -1, len(self.log_shares))
        return members + x.new_tensor(self.log_shares)

    def predict(self, x: Matrix) -> Matrix:
        self.module.eval()
        with torch.inference_mode():
            blocks = torch.as_tensor(x, device=DEVICE).split(_PREDICTION_ROWS)
            proba = [self.logits(block).double().softmax(dim=2).mean(dim=1) for block in blocks]
            return torch.cat(proba).cpu().numpy()

    def to_files(self) -> dict[str, bytes]:
        weights = {name: one.cpu().contiguous() for name, one in self.module.state_dict().items()}
        return {
            "estimator.json": json_bytes({"shape": self.shape, "log_shares": self.log_shares}),
            "estimator.safetensors": safetensors.torch.save(weights),
        }


class NeuralFamily(DenseFamily):
    """AdamW on cross-entropy. Parameters other than the optimiser's go to `build`."""

    most_shipped: ClassVar = 200_000
    optimiser: ClassVar[Parameters] = {"lr": 1e-3, "weight_decay": 1e-2}

    @staticmethod
    @abstractmethod
    def build(inputs: int, classes: int, **shape: Any) -> torch.nn.Module:
        """An untrained network."""

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Encoded:
        torch.set_num_threads(self.threads)
        given = self.optimiser | parameters
        epochs, descent = given.pop("rounds", 0), {name: given.pop(name) for name in self.optimiser}
        shape = given | {"inputs": self.x.shape[1], "classes": self.train.n_classes}
        counts = self.train.class_totals + 0.5
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            module = self.build(**shape).to(DEVICE)
            network = Network(module, shape, np.log(counts / counts.sum()).tolist())
            self._descend(network, descent, epochs or _affordable_epochs(module), watch)
        return Encoded(self.encoders, network)

    def _descend(
        self, network: Network, descent: Parameters, epochs: int, watch: Watch | None
    ) -> None:
        x, y = (torch.as_tensor(one, device=DEVICE) for one in (self.x, self.train.y))
        weight = None if self.train.weight is None else x.new_tensor(self.train.weight)
        optimiser = torch.optim.AdamW(network.module.parameters(), **descent, fused=True)
        # A decay that ignores the number of epochs makes a refit retrace the trial.
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, _DECAY_PER_EPOCH)
        batch = int(np.clip(len(y) // 24, 64, 512))
        best = network.module.state_dict()
        for epoch in range(1, epochs + 1):
            network.module.train()
            for rows in torch.randperm(len(y)).to(DEVICE).tensor_split(-(-len(y) // batch)):
                logits = network.logits(x[rows])
                optimiser.zero_grad()
                _cross_entropy(logits, y[rows], None if weight is None else weight[rows]).backward()
                optimiser.step()
            schedule.step()
            if watch:
                proba = network.predict(self.scored_x)
                stop = watch.stop(log_loss(self.scored.y, proba, self.scored.weight), 2)
                if watch.best_round == epoch:
                    best = copy.deepcopy(network.module.state_dict())
                if stop:
                    break
        network.module.load_state_dict(best)

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Encoded:
        stored = json.loads(files["estimator.json"])
        module = cls.build(**stored["shape"])
        module.load_state_dict(safetensors.torch.load(files["estimator.safetensors"]))
        return Encoded.load(files, Network(module.to(DEVICE), **stored))


def _cross_entropy(logits: torch.Tensor, y: torch.Tensor, weight: torch.Tensor | None) -> Any:
    """The mean over records and members."""
    flat, target = logits.flatten(0, 1), y.repeat_interleave(logits.shape[1])
    if weight is None:
        return torch.nn.functional.cross_entropy(flat, target)
    each = torch.nn.functional.cross_entropy(flat, target, reduction="none")
    return (each.view(len(y), -1) * weight[:, None]).mean()


def _affordable_epochs(module: torch.nn.Module) -> int:
    """Without a GPU every trial gets the same arithmetic, so a larger network has fewer epochs."""
    if DEVICE.type != "cpu":
        return _MOST_EPOCHS
    products = sum(one.numel() for one in module.parameters()) * getattr(module, "k", 1)
    return int(np.clip(_CPU_PRODUCTS_PER_RECORD // products, 1, _MOST_EPOCHS))
