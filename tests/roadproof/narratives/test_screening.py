import pyarrow as pa

from roadproof.narratives.screening import Confusion, Flip, flips, recurring_confusions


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


def test_only_a_case_that_turns_right_is_fixed_and_only_one_that_turns_wrong_is_broken():
    def screened(**cases):
        rows = [{"record_id": k, "label": v[0], "prediction": v[1]} for k, v in cases.items()]
        return pa.Table.from_pylist(rows)

    # Each is a label, then a prediction.
    before = screened(fixed="ab", broke="aa", right="aa", wrong="ab", relabelled="ab", gone="ab")
    after = screened(new="aa", broke="ac", fixed="aa", right="aa", wrong="ac", relabelled="bb")
    assert list(flips(before, after)) == [
        Flip("broke", "a", "a", "c", "broke"),
        Flip("fixed", "a", "b", "a", "fixed"),
    ]
