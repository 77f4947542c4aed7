from hypothesis import given
from hypothesis import strategies as st

from orchestration.review.quotes import Passage, find, passages, quotable


def test_overlapping_evidence_is_marked_for_both_calls():
    assert passages("OV hit IV's rear.", {"a": "OV hit IV", "b": "iv's  REAR", "c": "absent"}) == [
        Passage("OV hit ", ["a"]),
        Passage("IV", ["a", "b"]),
        Passage("'s rear", ["b"]),
        Passage(".", []),
    ]


def test_a_whole_word_is_found_before_part_of_one():
    assert find("The driver of IV", "IV").span() == (14, 16)


@given(st.text(max_size=60), st.slices(60))
def test_highlighting_loses_no_text_and_whatever_can_be_picked_is_a_valid_quote(text, part):
    assert "".join(one.text for one in passages(text, {"call": text[part]})) == text
    assert all(find(text, words) for words in quotable(text, [text[part]]))
