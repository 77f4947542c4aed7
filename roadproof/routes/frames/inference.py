"""Running a frozen network quickly, on a GPU if there is one."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from roadproof.models.neural import DEVICE
from roadproof.routes.frames.encoders import Encode, Pixels
from roadproof.routes.frames.images import Size

# One picture's activations stay in a CPU's cache. A fixed size also keeps rounding the same for a
# picture whatever is encoded beside it.
_BATCH = 1 if DEVICE.type == "cpu" else 32
_WARMING_RUNS = 3
_TOLERANCE = 1e-4

Network = Callable[[torch.Tensor], torch.Tensor]


@contextmanager
def running(
    module: torch.nn.Module, size: Size, mean: Sequence[float], std: Sequence[float]
) -> Iterator[Encode]:
    """Each thread that calls runs the network alone, which beats sharing out each layer's work."""
    centre, spread = (255 * torch.tensor(one, device=DEVICE)[:, None, None] for one in (mean, std))

    def scaled(pictures: Pixels) -> torch.Tensor:
        return (torch.as_tensor(pictures, device=DEVICE).permute(0, 3, 1, 2) - centre) / spread

    def encode(pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        padded = np.array([*pictures, *[pictures[0]] * (-len(pictures) % _BATCH)])
        with torch.no_grad():
            rows = [network(scaled(batch)) for batch in np.split(padded, len(padded) // _BATCH)]
        return torch.cat(rows)[: len(pictures)].cpu().numpy()

    threads, fusing = torch.get_num_threads(), torch.jit.onednn_fusion_enabled()
    torch.set_num_threads(1)
    try:
        module.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        noise = np.random.default_rng(0).integers(256, size=(2, 1, *size[::-1], 3), dtype=np.uint8)
        network = _fused(module, *map(scaled, noise)) if DEVICE.type == "cpu" else module
        yield encode
    finally:
        torch.set_num_threads(threads)
        torch.jit.enable_onednn_fusion(fusing)


def _fused(module: torch.nn.Module, example: torch.Tensor, probe: torch.Tensor) -> Network:
    """Batch norms and activations folded into their convolutions, if that gives the same answer."""
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.jit.enable_onednn_fusion(True)
            fused = torch.jit.freeze(torch.jit.trace(module, example, check_trace=False))
            for _ in range(_WARMING_RUNS):  # the first runs profile the graph, and round otherwise
                fused(example)
            expected = module(probe)
            same = (fused(probe) - expected).abs().max() <= _TOLERANCE * expected.abs().max()
    except RuntimeError:  # not every architecture can be traced
        return module
    return fused if same else module
