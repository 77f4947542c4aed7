import io
import shutil
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from roadproof.errors import RoadproofError
from roadproof.routes.frames.align import frames_at
from roadproof.routes.frames.index import picture, signature
from roadproof.routes.frames.settings import Frames

T = 1706702400
BOTH = {"a": (T, T + 60), "b": (T, T + 60)}


def placed(rows):
    return [(row["route"], row["t"]) for row in rows if not row["problem"]]


def problems(rows):
    return {row["file"].rsplit("/")[-1]: row["problem"] for row in rows if row["problem"]}


def test_a_folder_a_zip_or_a_prefix_names_the_route(shelf):
    shelf.image(f"a/front/{T + 1}.jpg")
    shelf.image(f"b_{T + 2}500.png")
    loose = shelf.image("x.jpg", 90)
    with zipfile.ZipFile(shelf.path("b.zip"), "w") as archive:
        archive.write(loose, "20240131_120003.jpg")
        archive.writestr("__MACOSX/._20240131_120003.jpg", "clutter")
    loose.unlink()
    rows = shelf.index(BOTH)
    assert [(row["route"], row["t"]) for row in rows] == [
        ("a", T + 1),
        ("b", T + 2.5),
        ("b", T + 3),
    ]
    assert shelf.level(rows[-1]["frame"]) == pytest.approx(90, abs=2)


def test_routes_of_one_name_are_told_apart_by_their_folders(shelf):
    shelf.image("bus/1/front/2.0.jpg")
    shelf.image("van/1/3.0.jpg")
    routes = dict.fromkeys(("bus/1", "van/1"), (0, 9))
    assert placed(shelf.index(routes)) == [("bus/1", 2), ("van/1", 3)]


def test_frames_without_a_route_go_to_the_only_one_under_way(shelf):
    for after in (5, 15, 25, 35):
        shelf.image(f"{T + after}.jpg")
    rows = shelf.index({"a": (T, T + 20), "b": (T + 10, T + 30)})
    assert placed(rows) == [("a", T + 5), ("b", T + 25)]
    assert "several routes" in problems(rows)[f"{T + 15}.jpg"]
    assert "no route" in problems(rows)[f"{T + 35}.jpg"]


def test_local_times_are_not_placed_by_guessing_their_zone(shelf):
    shelf.image("20240131_120005.jpg")
    routes = {"earlier": (T, T + 60), "noon": (T + 6 * 3600, T + 7 * 3600)}
    with pytest.raises(RoadproofError, match="Set the camera's `timezone`"):
        shelf.index(routes)
    assert shelf.index(routes, timezone="America/Chicago")[0]["route"] == "noon"


def test_the_frames_of_a_vehicle_without_a_track_are_not_given_to_another(shelf):
    shelf.image(f"a/{T + 1}.jpg")
    shelf.image(f"lost/{T + 2}.jpg")
    assert placed(shelf.index({"a": BOTH["a"]})) == [("a", T + 1)]


def test_the_cameras_zone_and_offset_bring_it_to_the_tracks_clock(shelf):
    shelf.image("a/2024-01-31_06-00-05.jpg")
    assert "outside" in shelf.index(BOTH)[0]["problem"]
    assert placed(shelf.index(BOTH, timezone="America/Chicago", offset=-2)) == [("a", T + 3)]


def test_exif_gives_the_time_and_the_way_up_and_is_not_passed_on(shelf):
    exif, tag = Image.Exif(), ExifTags.Base
    exif[tag.Orientation] = 6
    exif[ExifTags.IFD.Exif] = {
        tag.DateTimeOriginal: "2024:01:31 13:00:04",
        tag.SubsecTimeOriginal: "25",
        tag.OffsetTimeOriginal: "+01:00",
    }
    shelf.image("a/IMG_1.JPG", exif=exif)
    (row,) = shelf.index(BOTH)
    shown = Image.open(io.BytesIO(picture(row["frame"], shelf.root)))
    assert (row["t"], shown.size, dict(shown.getexif())) == (T + 4.25, (24, 32), {})


def test_sixteen_bit_grey_keeps_its_level(shelf):
    Image.fromarray(np.full((8, 8), 100 * 256, np.uint16)).save(shelf.path(f"a/{T}.png"))
    assert shelf.level(shelf.index(BOTH)[0]["frame"]) == pytest.approx(100, abs=2)


def test_a_table_gives_routes_and_times_and_its_gaps_are_reported(shelf):
    for name in ("a/1.jpg", "b/1.jpg", "b/2.jpg", "b/3.jpg", "b/4.jpg"):
        shelf.image(name)
    shelf.path("list.csv").write_text(
        f"Image;route;time\na\\1.jpg;a;2024-01-31T12:00:01Z\n1.jpg;b;{T + 2},5\ngone.jpg;b;{T}\n"
        f"3.jpg;b;{T + 3}\n3.jpg;b;{T + 4}\n4.jpg;b;\n"
    )
    rows = shelf.index(BOTH, table={"files": "frames/list.csv", "file": "image"})
    assert placed(rows) == [("a", T + 1), ("b", T + 2.5)]
    assert problems(rows) == {
        "gone.jpg": "the table lists it, but it is missing",
        "2.jpg": "the table does not list it",
        "3.jpg": "the table gives it several routes or times",
        "4.jpg": "it has no time, or none that can be read without doubt",
    }


def test_a_table_whose_times_lost_their_seconds_is_refused(shelf):
    shelf.image("a/1.jpg")
    shelf.path("list.csv").write_text("file,time\n1.jpg,1/31/2024 12:00\n")
    with pytest.raises(RoadproofError, match=r"list\.csv, column time"):
        shelf.index(BOTH, table={"files": "frames/list.csv"})


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_images_take_their_lines_of_a_file_of_times(shelf, first):
    for n in range(3):
        shelf.image(f"a/left/{first + n:06}.png")
        shelf.image(f"a/right/{first + n:06}.png")
    shelf.path("a/times.txt").write_text("0.0\r\n1.5e-01\r\n3.0e-01\r\n")
    rows = shelf.index({"a": (0, 9)}, times="times.txt", members="left/*")
    assert [row["t"] for row in rows] == [0, 0.15, 0.3]
    twice = problems(shelf.index({"a": (0, 9)}, times="times.txt"))
    assert set(twice.values()) == {"another frame of its route has the same time"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_title_or_an_empty_line_among_the_times_shifts_no_image(shelf, encoding):
    for n in range(3):
        shelf.image(f"a/{n}.png")
    shelf.path("a/times.txt").write_text("time\r0,5\r\rNA\r٢\r", encoding)
    assert placed(shelf.index({"a": (0, 9)}, times="times.txt")) == [("a", 0.5), ("a", 2)]
    shelf.path("a/times.txt").write_text("0.5\n\n2\n", encoding)
    with pytest.raises(RoadproofError, match="line 2 is no time"):
        shelf.index({"a": (0, 9)}, times="times.txt")


def test_a_table_whose_days_could_be_months_is_refused(shelf):
    shelf.image("a/1.jpg")
    shelf.path("list.csv").write_text("file,time\n1.jpg,01/02/2024 12:00:05\n")
    with pytest.raises(RoadproofError, match="Set `order: day-first`"):
        shelf.index(BOTH, table={"files": "frames/list.csv"})
    [row] = shelf.index(BOTH, table={"files": "frames/list.csv", "order": "day-first"})
    assert row["t"] == T + 86_400 + 5


def test_a_numbering_that_could_start_at_0_or_1_is_refused(shelf):
    shelf.image("a/1.png")
    shelf.path("a/times.txt").write_text("0\n1\n2\n")
    with pytest.raises(RoadproofError, match="which line is whose"):
        shelf.index({"a": (0, 9)}, times="times.txt")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_damaged_and_enormous_images_are_reported_and_the_rest_are_kept(shelf, side):
    whole = shelf.image(f"a/{T}.jpg", size=(400, 300)).read_bytes()
    shelf.path(f"a/{T + 1}.jpg").write_bytes(whole[: len(whole) // 2])
    shelf.path(f"a/{T + 2}.jpg").write_bytes(b"")
    png = shelf.image(f"a/{T + 3}.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    bomb = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    shelf.path(f"a/{T + 3}.png").write_bytes(bomb)
    rows = shelf.index(BOTH)
    assert placed(rows) == [("a", T)]
    assert ["damaged" in why for why in problems(rows).values()] == [True, True, False]
    assert "pixels" in problems(rows)[f"{T + 3}.png"]


def test_a_zip_that_is_cut_short_or_unpacks_enormously_is_refused(shelf):
    with zipfile.ZipFile(path := shelf.path("a.zip"), "w") as archive:
        archive.writestr(f"{T}.jpg", "0")
        archive.infolist()[0].file_size = 2**31 - 1
    with pytest.raises(RoadproofError, match=r"a\.zip unpacks to over"):
        shelf.index(BOTH)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(RoadproofError, match=r"a\.zip is .* incomplete"):
        shelf.index(BOTH)


def test_a_folder_without_pictures_is_refused(shelf):
    shelf.path("tracks.csv").write_text("x,y\n")
    with pytest.raises(RoadproofError, match="holds no image or video"):
        shelf.index(BOTH)


def test_a_picture_is_found_in_a_moved_home_until_its_content_changes(shelf, tmp_path):
    shelf.image(f"a/{T}.jpg", 50)
    (row,), before = shelf.index(BOTH), signature(Frames(files="frames"), shelf.root)
    shelf.root = shutil.move(shelf.root, tmp_path / "moved")
    assert shelf.level(row["frame"]) == pytest.approx(50, abs=2)
    assert signature(Frames(files="frames"), shelf.root) == before
    path = shelf.image(f"a/{T}.jpg", 200, size=(64, 64))
    assert signature(Frames(files="frames"), shelf.root) != before
    with pytest.raises(RoadproofError, match="has changed"):
        picture(row["frame"], shelf.root)
    path.unlink()
    with pytest.raises(RoadproofError, match="is missing"):
        picture(row["frame"], shelf.root)


def test_a_zip_is_listed_once_for_all_its_pictures_and_again_if_it_changes(shelf, monkeypatch):
    def pack(level):
        with zipfile.ZipFile(shelf.path("a.zip"), "w") as archive:
            archive.write(image := shelf.image("b.png", level, (8, level)), f"{T}.png")
        image.unlink()
        return shelf.index(BOTH)[0]["frame"]

    for level in (50, 200):
        reference = pack(level)
        assert shelf.level(reference) == pytest.approx(level, abs=2)
        with monkeypatch.context() as patch:
            patch.delattr(zipfile, "ZipFile")
            assert shelf.level(reference) == pytest.approx(level, abs=2)


def test_the_kitti_clip_is_aligned_with_its_own_times(shelf, real_data):
    clip = real_data / "routes" / "kitti_00_clip.zip"
    times = np.array(zipfile.ZipFile(clip).read("times.txt").split(), float)
    keys = {"files": str(clip), "times": "times.txt"}
    index = shelf.table({"00": (0, times[-1])}, **keys)
    assert index["t"].to_pylist() == times[:200].tolist()
    rows = frames_at(index, ["00"] * 150, times[50:200] - 1e-6, Frames(**keys)).to_pylist()
    for last, row in enumerate(rows, 49):
        # At 9.6 frames a second, 19 frames come nearest to 2 seconds.
        for slot, number in enumerate((last - 38, last - 19, last), 1):
            assert f"{number:06}.jpg" in row[f"frame_{slot}"]
            assert row[f"frame_{slot}_t"] == times[number]
