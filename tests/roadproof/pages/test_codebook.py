from roadproof.pages.codebook import Field


def test_documented_codes_come_first_in_words_and_the_rest_as_a_person_would_sort():
    field = Field("limit", "Limit", "road", "category", [("Z", "zone"), ("A", "any")], [], False)
    assert field.in_words(["100", "a", "50", "<50", "Z", "other"]) == [
        ("Z", "zone"),
        ("a", "any"),
        ("<50", "<50"),
        ("50", "50"),
        ("100", "100"),
        ("other", "other"),
    ]
