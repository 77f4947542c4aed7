import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadproof.narratives.claude.masking import mask
from roadproof.simulate.claims import write_claims


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("wit 604-555-0142 saw it", "wit [PHONE] saw it"),
        ("CALL(604) 555-0142IV NB", "CALL[PHONE]IV NB"),
        ("1-800-555-0199, 604.555.0100 or 6045550101", "[PHONE], [PHONE] or [PHONE]"),
        ("on 604-555-\n0142", "on [PHONE]"),
        ("+44 20 7946 0958 or 020 7946 0958", "[PHONE] or [PHONE]"),
        ("cell 555-0142, ph: 555 0143", "cell [PHONE], ph: [PHONE]"),
        ("mail j.o'hara+x@mail.example.org.", "mail [EMAIL]."),
        ("OV plate QXZ 123 hit IV", "OV plate [PLATE] hit IV"),
        ("WETPLT# 478-ZXX", "WETPLT# [PLATE]"),
        ("licence plate no. 7qxz123 was NB", "licence plate no. [PLATE] was NB"),
        ("plate is 'GOFAST', tag: ZOOMER", "plate is [PLATE], tag: [PLATE]"),
        ("reg QX12 ZZZ", "reg [PLATE]"),
        ("OV (QXZ-1234) and TP QX1 23Z, qxz123", "OV ([PLATE]) and TP [PLATE], [PLATE]"),
        ("OV QXZA 123 hit 123 QXZ", "OV [PLATE] hit [PLATE]"),
    ],
)
def test_personal_details_are_masked(text, sent):
    assert mask(text).text == sent


@pytest.mark.parametrize(
    "text",
    [
        "IV NB ON HWY 904 AND 152 ST AT 100 KPH, HIT 2019 FORD F150",
        "EB 104 AVE, THE 300 BLOCK, WB104",
        "on 2021-03-19 14:05, or 03/19/2021 at 0842 hrs, 01-02-2021 10:30",
        "the license plate of V2 was bent, and V1 rotated 180 degrees on I-95",
    ],
)
def test_roads_speeds_dates_and_vehicles_are_left(text):
    assert mask(text).text == text


def test_no_simulated_phone_number_or_plate_gets_through_and_no_evidence_is_lost(tmp_path):
    truth = write_claims(tmp_path, 1000)
    with truth.claims.open() as stream:
        for row in csv.DictReader(stream):
            sent = mask(row["narrative"]).text
            assert not re.search(r"\d{3}|[qxz]{3}", sent, re.IGNORECASE), sent
            assert truth.readings[row["claim_id"]].configuration.evidence in sent


def test_quotes_come_back_in_the_original_words():
    masked = mask("ph 604-555-0142. OV plate QXZ 123 R/E\n IV at  red")
    assert masked.restore("OV plate [PLATE] R/E") == "OV plate QXZ 123 R/E"
    assert masked.restore("r/e iv at red") == "R/E\n IV at  red"
    assert masked.restore("PHONE") == "604-555-0142"
    assert masked.restore("never said") == "never said"


@given(
    st.lists(st.sampled_from(["IV", " ", "555-0142", "a@b.co", "QXZ123", "[PHONE]", "\n", "7"])),
    st.integers(0, 40),
    st.integers(1, 40),
)
def test_any_quote_of_what_was_sent_is_restored_to_a_quote_of_the_original(parts, start, length):
    masked = mask("".join(parts))
    assert masked.restore(masked.text) == masked.original
    quote = masked.text[start : start + length]
    restored = masked.restore(quote)
    assert restored in masked.original
    assert bool(restored) == bool(quote)


@pytest.mark.parametrize("plate", ["XQQ\xa0740", "740–ZXX", "XQQ\t740"])
def test_a_plate_is_masked_whatever_divides_it(plate):
    assert mask(f"towed, plate {plate}").text == "towed, plate [PLATE]"
