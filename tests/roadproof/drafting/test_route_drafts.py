import numpy as np
import pytest

from roadproof.study.loading import load_study
from tests.tracks import DAY, START, as_csv, as_gpx, dataset_of, drive, stamp, write

DRIVES = [drive(number, 150) for number in range(4)]


def each(line, header=""):
    return {
        f"{n}.txt": header + "".join(f"{line(*row)}\n" for row in rows)
        for n, rows in enumerate(DRIVES)
    }


def together(line, header=""):
    rows = (line(n, *row) for n, rows in enumerate(DRIVES) for row in rows)
    return {"all.csv": header + "\n".join(rows)}


def drafted(home, files, *options, fails=False):
    write(home.root / "data", files)
    return home.run("new", "fleet", "--from", home.root / "data", "--routes", *options, fails=fails)


@pytest.mark.parametrize(
    ("files", "guessed"),
    [
        ({f"{n}.gpx": as_gpx([rows]) for n, rows in enumerate(DRIVES)}, False),
        (
            each(lambda t, x, y: f"{y};{x};{stamp(t)}".replace(".", ","), "Lat;Lng;GPS time\n"),
            False,
        ),
        (each(lambda t, x, y: f"{x} {y} {t}", "x y t\n"), False),
        (each(lambda t, x, y: f"{x}\t{y}\t{t * 1000:.0f}"), True),
        (each(lambda t, x, y: f"{t - START:.0f},{stamp(t)},{y},{x},7"), True),
        (together(lambda n, t, x, y: f"bus{n},{t},{x},{y}"), True),
        (
            together(
                lambda n, t, x, y: f"{t},7,{n},{stamp(t, '%Y-%m-%d,%H:%M:%S')},{y},{x}",
                "id,route,tripId,Date,Time,latitude,longitude\n",
            ),
            False,
        ),
    ],
    ids=range(7),
)
def test_a_draft_reads_the_drives_as_they_were(home, files, guessed):
    said = drafted(home, files).stdout
    dataset = dataset_of(home.root, load_study(home.study_file("fleet")))
    fixes = np.column_stack([dataset.fixes[name] for name in "txy"])
    np.testing.assert_allclose(fixes, np.concatenate(DRIVES), rtol=0, atol=1e-9)
    assert len(dataset.routes) == 4
    assert ("is a guess" in said) == guessed


def test_a_draft_finds_metres_undated_seconds_and_a_side_table(home):
    files = each(lambda t, x, y: f"{y * 111_200:.2f} {x * 72_500:.2f} {(t - START) % DAY}")
    drafted(home, files | {"routes.csv": "Trip,Device\n0,phone\n1,cam\n2,cam\n3,cam\n"})
    study = load_study(home.study_file("fleet"))
    assert (study.source.header, study.track.clock) == (["y", "x", "time"], "undated")
    assert dataset_of(home.root, study).routes["device"].to_pylist() == ["phone", *["cam"] * 3]


def test_a_draft_leaves_the_order_of_day_and_month_to_a_person(home):
    files = {"a.csv": as_csv(DRIVES[0], lambda t: stamp(t, "01/02/2024 %H:%M:%S"))}
    assert "will not build until" in drafted(home, files).stdout
    assert load_study(home.study_file("fleet")).track.order is None


def test_a_draft_leaves_swapped_degrees_to_a_person(home):
    files = each(lambda t, x, y: f"{t},{y},{x + 120}", "time,longitude,latitude\n")
    assert "look swapped" in drafted(home, files).stdout


@pytest.mark.parametrize(("routes", "told"), [(2, "--until audits"), (3, "nothing is sealed")])
def test_a_fleet_too_small_to_split_is_drafted_whole(home, routes, told):
    files = {f"{n}.csv": as_csv(rows) for n, rows in enumerate(DRIVES[:routes])}
    assert told in drafted(home, files).stdout
    assert load_study(home.study_file("fleet")).split.strategy == "none"


def test_files_that_are_no_tracks_give_no_draft(home):
    refusal = drafted(home, {"a.csv": "light,road,outcome\nday,dry,none\n"}, fails=True)
    assert "No column looks like a time" in refusal.output
    assert not home.study_files()
