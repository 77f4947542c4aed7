import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from roadproof.errors import RoadproofError
from roadproof.routes.frames.embedding import Embedder
from roadproof.routes.frames.footage import Footage
from roadproof.routes.frames.references import Reference

SCRIPT = """
import json, os, sys
from pathlib import Path
import pyarrow as pa
from roadproof.routes.frames import embedding

encoder, root, fate = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
embedding._COMMIT, embedding._COMMITS_A_MESSAGE = 10, 1

def progress(message):
    print(message, flush=True)
    if fate in message:
        os._exit(9)

references = pa.array(json.loads((root / "references.json").read_text()))
embedding.Embedder(encoder, root, root / "cache", progress)(references)
assert "torch" not in sys.modules
"""


def start(shelf, references, encoder="small", dies_at="never"):
    (shelf.root / "references.json").write_text(json.dumps(references.to_pylist()))
    command = [sys.executable, "-c", SCRIPT, encoder, shelf.root, dies_at]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def embedder(shelf, encoder="small", cache="cache", progress=print):
    return Embedder(encoder, shelf.root, shelf.root / cache, progress)


def local_encoder(shelf, seed=0, **config):
    import safetensors.torch
    import timm
    import torch

    torch.manual_seed(seed)
    model = timm.create_model("test_efficientnet")
    model(torch.randn(4, 3, 32, 32))  # gives the batch norms something to fold
    (folder := shelf.root / "encoder").mkdir(exist_ok=True)
    shown = {"input_size": [3, 32, 48], "mean": [0.5] * 3, "std": [0.25] * 3} | config
    described = {"architecture": "test_efficientnet", "pretrained_cfg": shown}
    (folder / "config.json").write_text(json.dumps(described))
    safetensors.torch.save_file(model.state_dict(), folder / "model.safetensors")
    return folder


def test_content_is_encoded_once_under_any_name_and_a_null_is_zeros(shelf):
    references = shelf.noise(3)
    said = []
    first = embedder(shelf, progress=said.append)(references)
    shutil.move(shelf.path("a"), shelf.path("b"))
    one, _, three = shelf.table({"b": (0, 3)})["frame"].to_pylist()
    again = embedder(shelf, progress=said.append)(pa.array([three, None, one, three]))
    assert again.dtype == np.float32
    assert np.array_equal(again, [first[2], 0 * first[0], first[0], first[2]])
    assert len(said) == 1
    assert "not a pretrained network" in said[0]
    assert embedder(shelf, cache="new")(pa.nulls(0)).shape == (0, first.shape[1])


def test_a_killed_pass_resumes_and_two_at_once_share_the_work(shelf):
    references = shelf.noise(40)
    killed = start(shelf, references, dies_at="20 of 40")
    killed.communicate()
    assert killed.returncode == 9
    pair = [start(shelf, references) for _ in range(2)]
    said = "".join(one.communicate()[0] for one in pair)
    assert [one.returncode for one in pair] == [0, 0]
    assert [line.split(": ")[1] for line in said.splitlines()] == ["0 of 20 done", "10 of 20 done"]
    assert np.array_equal(embedder(shelf)(references), embedder(shelf, cache="new")(references))


def test_a_frame_that_changed_after_indexing_is_not_encoded_under_the_old_hash(shelf):
    references = shelf.noise(2)
    shelf.image("a/1.0.png")
    with pytest.raises(RoadproofError, match=r"1\.0\.png gives no frame: it has changed"):
        embedder(shelf)(references)


def test_a_damaged_cache_is_named(shelf):
    references = shelf.noise(1)
    embedder(shelf)(references)
    next((shelf.root / "cache").glob("*.sqlite")).write_bytes(b"damaged" * 100)
    with pytest.raises(RoadproofError, match="delete the file"):
        embedder(shelf)(references)


def test_an_embedding_owes_nothing_to_its_batch_or_threads_and_a_cached_one_needs_no_torch(
    shelf, monkeypatch
):
    references = shelf.noise(40)
    local_encoder(shelf)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together = embedder(shelf, "encoder")(references)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(embedder(shelf, "encoder", "new")(references[17:20]), together[17:20])
    assert len(np.unique(together, axis=0)) == 40
    cached = start(shelf, references, "encoder")
    assert (cached.communicate()[0], cached.returncode) == ("", 0)


def test_other_weights_or_preprocessing_are_another_encoder(shelf):
    references, identities, rows = shelf.noise(1), [], []
    for keys in ({}, {"seed": 1}, {"mean": [0, 0, 0]}, {}):
        local_encoder(shelf, **keys)
        identities.append(embedder(shelf, "encoder").identity)
        rows.append(embedder(shelf, "encoder")(references).tobytes())
    assert [identities.index(one) for one in identities] == [0, 1, 2, 0]
    assert [rows.index(one) for one in rows] == [0, 1, 2, 0]


def test_pickled_or_damaged_weights_and_unknown_names_are_refused(shelf):
    references, folder = shelf.noise(1), local_encoder(shelf)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(RoadproofError, match="Pickled weights are not read"):
        embedder(shelf, "encoder")(references)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(RoadproofError, match="cannot be loaded"):
        embedder(shelf, "encoder")(references)
    with pytest.raises(RoadproofError, match="neither a pretrained timm model nor a folder"):
        embedder(shelf, "efficentnet")(references)


def test_a_failed_download_says_how_to_do_without(shelf, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(shelf.root / "empty"))
    with pytest.raises(RoadproofError, match=r"could not be downloaded.*in a folder"):
        embedder(shelf, "efficientnet_b0")(pa.nulls(1))


def test_efficientnet_gives_eager_timms_embeddings_of_the_kitti_clip(shelf, real_data):
    import timm
    import torch
    from torchvision.transforms import functional

    embed = embedder(shelf, "efficientnet_b0.ra_in1k")
    try:
        assert embed.identity.startswith("efficientnet_b0 ")
    except RoadproofError:
        if os.environ.get("CI"):
            raise
        pytest.skip("the model hub is out of reach")
    clip = str(real_data / "routes" / "kitti_00_clip.zip")
    index = shelf.table({"00": (0, 471)}, files=clip, times="times.txt")
    references = index["frame"].take([0, 1, 100, 101, 198, 199])
    model = timm.create_model("efficientnet_b0.ra_in1k", pretrained=True, num_classes=0).eval()
    batch = []
    with Footage(shelf.root) as footage:
        for reference in references.to_pylist():
            with footage.open(Reference.parse(reference).place) as stream:
                resized = functional.resize(Image.open(stream).convert("RGB"), [224, 224])
            scale = model.pretrained_cfg["mean"], model.pretrained_cfg["std"]
            batch.append(functional.normalize(functional.to_tensor(resized), *scale))
    ours = embed(references)
    np.testing.assert_allclose(ours, model(torch.stack(batch)).detach(), atol=1e-4)
    assert np.corrcoef(ours).argsort()[:, -2].tolist() == [1, 0, 3, 2, 5, 4]
