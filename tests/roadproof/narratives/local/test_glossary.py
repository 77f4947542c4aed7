import pytest

from roadproof.errors import RoadproofError
from roadproof.narratives.local.glossary import Glossary


def spelt(text, **own):
    return " ".join(Glossary(own).spell_out(text).words[:-1])


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("IVD N/B", "insured vehicle northbound"),
        ("clmt's P/S", "claimant right side"),
        ("driver’s side", "left side"),
        ("V2s front", "v 2 front"),
        ("OV r/e'd IV", "other vehicle rear end insured vehicle"),
        ("front/left", "front left"),
    ],
)
def test_shorthand_is_spelt_out(text, meaning):
    assert spelt(text) == meaning


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("IVWASWB", "insured vehicle was westbound"),
        ("turningleft", "turning left"),
        ("MAINSTOPPED", "main stopped"),
        ("KingswayNB", "kingsway northbound"),
        ("OVR/E", "other vehicle rear end"),
    ],
)
def test_words_fused_where_a_line_wrapped_are_parted(text, meaning):
    assert spelt(text) == meaning


@pytest.mark.parametrize(
    "word", ["seat", "tops", "roadside", "intending", "Westwood", "ivy", "oven"]
)
def test_ordinary_words_are_left_whole(word):
    assert spelt(word) == word.lower()


def test_a_study_adds_and_replaces_entries_and_may_use_built_in_shorthand():
    assert spelt("PH D/S", **{"ph": "IV", "D/S": "right side"}) == "insured vehicle right side"


def test_each_word_quotes_the_characters_that_it_came_from():
    words = Glossary({}).spell_out("İstanbul Rd:  IVstopped,\nOV  N/B")
    at = words.words.index("stopped")
    assert words.quote(at, at + 1) == "stopped"
    assert words.quote(at - 1, len(words.words) - 1) == "IVstopped,\nOV  N/B"


def test_an_entry_with_no_word_is_refused():
    with pytest.raises(RoadproofError, match="'--' has no letter"):
        Glossary({"--": "and"})
