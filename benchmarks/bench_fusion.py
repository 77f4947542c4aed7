"""Encoding and fusion against plain loops, and fusion against each modality on simulated routes.

It downloads EfficientNet-B0. With ROADPROOF_REAL_DATA set, it encodes the KITTI clip too.
"""

import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import timm
import torch
from PIL import Image
from torchvision import transforms

from benchmarks.simulated_streets import leads, shuffled, simulated
from benchmarks.timing import Comparison, timed
from roadproof.examples import Examples
from roadproof.routes.frames.embedding import Embedder
from roadproof.routes.frames.footage import Footage
from roadproof.routes.frames.index import index_frames
from roadproof.routes.frames.references import Reference
from roadproof.routes.frames.settings import SLOTS, Frames
from roadproof.routes.fusion import fit_fusion
from roadproof.routes.fusion_settings import SMALL, FusionSettings
from roadproof.routes.history import columns
from roadproof.routes.model import seen
from roadproof.routes.settings import SIGNALS

ENCODER = FusionSettings().encoder
SEEDS = (101, 102, 103)  # the simulator and the network were designed on 0, 1 and 2
TOLERANCE = 1e-4
BATCH, EPOCHS = 32, 10


def run() -> Iterator[Comparison | str]:
    with tempfile.TemporaryDirectory() as folder:
        for seed in SEEDS:
            root = Path(folder) / str(seed)
            development, holdout = simulated(root, 140, seed)
            embed = Embedder(SMALL, root, root / "cache")
            pairs = {
                "frames": (development, holdout),
                "shuffled frames": (shuffled(development, seed), shuffled(holdout, seed)),
            }
            for name, pair in pairs.items():
                said = ", ".join(
                    f"{rival} {lead.value:+.3f} [{lead.low:+.3f}, {lead.high:+.3f}]"
                    for rival, lead in leads(*pair, embed, seed).items()
                )
                yield f"140 simulated routes, seed {seed}, {name}: fusion's macro F1 over {said}"
        whole = development.fields[SLOTS[0]].is_valid().to_numpy()
        yield _training(root, development.take(np.flatnonzero(whole)[: 2 * BATCH]))
        some = development.fields[SLOTS[-1]].drop_null().unique()[: 12 * BATCH]
        yield _encoding(root, some, "simulated")
        if real := os.environ.get("ROADPROOF_REAL_DATA"):
            frames = Frames(files=[f"{real}/routes/kitti_00_clip.zip"], times="times.txt")
            index = index_frames(frames, root, {"00": (0, 471)}, root)
            yield _encoding(root, index["frame"].combine_chunks(), "KITTI")


class Plain:
    """Eager timm on batches from Pillow and torchvision, with the same resizing."""

    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self.model = timm.create_model(ENCODER, pretrained=True, num_classes=0).eval()
        shown = self.model.pretrained_cfg
        steps = transforms.Resize(shown["input_size"][1:]), transforms.ToTensor()
        self.prepare = transforms.Compose(
            [*steps, transforms.Normalize(shown["mean"], shown["std"])]
        )

    @torch.inference_mode()
    def __call__(self, references: list[str]) -> torch.Tensor:
        batches = (references[at : at + BATCH] for at in range(0, len(references), BATCH))
        return torch.cat([self.model(torch.stack([*map(self._read, one)])) for one in batches])

    def _read(self, reference: str) -> torch.Tensor:
        with self.footage.open(Reference.parse(reference).place) as stream:
            return self.prepare(Image.open(io.BytesIO(stream.read())).convert("RGB"))


def _fresh(root: Path) -> Embedder:
    """With its encoder downloaded, and no embedding cached."""
    embed = Embedder(ENCODER, root, Path(tempfile.mkdtemp(dir=root)))
    assert embed.identity
    return embed


def _encoding(root: Path, references: pa.Array, name: str) -> Comparison:
    """Our time includes loading the encoder, and the peer's does not."""
    embed = _fresh(root)
    seconds, ours = timed(lambda: embed(references))
    with Footage(root) as footage:
        plain = Plain(footage)
        peer_seconds, theirs = timed(lambda: plain(references.to_pylist()).numpy())
    difference = np.abs(ours - theirs).max()
    assert difference < TOLERANCE, difference
    task = f"first encoding of {len(ours)} {name} frames (largest difference {difference:.0e})"
    return Comparison(task, seconds, f"eager timm at batch {BATCH}", peer_seconds)


def _training(root: Path, examples: Examples) -> Comparison:
    embed, telemetry, y = _fresh(root), columns(examples.fields, SIGNALS), examples.y

    def ours() -> np.ndarray:
        embeddings, frames = seen(examples.fields, embed)
        # Watching the training examples themselves never stops the fit early.
        given = embeddings, frames, telemetry, y
        fit_fusion(*given, len(examples.classes), given, FusionSettings(epochs=EPOCHS), 0)
        return embeddings[frames[-BATCH:]].reshape(BATCH, -1)

    def loop() -> np.ndarray:
        width = len(SLOTS) * plain.model.num_features + len(SIGNALS)
        layers = torch.nn.Linear(width, 128), torch.nn.ReLU()
        head = torch.nn.Sequential(*layers, torch.nn.Linear(128, len(examples.classes)))
        optimiser = torch.optim.AdamW(head.parameters())
        signals = torch.tensor(telemetry, dtype=torch.float32).nan_to_num()
        for rows in np.split(np.arange(len(y)), len(y) // BATCH) * EPOCHS:
            slots = [plain(examples.fields[slot].take(rows).to_pylist()) for slot in SLOTS]
            logits = head(torch.cat([*slots, signals[rows]], dim=1))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, torch.tensor(y[rows])).backward()
            optimiser.step()
        return torch.cat(slots, dim=1).numpy()

    seconds, fed = timed(ours)
    with Footage(root) as footage:
        plain = Plain(footage)
        peer_seconds, also_fed = timed(loop)
    assert np.abs(fed - also_fed).max() < TOLERANCE
    task = f"training fusion on {len(y)} examples for {EPOCHS} epochs, encoding included"
    return Comparison(task, seconds, "encoding three frames an example each epoch", peer_seconds)
