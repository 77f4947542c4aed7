import gzip
import zipfile
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from roadproof.errors import RoadproofError
from tests.tracks import DAY, START, as_csv, as_gpx, drive, read, stamp

ROWS = drive(0)
CHICAGO = ZoneInfo("America/Chicago")


def fixes(dataset):
    return np.column_stack([dataset.fixes[name] for name in "txy"])


def column(table, name):
    return dict(zip(table["route"].to_pylist(), table[name].to_pylist(), strict=True))


def local(form):
    return lambda t: stamp(t, form, CHICAGO)


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.gpx", as_gpx([ROWS[:40], ROWS[40:]]), {}),
        ("a.gpx", as_gpx([ROWS], version="1.0", time=local("%Y-%m-%dT%H:%M:%S-06:00")), {}),
        ("a.csv", as_csv(ROWS, header="Time,Lon,LAT\n"), {}),
        ("a.csv", as_csv(ROWS[::-1]), {}),
        ("a.csv", as_csv([*ROWS, *ROWS]), {}),
        ("a.csv", as_csv(ROWS, local("%Y-%m-%d %H:%M:%S%z")), {}),
        ("a.csv", as_csv(ROWS, local("%Y-%m-%d\xa0%H:%M:%S\xa0−０６:００")), {}),
        ("a.csv", as_csv(ROWS, local("%m/%d/%Y %H:%M:%S")), {"track": {"timezone": CHICAGO.key}}),
        ("a.csv", as_csv(ROWS, lambda t: f"{t * 1000:.0f}"), {"track": {"clock": "unix_ms"}}),
        (
            "a.csv",
            as_csv(ROWS, lambda t: stamp(t, "%d.%m.%Y,%H:%M:%S"), "day,time,longitude,latitude\n"),
            {"track": {"date": "day"}},
        ),
        (
            "a.track",
            as_csv(ROWS, str, "").replace(",", "  "),
            {
                "source": {"files": "data", "header": ["time", "longitude", "latitude"]},
                "track": {"clock": "unix"},
            },
        ),
    ],
    ids=range(11),
)
def test_every_way_of_writing_a_drive_gives_the_same_fixes(tmp_path, name, text, keys):
    dataset = read(tmp_path, {name: text}, **keys)
    np.testing.assert_allclose(fixes(dataset), ROWS, rtol=0, atol=1e-9)
    assert dataset.anchors["anchor"][0].as_py() == f"a@{START + 4}"


def test_gpx_gives_a_route_for_each_track_and_ignores_other_points(tmp_path):
    about = (
        "<metadata><name>File</name><desc>Rain</desc><author><name>Depot 4</name></author>"
        "<time>2001-01-01T00:00:00Z</time></metadata>"
        '<wpt lat="1" lon="2"><time>2001-01-01T00:00:00Z</time></wpt>'
        '<rte><name>Plan</name><rtept lat="1" lon="2"/></rte>'
    )
    text = as_gpx([ROWS], [drive(1)], about=about).replace(
        "</time></trkpt>", "</time><extensions><time>5</time></extensions></trkpt>"
    )
    fields = {key: {"gpx": key} for key in ("creator", "author", "name", "desc")}
    dataset = read(tmp_path, {"a.gpx": text}, attributes=fields)
    assert dataset.routes.select(["route", *fields, "fixes"]).to_pylist() == [
        {"route": route, "creator": "Logger", "author": "Depot 4", "name": name, "fixes": 90}
        | {"desc": "Rain"}
        for route, name in [("a", "Track 1"), ("a#2", "Track 2")]
    ]


def test_gpx_that_ends_early_keeps_its_whole_points(tmp_path):
    dataset = read(tmp_path, {"a.gpx": as_gpx([ROWS])[:-40]})
    assert len(dataset.fixes) == 89
    assert dataset.rejects["reason"].to_pylist() == ["the file ends early"]


def test_a_route_keeps_its_name_when_a_namesake_arrives(tmp_path):
    before = read(tmp_path, {"monday/log.csv": as_csv(ROWS)})
    with zipfile.ZipFile(tmp_path / "data" / "more.zip", "w") as archive:
        archive.writestr("log.gpx", as_gpx([drive(2)]))
    (tmp_path / "data" / "log.gpx.gz").write_bytes(gzip.compress(as_gpx([drive(3)]).encode()))
    after = read(tmp_path, {"monday/log.csv": as_csv(drive(0)), "friday/log.csv": as_csv(drive(1))})
    assert after.routes["route"].to_pylist() == ["friday/log", "log", "monday/log", "more/log"]
    assert set(before.anchors["anchor"].to_pylist()) < set(after.anchors["anchor"].to_pylist())


def test_a_route_runs_on_into_the_next_file_but_a_reused_number_starts_another(tmp_path):
    def table(*trips):
        lines = [as_csv(rows, header="", prefix=f"{trip},").splitlines() for trip, rows in trips]
        mixed = sorted((line for one in lines for line in one), key=lambda line: line[2:])
        return "\n".join(["trip,time,longitude,latitude", *mixed])

    beside = drive(1) - [DAY, 0, 0]
    files = {
        "c.csv": table((1, ROWS[:50]), (2, beside)),
        "b.csv": table((1, ROWS[50:])),
        "a.csv": table((1, drive(2))),
    }
    dataset = read(tmp_path, files, track={"route": "trip"})
    assert column(dataset.routes, "fixes") == {"1": 90, "1 (a.csv)": 90, "2": 90}


def test_anchors_keep_distinct_ids_when_the_clock_is_set_back(tmp_path):
    rows = ROWS - np.outer(np.arange(90) >= 51, [32, 0, 0])
    ids = read(tmp_path, {"a.csv": as_csv(rows)}).anchors["anchor"].to_pylist()
    assert len(set(ids)) == len(ids) > 20


def test_rows_without_a_position_or_a_time_are_counted_and_left_out(tmp_path):
    rows = ROWS.copy()
    rows[:3, 1:], rows[50, 2], rows[60, 0] = 0, 949.3, 0
    files = {"a.csv": as_csv(rows) + "soon,8.5,49.3\n", "b.gpx": as_gpx(), "c.csv": ""}
    dataset = read(tmp_path, files)
    counts = dataset.extracts.select(["fixes", "no_position", "no_time"]).to_pydict()
    assert counts == {"fixes": [85, 0, 0], "no_position": [4, 0, 0], "no_time": [2, 0, 0]}


def test_one_swapped_file_stands_out_from_the_rest(tmp_path):
    files = {f"{n}.csv": as_csv(drive(n)[:, [0, 2, 1] if n == 1 else [0, 1, 2]]) for n in range(3)}
    assert read(tmp_path, files).routes["looks_swapped"].to_pylist() == [False, True, False]


UNIX = {"clock": "unix"}
BOMB = '<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>'


@pytest.mark.parametrize(
    ("files", "track", "told"),
    [
        ({"a.csv": as_csv(ROWS + np.array([0, 0, 70]))}, {}, r"a.csv, line 2: .* look swapped"),
        ({"a.csv": as_csv(ROWS * [1, 1e5, 1e5])}, {}, "If they are metres"),
        ({"a.csv": as_csv(ROWS)}, {"x": "longitude", "y": "latitude"}, "looks like degrees"),
        ({"a.csv": as_csv(ROWS * [1, 0, 0])}, {}, "90 have no position"),
        ({"a.csv": as_csv(ROWS, str)}, {}, "set `track.clock`"),
        (
            {"a.csv": as_csv(ROWS, str), "b.csv": as_csv(ROWS - [START, 0, 0], str)},
            UNIX,
            "b.csv, line 3: .* need one clock",
        ),
        (
            {"a.gpx": as_gpx([ROWS]), "b.csv": as_csv(ROWS, local("%Y-%m-%d %H:%M:%S"))},
            {},
            "mix clocks: a.gpx, line 1 .* b.csv, line 2",
        ),
        ({"a.csv": as_csv(ROWS, lambda t: stamp(t, "01/02/2024 %H:%M:%S"))}, {}, "`track.order"),
        ({"a.gpx": as_gpx([ROWS])}, {"clock": "undated"}, "a.gpx is GPX"),
        ({"a.csv": as_csv(ROWS)}, {"route": "trip"}, "no column trip. Name .* under `track`"),
        ({"a.gpx": BOMB}, {}, "declares XML entities"),
        ({"a.gpx": "<gpx>\n<trk></gpx>"}, {}, "line 2 is damaged XML"),
        ({"a.gpx": "<kml/>"}, {}, "not GPX"),
        ({"a.csv": as_csv(ROWS[::30])}, {}, "raise `labels.gap_s`"),
        (
            {"a.csv": as_csv(ROWS), "b.csv": as_csv(ROWS, header="time,longitude,up\n")},
            {},
            "b.csv has no column latitude",
        ),
    ],
)
def test_files_that_are_not_what_the_study_says_are_refused_unquoted(tmp_path, files, track, told):
    with pytest.raises(RoadproofError, match=told) as refusal:
        read(tmp_path, files, track=track)
    assert not any(secret in str(refusal.value) for secret in ("8.5", "49.3", "2023", "17000"))


def test_attributes_come_from_a_side_table_a_file_name_or_a_column(tmp_path):
    def track(number, van):
        return as_csv(drive(number), header="van,time,longitude,latitude\n", prefix=f"{van},")

    files = {
        "oslo/007.csv": track(0, "V1"),
        "bergen/008.csv": track(1, "V2"),
        "bergen/009.csv": track(2, ""),
        "about.csv": "trip,Light\n7,day\nbergen/008,night\n",
    }
    attributes = {
        "daylight": {"table": "data/about.csv", "key": "trip", "column": "light"},
        "city": {"pattern": "^(\\w+)/"},
        "vehicle": {"column": "van"},
    }
    routes = read(tmp_path, files, attributes=attributes).routes
    assert routes.select(list(attributes)).to_pydict() == {
        "daylight": ["night", None, "day"],
        "city": ["bergen", "bergen", "oslo"],
        "vehicle": ["V2", None, "V1"],
    }
    with pytest.raises(RoadproofError, match="line 3 gives its route another light"):
        read(tmp_path, {"about.csv": "trip,light\n7,day\n007,night\n"}, attributes=attributes)
