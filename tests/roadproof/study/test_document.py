"""Study files and settings, as editors save them."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.settings import Settings, load_settings
from roadproof.errors import RoadproofError
from roadproof.study.document import parse, read

WORDS = ["Léger", "Straße", "€5", "£", "90°", "Œuvre", "l’été", "São João", "créée", "Peña", "à"]


@settings(max_examples=80)
@given(
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=3),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    random=st.integers(0, 2**32).map(Random),
)
def test_a_file_reads_back_equal(tmp_path_factory, words, encoding, ending, random):
    def gap():
        return random.choice([" ", "\t", " \t "])

    lines = [
        "target:",
        f"  column:{gap()}outcome{gap()}# as filed",
        gap(),
        f"{gap()}# the mildest first",
        f"  classes:{gap()}[{f',{gap()}'.join(words)}]{gap()}",
        'delimiter: "\t"',
    ]
    path = tmp_path_factory.mktemp("studies") / "l'été [1].yaml"
    path.write_bytes(ending.join(lines).encode(encoding))
    document = read(path, path.name)
    assert document.data == {"target": {"column": "outcome", "classes": words}, "delimiter": "\t"}
    assert document.lines["target", "classes"] == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("source:\n\tfiles: [a]", "line 2: .* a tab cannot indent"),
        (r'files: ["C:\data"]', "Write paths with /"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a,' * 1000}]", "limited to"),
        (f"a: &a {{? {'x' * 20_000} : 1}}\nb: [{'*a,' * 1000}]", "limited to"),
        (f"a: {'[' * 21}x{']' * 21}", "limited to 20 levels"),
    ],
    ids=["tab", "backslash", "long value", "long key", "deep"],
)
def test_a_faulty_file_is_refused_with_the_cause(text, words):
    with pytest.raises(RoadproofError, match=words):
        parse(text, "city.yaml")


def test_bytes_that_are_not_text_are_refused(tmp_path):
    (tmp_path / "city.yaml").write_bytes(bytes(range(256)))
    with pytest.raises(RoadproofError, match=r"city\.yaml is not"):
        read(tmp_path / "city.yaml", "city.yaml")


@pytest.mark.parametrize("text", ["", "# keep_days: 7\n"])
def test_settings_that_set_nothing_are_the_defaults(home, text):
    home.root.mkdir()
    (home.root / "settings.yaml").write_text(text)
    assert load_settings(home) == Settings()
