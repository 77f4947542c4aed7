import csv
from datetime import date
from itertools import count

import pytest

from roadproof.narratives.diagrams.crashes import Crash
from roadproof.narratives.diagrams.layout import lay_out
from roadproof.narratives.diagrams.locations import read_locations
from roadproof.narratives.reading import Vehicle
from roadproof.simulate.claims import write_claims


@pytest.fixture
def crash():
    """Each vehicle is "heading movement impact", with "-" for what is not stated."""
    numbers = count(1)

    def vehicle(words):
        fields = zip(("direction", "movement", "impact"), words.split(), strict=False)
        return Vehicle(name="V", **{name: {"value": word} for name, word in fields if word != "-"})

    def make(configuration, *vehicles, location="Main St & Oak Ave", **fields):
        return Crash(
            fields.pop("record_id", f"C{next(numbers):03}"),
            location,
            configuration=configuration,
            vehicles=tuple(map(vehicle, vehicles)),
            **fields,
        )

    return make


@pytest.fixture(scope="session")
def truth(tmp_path_factory):
    return write_claims(tmp_path_factory.mktemp("claims"), 900)


@pytest.fixture(scope="session")
def study(truth):
    """The simulated study as it truly was, with one crash in twenty pending."""
    with truth.claims.open() as stream:
        rows = list(csv.DictReader(stream))
    crashes = [
        Crash(
            row["claim_id"],
            row["location"] or None,
            date.fromisoformat(row["date"]),
            row["severity"],
            {"dark": True, "daylight": False}.get(row["light"]),
            reading.configuration.value,
            reading.vehicles,
            reading.pedestrian.value,
            reading.cyclist.value,
            pending=number % 20 == 0,
        )
        for number, (row, reading) in enumerate(zip(rows, truth.readings.values(), strict=True))
    ]
    return lay_out(crashes, read_locations(truth.locations), sealed=30)
