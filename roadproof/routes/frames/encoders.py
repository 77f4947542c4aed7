"""What turns a picture into numbers, and how one encoder is told from another."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadproof.digests import of_data
from roadproof.errors import RoadproofError
from roadproof.routes.frames.images import Size
from roadproof.routes.fusion_settings import SMALL

Pixels = NDArray[np.uint8]
Encode = Callable[[Sequence[Pixels]], NDArray[np.float32]]

CONFIG, WEIGHTS = "config.json", "model.safetensors"
PREPROCESSING = "upright RGB; JPEG draft; whole frame, bilinear"
"""Part of every identity: whoever changes what an encoder is shown must change this with it."""


class Encoder(Protocol):
    """`identity` covers the weights and the preprocessing. `size` is the width and height shown."""

    identity: str
    description: str
    size: Size

    def running(self) -> AbstractContextManager[Encode]:
        """A function that threads may share, from pictures to one row of numbers for each."""


def encoder_named(name: str, root: Path, downloads: Path) -> Encoder:
    """`small`, a folder (relative to `root`), or a timm model, which is copied to `downloads` once."""
    if name == SMALL:
        return Small()
    folder = root / Path(name).expanduser()
    if (folder / CONFIG).exists() or not re.fullmatch(r"(timm/)?\w[\w.-]*", name):
        return Pretrained(name, folder)
    name = name.removeprefix("timm/")
    if not (downloads / name).is_dir():
        _download(name, downloads / name)
    return Pretrained(name, downloads / name)


def pixels(image: Image.Image, size: Size) -> Pixels:
    """The whole frame, squeezed: a crop would cut off the side streets."""
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))


class Small:
    """Mean colour, and the strength of edges in four directions, over an 8 × 8 grid."""

    size = (64, 48)
    description = "the small encoder (fixed colour and edge features, not a pretrained network)"

    def __init__(self) -> None:
        # It has no weights to hash, so it is known by what it makes of a test card.
        card = (np.arange(48 * 64 * 3) ** 2 % 251).astype(np.uint8).reshape(48, 64, 3)
        self.identity = f"{SMALL} {of_data([PREPROCESSING, self._encode([card]).tolist()])}"

    @contextmanager
    def running(self) -> Iterator[Encode]:
        yield self._encode

    @staticmethod
    def _encode(pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        red, green, blue = np.moveaxis(np.array(pictures, np.int16), 3, 0)
        light = (red + 2 * green + blue) // 4
        around = np.pad(light, ((0, 0), (1, 1), (1, 1)), "edge")
        shifted = [around[:, 1:-1, 2:], around[:, 2:, 1:-1], around[:, 2:, 2:], around[:, 2:, :-2]]
        colours = [red - np.maximum(green, blue), green - np.maximum(red, blue), blue - red]
        maps = [light, *(one.clip(0) for one in colours), *(abs(one - light) for one in shifted)]
        rows = np.stack(maps, 1).reshape(len(light), -1, 6, 64).sum(axis=2, dtype=np.int16)
        cells = rows.reshape(len(light), -1, 8).sum(axis=2)
        return np.sqrt(cells / (48 * 255)).astype(np.float32)


class Pretrained:
    """A timm model without its classifier, from a folder as the timm hub lays it out."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._weights = name, folder / WEIGHTS
        try:
            self._config: dict[str, Any] = json.loads((folder / CONFIG).read_bytes())
            shown = self._config.get("pretrained_cfg", self._config)
            _, height, width = map(int, shown["input_size"])
            self.mean, self.std = ([float(one) for one in shown[key]] for key in ("mean", "std"))
            architecture = self._config["architecture"]
            with self._weights.open("rb") as stream:
                weights = hashlib.file_digest(stream, "sha256").hexdigest()
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise self._unusable() from None
        self.size = (width, height)
        self.description = f"{architecture}, pretrained and frozen"
        parts = [
            PREPROCESSING,
            self.size,
            self.mean,
            self.std,
            self._config.get("model_args"),
            weights,
        ]
        self.identity = f"{architecture} {of_data(parts)}"

    def running(self) -> AbstractContextManager[Encode]:
        from roadproof.routes.frames.inference import running

        return running(self.module(), self.size, self.mean, self.std)

    def module(self) -> Any:
        """The network as timm builds it."""
        import timm
        from safetensors import SafetensorError

        architecture, arguments = self._config["architecture"], self._config.get("model_args", {})
        # A hub address, or a checkpoint among the arguments, would get round "safetensors only".
        if not re.fullmatch(r"\w+", str(architecture)) or "checkpoint_path" in arguments:
            raise self._unusable()
        local = {"file": str(self._weights), "custom_load": False}
        try:
            return timm.create_model(
                architecture,
                pretrained=True,
                pretrained_cfg_overlay=local,
                num_classes=0,
                **arguments,
            ).eval()
        except (RuntimeError, TypeError, ValueError, KeyError, SafetensorError):
            raise self._unusable() from None

    def _unusable(self) -> RoadproofError:
        return RoadproofError(
            f"The encoder {self._name!r} cannot be loaded: {self._weights.parent} needs a timm "
            f"model's {CONFIG} and the {WEIGHTS} that goes with it. Pickled weights are not read."
        )


def _download(name: str, folder: Path) -> None:
    import timm
    from huggingface_hub import hf_hub_download

    try:
        repository = timm.get_pretrained_cfg(name, allow_unregistered=False).hf_hub_id
    except RuntimeError:
        repository = None
    if not repository:
        raise RoadproofError(
            f"`encoder` is {name!r}, which is neither a pretrained timm model nor a folder with a "
            f"{CONFIG}. Use a name such as efficientnet_b0.ra_in1k, or `{SMALL}`."
        )
    try:
        files = [hf_hub_download(repository, file) for file in (CONFIG, WEIGHTS)]
    except Exception as error:  # the hub's client raises many kinds, its own and its transport's
        raise RoadproofError(
            f"The encoder {repository} could not be downloaded ({type(error).__name__}). Try again "
            f"online, or put its {CONFIG} and {WEIGHTS} in a folder and give that as `encoder`."
        ) from None
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        (whole := Path(staging) / name).mkdir()
        for file in files:
            shutil.copyfile(file, whole / Path(file).name)
        whole.rename(folder)
