import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from roadproof.routes.frames.align import frames_at
from roadproof.routes.frames.index import Frame
from roadproof.routes.frames.settings import SLOTS, Frames
from roadproof.tables import table_of

FRAMES = Frames(files="frames")
MOMENTS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 60).map(lambda n: n / 2)))


def index_of(moments, problem=None):
    return table_of(Frame, [Frame(r, t, f"{r}{t}", problem, "") for r, t in moments])


def times(index, t):
    (row,) = frames_at(index, ["a"], [t], FRAMES).to_pylist()
    return [row[f"{slot}_t"] for slot in SLOTS]


def test_frames_are_spaced_back_from_the_last_one_at_or_before_the_anchor():
    index = index_of([("a", n / 2) for n in range(40)])
    assert times(index, 10) == [6, 8, 10]
    assert times(index, 9.999) == [5.5, 7.5, 9.5]
    assert times(index, 0.2) == [None, None, 0]
    assert times(index, 26) == [None, 17.5, 19.5]


def test_a_camera_that_runs_a_little_fast_skips_no_frame():
    assert times(index_of([("a", t) for t in (0, 1.9, 3.8, 5.7)]), 6) == [1.9, 3.8, 5.7]


def test_a_frame_with_a_problem_is_never_used():
    index = pa.concat_tables([index_of([("a", 1)]), index_of([("a", 2)], "damaged")])
    assert times(index, 2) == [None, None, 1]


@given(MOMENTS, MOMENTS)
def test_frames_are_of_the_route_in_order_and_unmoved_by_the_future(moments, anchors):
    routes, t = [r for r, _ in anchors], [t for _, t in anchors]
    rows = frames_at(index_of(moments), routes, t, FRAMES).to_pylist()
    for (route, now), row in zip(anchors, rows, strict=True):
        past = [(r, t) for r, t in moments if r == route and t <= now]
        assert [row] == frames_at(index_of(past), pa.array([route]), [now], FRAMES).to_pylist()
        taken = [row[f"{slot}_t"] for slot in SLOTS if row[slot]]
        assert [row[slot] for slot in SLOTS if row[slot]] == [f"{route}{t}" for t in taken]
        assert taken == sorted(set(taken))
        assert taken[-1:] == sorted(t for _, t in past if now - t <= FRAMES.max_age)[-1:]
