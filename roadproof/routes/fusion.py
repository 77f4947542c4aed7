"""A small network over the embeddings of a few frames and, optionally, telemetry."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from roadproof.models import threads
from roadproof.models.neural import DEVICE
from roadproof.routes.fusion_settings import FusionSettings

Embeddings = NDArray[np.float32]
Slots = NDArray[np.integer[Any]]
Telemetry = NDArray[np.floating[Any]] | None

_COMPONENTS = 128
_KNOTS = 8
_SAMPLE = 20_000
_PATIENCE = 3
_PREDICTION_ROWS = 4096


class Labelled(NamedTuple):
    """Examples whose `frames` (examples × slots) are rows of `embeddings`, or -1 where missing."""

    embeddings: Embeddings
    frames: Slots
    telemetry: Telemetry
    y: NDArray[np.integer[Any]]


class _Network(nn.Module):
    """Frames pass through one shared layer, then meet the telemetry in two more."""

    centre: Tensor
    axes: Tensor
    knots: Tensor

    def __init__(self, length: int, slots: int, signals: int, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("shape", torch.tensor([length, slots, signals, classes, width]))
        self.register_buffer("centre", torch.zeros(length))
        self.register_buffer("axes", torch.zeros(length, min(length, _COMPONENTS)))
        self.register_buffer("knots", torch.zeros(signals, _KNOTS + 1))
        self.frame = nn.Sequential(nn.Linear(self.axes.shape[1], width // 2), nn.ReLU())
        self.drop = nn.Dropout(0)
        self.head = nn.Sequential(
            *(nn.Linear(slots * (width // 2 + 1) + signals * (_KNOTS + 1), width), nn.ReLU()),
            *(self.drop, nn.Linear(width, width), nn.ReLU()),
            nn.Linear(width, classes),
        )

    def learn_scales(self, train: Labelled) -> None:
        """Principal axes of the training examples' own frames, and quantiles of their signals."""
        if len(used := _sample(np.unique(train.frames[train.frames >= 0]))) > 1:
            seen = torch.tensor(train.embeddings[used], dtype=torch.float64)
            self.centre.copy_(seen.mean(dim=0))
            variances, axes = torch.linalg.eigh(torch.atleast_2d(torch.cov(seen.T)))
            kept = self.axes.shape[1]
            # The floor keeps axes that hold only noise from being stretched to match the others.
            floor = variances[-kept:].mean() * 0.1 + 1e-12
            self.axes.copy_(axes[:, -kept:] / (variances[-kept:] + floor).sqrt())
        for at, signal in enumerate(() if train.telemetry is None else train.telemetry.T):
            if len(known := signal[np.isfinite(signal)]):
                knots = np.quantile(known, np.linspace(0, 1, _KNOTS + 1))
                self.knots[at] = torch.as_tensor(knots)

    def reduced(self, embeddings: Embeddings) -> Tensor:
        """Frames on the principal axes, then a row of zeros, which -1 selects."""
        reduced = (torch.tensor(embeddings, dtype=torch.float32) - self.centre) @ self.axes
        return nn.functional.pad(reduced, (0, 0, 0, 1))

    def ramps(self, telemetry: Telemetry, rows: int) -> Tensor:
        """Each signal as its progress from one quantile to the next, and whether it is blank."""
        given = np.empty((rows, 0)) if telemetry is None else telemetry
        signals = torch.tensor(given, dtype=torch.float32)[:, :, None]
        ramps = (signals - self.knots[:, :-1]) / self.knots.diff()
        blank = signals.isnan()
        ramps = (ramps.nan_to_num(0).clamp(0, 1) * 2 - 1) * ~blank
        return torch.cat([ramps, blank], dim=2).flatten(1)

    def forward(self, reduced: Tensor, frames: Tensor, ramps: Tensor) -> Tensor:
        present = frames >= 0
        seen = self.drop(self.frame(reduced[frames])) * present[:, :, None]
        return self.head(torch.cat([seen.flatten(1), ~present, ramps], dim=1))


@dataclass(frozen=True)
class Fusion:
    """A trained network. It is stored without the encoder, and runs on the CPU."""

    network: _Network

    def logits(
        self, embeddings: Embeddings, frames: Slots, telemetry: Telemetry
    ) -> NDArray[np.float64]:
        """Examples × classes, before calibration."""
        network = self.network.eval()
        with torch.inference_mode():
            reduced = network.reduced(embeddings)
            blocks = [
                network(
                    reduced,
                    torch.tensor(frames[rows], dtype=torch.int64),
                    network.ramps(None if telemetry is None else telemetry[rows], len(rows)),
                )
                for rows in np.array_split(
                    np.arange(len(frames)), 1 + len(frames) // _PREDICTION_ROWS
                )
            ]
            return torch.cat(blocks).double().numpy()

    def to_bytes(self) -> bytes:
        """Safetensors, which holds no code."""
        return safetensors.torch.save(self.network.state_dict())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The inverse of `to_bytes`."""
        weights = safetensors.torch.load(content)
        network = _Network(*weights["shape"].tolist())
        network.load_state_dict(weights)
        return cls(network)


def fit_fusion(
    embeddings: Embeddings,
    frames: Slots,
    telemetry: Telemetry,
    y: NDArray[np.integer[Any]],
    classes: int,
    validation: tuple[Embeddings, Slots, Telemetry, NDArray[np.integer[Any]]],
    settings: FusionSettings,
    seed: int,
) -> Fusion:
    """AdamW on cross-entropy, keeping the epoch with the least log loss on `validation`.

    Only the rows of `embeddings` that `frames` names are learnt from, so parts may share it.
    """
    torch.set_num_threads(threads.allowed())
    train = Labelled(embeddings, frames, telemetry, y)
    signals = 0 if telemetry is None else telemetry.shape[1]
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = _Network(embeddings.shape[1], frames.shape[1], signals, classes, settings.width)
        network.drop.p = settings.dropout
        network.learn_scales(train)
        _descend(network, train, Labelled(*validation), settings)
    return Fusion(network.cpu())


def _descend(
    network: _Network, train: Labelled, validation: Labelled, settings: FusionSettings
) -> None:
    reduced, frames, ramps, y = _tensors(network, train)
    *watched, watched_y = _tensors(network, validation)
    network.to(DEVICE)
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=0.05, fused=True
    )
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.85)
    batch = int(np.clip(len(y) // 40, 64, 512))
    best, least, waited = network.state_dict(), math.inf, 0
    for _ in range(settings.epochs):
        network.train()
        for rows in torch.randperm(len(y)).to(DEVICE).tensor_split(-(-len(y) // batch)):
            optimiser.zero_grad()
            logits = network(reduced, frames[rows], ramps[rows])
            nn.functional.cross_entropy(logits, y[rows]).backward()
            optimiser.step()
        schedule.step()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(network.eval()(*watched), watched_y).item()
        if loss < least:
            best, least, waited = copy.deepcopy(network.state_dict()), loss, 0
        elif len(watched_y) and (waited := waited + 1) == _PATIENCE:
            break
    network.load_state_dict(best)


def _tensors(network: _Network, examples: Labelled) -> list[Tensor]:
    tensors = (
        network.reduced(examples.embeddings),
        torch.tensor(examples.frames, dtype=torch.int64),
        network.ramps(examples.telemetry, len(examples.y)),
        torch.tensor(examples.y, dtype=torch.int64),
    )
    return [one.to(DEVICE) for one in tensors]


def _sample(rows: Slots) -> Slots:
    return rows[:: 1 + len(rows) // _SAMPLE]
