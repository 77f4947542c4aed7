"""Running a frozen network quickly, on a GPU if there is one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from roadproof.models.neural import DEVICE
from roadproof.routes.frames.encoders import Encode, Pixels
from roadproof.routes.frames.images import Size

_BATCH = 1 if DEVICE.type == "cpu" else 32


@contextmanager
def running(
    module: torch.nn.Module, size: Size, mean: Sequence[float], std: Sequence[float]
) -> Iterator[Encode]:
    """Each caller's thread runs the network alone."""
    centre, spread = (255 * torch.tensor(one, device=DEVICE)[:, None, None] for one in (mean, std))
    network = module.to(DEVICE, memory_format=torch.channels_last)

    def encode(pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        padded = np.array([*pictures, *[pictures[0]] * (-len(pictures) % _BATCH)])
        with torch.inference_mode():
            batches = torch.as_tensor(padded, device=DEVICE).permute(0, 3, 1, 2).split(_BATCH)
            rows = torch.cat([network((batch - centre) / spread) for batch in batches])
        return rows[: len(pictures)].cpu().numpy()

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield encode
    finally:
        torch.set_num_threads(before)
