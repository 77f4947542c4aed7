"""An invented map for simulated US Accidents: states, towns, and the sites where crashes happen."""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.simulate.truth import joined

STATES, TOWNS, SITES = 12, 240, 6000

_STEMS = (
    *("Ambrel", "Brisk", "Corvel", "Dunmar", "Elvet", "Fennow", "Garrow", "Hallin", "Isker"),
    *("Jorrel", "Kestel", "Lorrin", "Marrow", "Norvel", "Ossel", "Pellam", "Quarn", "Rusk"),
    *("Selvin", "Tarrow"),
)
_ENDINGS = (
    *("by", "ford", "wick", "mere", "holt", "stead", " Falls", " Creek", " Flats", " Mills"),
    *(" Springs", " Heights"),
)
_ZONES = ("US/Pacific", "US/Mountain", "US/Central", "US/Eastern")

# The share of street sites that have each feature, and its effect on the log odds of Severity 4.
ROAD_FEATURES = {
    "Amenity": (0.02, 0.0),
    "Bump": (0.001, 0.0),
    "Crossing": (0.17, -0.3),
    "Give_Way": (0.007, 0.0),
    "Junction": (0.07, 0.6),
    "No_Exit": (0.004, 0.0),
    "Railway": (0.013, 0.0),
    "Roundabout": (0.0005, 0.0),
    "Station": (0.04, 0.0),
    "Stop": (0.04, 0.0),
    "Traffic_Calming": (0.0015, 0.0),
    "Traffic_Signal": (0.22, -0.6),
    "Turning_Loop": (0.0, 0.0),
}


@dataclass(frozen=True)
class Sites:
    """One entry for each site. `risk` is its lasting effect on the log odds of Severity 4."""

    address: pa.Table
    road: pa.Table
    state: NDArray[np.int64]
    latitude: NDArray[np.float64]
    longitude: NDArray[np.float64]
    highway: NDArray[np.bool_]
    share: NDArray[np.float64]
    risk: NDArray[np.float64]


def invent_sites(rng: np.random.Generator) -> Sites:
    """Sites in towns of very unequal size. State codes start with X, as no real one does."""
    town_size = 1 / np.arange(3, TOWNS + 3)
    town = rng.choice(TOWNS, SITES, p=town_size / town_size.sum())
    state, county = town % STATES, town % (5 * STATES)
    highway = rng.random(SITES) < 0.3
    names = pa.array(
        rng.permutation(["".join(parts) for parts in itertools.product(_STEMS, _ENDINGS)]).tolist()
    )
    streets = pa.array(
        [f"{stem} {kind}" for stem in _STEMS for kind in ("St", "Ave", "Rd", "Blvd", "Dr")]
        + [f"I-{number} {side}" for number in range(1001, 1011) for side in "NS"]
    )
    street = np.where(highway, 100 + rng.integers(20, size=SITES), rng.integers(100, size=SITES))
    address = {
        "Street": streets.take(street),
        "City": names.take(town),
        "County": names.take(TOWNS - 1 - county),
        "State": pa.array([f"X{letter}" for letter in "ABCDEFGHIJKL"]).take(state),
        "Zipcode": joined(10_000 + 10 * town + rng.integers(4, size=SITES)),
        "Country": pa.repeat("US", SITES),
        "Timezone": pa.array(_ZONES).take(state // 3),
        "Airport_Code": joined("KX", 10 + county),
    }
    risk = rng.normal(0, 0.8, STATES)[state] + rng.normal(0, 0.6, TOWNS)[town] + 0.7 * highway
    road = {}
    for name, (share, effect) in ROAD_FEATURES.items():
        present = (rng.random(SITES) < share) & (~highway | (name == "Junction"))
        road[name] = pa.array(np.where(present, "True", "False"))
        risk += effect * present
    traffic = rng.gamma(1.0, size=SITES)

    def scatter() -> NDArray[np.float64]:
        return rng.uniform(-2, 2, TOWNS)[town] + rng.normal(0, 0.05, SITES)

    return Sites(
        address=pa.table(address),
        road=pa.table(road),
        state=state,
        latitude=33 + 5.0 * (state % 3) + scatter(),
        longitude=-118 + 12.0 * (state // 3) + scatter(),
        highway=highway,
        share=traffic / traffic.sum(),
        risk=risk,
    )
