import av
import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.routes.frames.embedding import Embedder
from roadproof.routes.frames.index import picture

T = 1706702400
ROUTES = {"a": (T, T + 60)}
# Ten a second, with a dropout after which a frame's number no longer gives its time.
UNEVEN = [*range(0, 2000, 100), *range(4300, 8300, 100)]


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("mp4", "libx264", {}),
        ("mp4", "libx264", {"x264-params": "open-gop=1:scenecut=0:b-adapt=0:bframes=3"}),
        ("mkv", "libx264", {}),
        ("ts", "libx264", {}),
        ("mov", "mpeg4", {"qmin": "1", "qmax": "1"}),
    ],
)
def test_each_picture_is_the_one_shown_at_its_time(shelf, suffix, codec, options):
    shelf.video(f"a_{T + 10}.{suffix}", UNEVEN, codec, **options)
    rows = shelf.index(ROUTES)
    assert len(rows) >= 12
    for row in rows:
        number = UNEVEN.index(round(1000 * (row["t"] - T - 10)))
        assert shelf.level(row["frame"]) == pytest.approx(4 * number, abs=1.9)
    references = pa.array([row["frame"] for row in rows])
    together = Embedder("small", shelf.root, shelf.root / "one")(references)
    apart = Embedder("small", shelf.root, shelf.root / "other")
    apart(references.take([2, 9]))
    assert np.array_equal(apart(references), together)


def test_a_table_gives_a_videos_start(shelf):
    shelf.video("a.mp4", UNEVEN)
    assert "no time" in shelf.index(ROUTES)[0]["problem"]
    shelf.path("starts.csv").write_text("file,time\na.mp4,2024-01-31 12:00:30\n")
    first = shelf.index(ROUTES, table={"files": "frames/starts.csv"})[0]
    assert (first["route"], first["t"], first["problem"]) == ("a", T + 30, None)


def test_cutting_a_video_short_leaves_its_earlier_frames_as_they_were(shelf):
    path = shelf.video(f"{T}.mkv", UNEVEN)
    whole = shelf.index(ROUTES)
    path.write_bytes(path.read_bytes()[:-800])
    cut = shelf.index(ROUTES)
    assert 3 < len(cut) < len(whole)
    assert cut[:-1] == whole[: len(cut) - 1]
    with pytest.raises(RoadproofError, match="has changed"):
        picture(whole[-1]["frame"], shelf.root)


def test_another_video_under_the_same_name_is_refused(shelf):
    shelf.video(f"{T}.mp4", UNEVEN)
    row = shelf.index(ROUTES)[1]
    shelf.video(f"{T}.mp4", UNEVEN, crf="5")
    with pytest.raises(RoadproofError, match="has changed"):
        picture(row["frame"], shelf.root)


def test_a_video_that_is_turned_upright_has_other_frames(shelf):
    source = shelf.video(f"a/{T}.mp4", UNEVEN)
    with av.open(source) as old, av.open(shelf.path(f"a/{T + 20}.mp4"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.set_display_rotation(180)
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    digests = [row["frame"][:32] for row in shelf.index(ROUTES)]
    assert len(set(digests)) == len(digests) > 20


def test_a_playlist_or_a_stump_is_no_video(shelf):
    whole = shelf.video(f"a/{T}.mp4", UNEVEN)
    shelf.path(f"a/{T + 20}.mp4").write_text(f"ffconcat version 1.0\nfile {whole.name}\n")
    shelf.path(f"a/{T + 40}.mp4").write_bytes(whole.read_bytes()[:1000])
    problems = [row["problem"] for row in shelf.index(ROUTES) if row["t"] >= T + 20]
    assert problems == ["it is not a video, or is damaged or cut short"] * 2
