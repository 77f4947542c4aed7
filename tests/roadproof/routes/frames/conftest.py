import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from roadproof.routes.frames.index import index_frames, picture
from roadproof.routes.frames.settings import Frames


class Shelf:
    """A home with pictures, each of one grey level by which it is known again."""

    def __init__(self, root):
        self.root = root

    def path(self, name):
        path = self.root / "frames" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def image(self, name, level=0, size=(32, 24), **options):
        Image.new("RGB", size, (level,) * 3).save(self.path(name), **options)
        return self.path(name)

    def noise(self, count):
        """References to this many different pictures."""
        for n in range(count):
            pixels = np.random.default_rng(n).integers(256, size=(12, 16, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(self.path(f"a/{n}.0.png"))
        return self.table({"a": (0, count)})["frame"].combine_chunks()

    def video(self, name, milliseconds, codec="libx264", **options):
        """Picture n has the level 4n."""
        with av.open(self.path(name), "w") as container:
            stream = container.add_stream(codec, 10, {"g": "8", "bf": "2", **options})
            stream.width, stream.height = 64, 48
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
            for n, pts in enumerate(milliseconds):
                frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), (4 * n,) * 3))
                frame.pts, frame.time_base = pts, stream.codec_context.time_base
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return self.path(name)

    def table(self, routes, /, **keys):
        frames = Frames.model_validate({"files": "frames"} | keys)
        return index_frames(frames, self.root, routes, self.root / "scratch")

    def index(self, routes, **keys):
        return self.table(routes, **keys).to_pylist()

    def level(self, reference):
        return np.asarray(Image.open(io.BytesIO(picture(reference, self.root)))).mean()


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "l'été [2]")
