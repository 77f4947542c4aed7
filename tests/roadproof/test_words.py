from roadproof.words import listed, percent


def test_a_small_share_keeps_two_decimals_and_a_share_of_nothing_is_zero():
    assert [*map(percent, (0.0003, -1e-9, -0.25))] == ["0.03%", "0.0%", "−25.0%"]
    assert [percent(4, 893), percent(1, 3), percent(0, 0)] == ["0.45%", "33.3%", "0.0%"]


def test_a_long_list_ends_in_a_count_unless_it_must_be_whole():
    assert [listed(""), listed("a"), listed("aab")] == ["", "a", "a and b"]
    assert listed("abcdefgh") == "a, b, c, d, e, f and 2 more"
    assert listed("abcdefgh", "or", most=None) == "a, b, c, d, e, f, g or h"
