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

_MEMBERS = 4
_FRAMES_AN_AXIS, _FEWEST_AXES, _MOST_AXES = 100, 24, 256
_KNOTS = 4
_DECAY_PER_EPOCH = 0.9
_MOST_FRAMES_FOR_AXES = 20_000
_PATIENCE = 3
_BLOCK_ROWS = 4096


class Labelled(NamedTuple):
    """Examples whose `frames` (examples × slots) are rows of `embeddings`, or -1 where missing."""

    embeddings: Embeddings
    frames: Slots
    telemetry: Telemetry
    y: NDArray[np.integer[Any]]


class _Layer(nn.Module):
    """A linear layer for each member."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            torch.randn(_MEMBERS, inputs, outputs) / math.sqrt(3 * inputs + 1)
        )
        self.bias = nn.Parameter(torch.zeros(_MEMBERS, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class _Network(nn.Module):
    """Members that learn side by side, each from its own shuffle of the examples.

    In each, the frames pass through one shared layer and the telemetry through another, and two
    more layers join them.
    """

    centre: Tensor
    axes: Tensor
    knots: Tensor

    def __init__(
        self, length: int, axes: int, slots: int, signals: int, classes: int, width: int
    ) -> None:
        super().__init__()
        self.register_buffer("shape", torch.tensor([length, axes, slots, signals, classes, width]))
        self.register_buffer("centre", torch.zeros(length))
        self.register_buffer("axes", torch.zeros(length, axes))
        self.register_buffer("knots", torch.zeros(signals, _KNOTS + 1))
        half = width // 2
        self.frame = _Layer(axes, half)
        self.motion = _Layer(signals * (_KNOTS + 1), half if signals else 0)
        self.joint = _Layer(slots * (half + 1) + (half if signals else 0), width)
        self.out = _Layer(width, classes)

    def learn_scales(self, embeddings: Embeddings, telemetry: Telemetry) -> None:
        """Principal axes of these embeddings, and quantiles of these signals."""
        if len(embeddings) > 1:
            seen = torch.tensor(embeddings, dtype=torch.float64)
            self.centre.copy_(seen.mean(dim=0))
            variances, axes = torch.linalg.eigh(torch.atleast_2d(torch.cov(seen.T)))
            kept = self.axes.shape[1]
            # The floor keeps axes that hold only noise from being stretched to match the others.
            floor = variances[-kept:].mean() * 0.1 + 1e-12
            self.axes.copy_(axes[:, -kept:] / (variances[-kept:] + floor).sqrt())
        for at, signal in enumerate(() if telemetry is None else telemetry.T):
            if len(known := signal[np.isfinite(signal)]):
                knots = np.quantile(known, np.linspace(0, 1, _KNOTS + 1))
                self.knots[at] = torch.as_tensor(knots)

    def inputs(self, embeddings: Embeddings, frames: Slots, telemetry: Telemetry) -> list[Tensor]:
        """The frames in use on the principal axes, the slots as rows of those, and the ramps.

        A signal's ramps are its progress from each quantile to the next, and whether it is blank.
        """
        used, slots = np.unique(np.r_[-1, frames.ravel()], return_inverse=True)
        reduced = [
            (self.centre.new_tensor(embeddings[rows]) - self.centre) @ self.axes
            for rows in _blocks(used[1:])
        ]
        reduced.append(self.centre.new_zeros(1, self.axes.shape[1]))  # the row that -1 selects
        given = np.empty((len(frames), 0)) if telemetry is None else telemetry
        ramps = [self._ramps(torch.tensor(block, dtype=torch.float32)) for block in _blocks(given)]
        slots = slots[1:].reshape(frames.shape) - 1
        return [torch.cat(reduced), torch.as_tensor(slots), torch.cat(ramps)]

    def _ramps(self, signals: Tensor) -> Tensor:
        ramps = (signals[:, :, None] - self.knots[:, :-1]) / self.knots.diff()
        blank = signals[:, :, None].isnan()
        ramps = (ramps.nan_to_num(0).clamp(0, 1) * 2 - 1) * ~blank
        return torch.cat([ramps, blank], dim=2).flatten(1)

    def forward(self, reduced: Tensor, frames: Tensor, ramps: Tensor, dropout: float = 0) -> Tensor:
        """Members × examples × classes, from `frames` and `ramps` for each member or for all."""
        frames, ramps = frames.expand(_MEMBERS, -1, -1), ramps.expand(_MEMBERS, -1, -1)
        seen = self.frame(reduced[frames].flatten(1, 2)).unflatten(1, frames.shape[1:])
        seen = (seen * (frames >= 0)[..., None]).flatten(2)
        hidden = torch.cat([seen, self.motion(ramps), frames < 0], dim=2).relu()
        if dropout:
            hidden = hidden * (torch.rand_like(hidden) >= dropout) / (1 - dropout)
        return self.out(self.joint(hidden).relu())

    def log_chances(self, reduced: Tensor, frames: Tensor, ramps: Tensor) -> Tensor:
        """The mean over the members, for examples × classes."""
        blocks = zip(frames.split(_BLOCK_ROWS), ramps.split(_BLOCK_ROWS), strict=True)
        return torch.cat([self(reduced, *block).log_softmax(2).mean(0) for block in blocks])


@dataclass(frozen=True)
class Fusion:
    """A trained network. It is stored without the encoder, and runs on the CPU."""

    network: _Network

    def logits(
        self, embeddings: Embeddings, frames: Slots, telemetry: Telemetry
    ) -> NDArray[np.float64]:
        """Examples × classes, before calibration."""
        # In double precision, an example's neighbours in the batch change only its 15th digit.
        network = copy.deepcopy(self.network).double()
        with torch.inference_mode():
            return network.log_chances(*network.inputs(embeddings, frames, telemetry)).numpy()

    def to_bytes(self) -> bytes:
        """Safetensors, which holds no code."""
        return safetensors.torch.save(self.network.state_dict())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The inverse of `to_bytes`."""
        weights = safetensors.torch.load(content)
        with torch.random.fork_rng():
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
    used, length = np.unique(frames[frames >= 0]), embeddings.shape[1]
    # With few frames, the lesser axes serve only to tell the training routes apart.
    axes = min(max(len(used) // _FRAMES_AN_AXIS, _FEWEST_AXES), _MOST_AXES, length)
    signals = 0 if telemetry is None else telemetry.shape[1]
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = _Network(length, axes, frames.shape[1], signals, classes, settings.width)
        network.learn_scales(embeddings[used[:: 1 + len(used) // _MOST_FRAMES_FOR_AXES]], telemetry)
        train = Labelled(embeddings, frames, telemetry, y)
        _descend(network, train, Labelled(*validation), settings)
    return Fusion(network.cpu())


def _descend(
    network: _Network, train: Labelled, validation: Labelled, settings: FusionSettings
) -> None:
    reduced, frames, ramps, y = _tensors(network, train)
    *watched, watched_y = _tensors(network, validation)
    network.to(DEVICE)
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, _DECAY_PER_EPOCH)
    batch = int(np.clip(len(y) // 40, 32, 512))
    best, least, waited = network.state_dict(), math.inf, 0
    for _ in range(settings.epochs):
        orders = torch.stack([torch.randperm(len(y)) for _ in range(_MEMBERS)]).to(DEVICE)
        for rows in orders.tensor_split(-(-len(y) // batch), dim=1):
            optimiser.zero_grad()
            logits = network(reduced, frames[rows], ramps[rows], settings.dropout)
            nn.functional.cross_entropy(logits.flatten(0, 1), y[rows].flatten()).backward()
            optimiser.step()
        schedule.step()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(network.log_chances(*watched), watched_y).item()
        if loss < least:
            best, least, waited = copy.deepcopy(network.state_dict()), loss, 0
        elif len(watched_y) and (waited := waited + 1) == _PATIENCE:
            break
    network.load_state_dict(best)


def _tensors(network: _Network, examples: Labelled) -> list[Tensor]:
    y = torch.tensor(examples.y, dtype=torch.int64)
    return [one.to(DEVICE) for one in (*network.inputs(*examples[:3]), y)]


def _blocks(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(rows, 1 + len(rows) // _BLOCK_ROWS)
