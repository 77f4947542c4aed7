import pyarrow as pa

from roadproof.narratives.screening import Confusion, recurring_confusions


def test_a_wrong_call_recurs_from_its_second_case_and_the_commonest_comes_first():
    calls = [("side", "swipe")] * 2 + [("rear", "side")] * 3 + [("swipe", "side")]
    calls += [("rear", "rear")] * 4
    screened = pa.Table.from_pylist(
        [
            {"record_id": f"c{n}", "label": label, "prediction": read, "needs_review": n < 3}
            for n, (label, read) in enumerate(calls)
        ]
    )
    assert recurring_confusions(screened) == [
        Confusion("rear", "side", 3, 1, ["c2", "c3", "c4"]),
        Confusion("side", "swipe", 2, 2, ["c0", "c1"]),
    ]
