"""Simulated collision reports in the SAAQ format.

A record's class chances are a function of its 18 recorded features, blanks included, and with drift
of its year. So without drift they are exactly what a perfect model would predict.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.seeds import derive_seed
from roadproof.simulate.saaq_format import FIELDS, french_header
from roadproof.simulate.truth import Chunk, Truth, draw, joined, spans, write_files

CLASSES = ("Material damage only", "Minor", "Fatal or serious")
LEAKS = ("NB_VICTIMES_TOTAL", "IND_PIETON")

Codes = dict[str, NDArray[np.int64]]
"""Each column's values, as positions in its `Field.values`."""

_BLANK = -1
_PEDESTRIAN, _CYCLIST = 2, 3
_FIRST_YEAR = 2018

_BLANK_SHARES = {
    "HR_ACCDN": 0.03,
    "VITESSE_AUTOR": 0.3,
    "CD_GENRE_ACCDN": 0.015,
    "CD_ETAT_SURFC": 0.015,
    "CD_ECLRM": 0.015,
    "CD_ENVRN_ACCDN": 0.01,
    "CD_CATEG_ROUTE": 0.005,
    "CD_ASPCT_ROUTE": 0.01,
    "CD_LOCLN_ACCDN": 0.04,
    "CD_CONFG_ROUTE": 0.05,
    "CD_COND_METEO": 0.02,
}

# Log odds of injury for each value of a feature. The last entry, which -1 selects, is for blank.
_INJURY = {
    "CD_GENRE_ACCDN": (0, -0.1, 3.5, 2.7, 1.4, -0.8, -1.5, -1.4),
    "NB_VEH_IMPLIQUES_ACCDN": (0, 0, 0.9, 0),
    "VITESSE_AUTOR": (-0.2, 0.2, 0.4, 0.5, 0.6, 0.7, 0.7, -0.5),
    "CD_LOCLN_ACCDN": (0.7, 0, -0.3, -0.6, 0.3, -0.5, -0.6),
    "CD_CATEG_ROUTE": (0, -1.0, -0.5),
    "CD_CONFG_ROUTE": (-0.4, 0.1, 0.4, -0.3, -0.4),
    "CD_ETAT_SURFC": (0, 0.1, 0.1, 0, -0.3, -0.5, -0.5, -0.2, 0, 0, 0, -0.7),
    "HR_ACCDN": (-0.2, 0, 0, 0, 0.1, 0.1, -1.2),
    "IND_VEH_LOURD": (0, -0.5, 0),
    "IND_MOTO_CYCLO": (0, 1.7, 0),
}
# Log odds that an injury is serious or fatal.
_SERIOUS = {
    "CD_GENRE_ACCDN": (0, 0.7, 1.4, 0.5, 0.9, 0, 0, 0),
    "VITESSE_AUTOR": (-0.3, 0, 0.4, 0.7, 0.9, 1.1, 1.1, 0),
    "CD_ECLRM": (0, 0.1, 0.4, 0.9, 0),
    "IND_VEH_LOURD": (0, 0.8, 0),
    "IND_MOTO_CYCLO": (0, 1.0, 0),
}


def write_saaq(
    folder: Path,
    rows: int,
    *,
    seed: int = 0,
    years: Iterable[int] = range(2018, 2023),
    language: Literal["fr", "en"] = "fr",
    drift: float = 0.0,
) -> Truth:
    """Writes `rows` simulated reports, shared evenly among one file for each year.

    A year's file depends only on the seed, the year, its number of rows and `drift`. With a drift
    of 1, each year after 2018 lowers more speed limits, adds 0.1 to the log odds of injury and
    takes 0.25 from those at junctions.
    """
    listed = sorted(set(years))
    if not listed:
        raise RoadproofError("Cannot simulate SAAQ reports for no year: name at least one.")
    if language not in ("fr", "en"):
        raise RoadproofError(f"SAAQ files have no language {language!r}: use 'fr' or 'en'.")
    each, spare = divmod(rows, len(listed))
    files = {
        folder / f"simulated_saaq_{year}.csv": _year(
            year, each + (position < spare), seed, language, drift * (year - _FIRST_YEAR)
        )
        for position, year in enumerate(listed)
    }
    leaks = LEAKS if language == "fr" else [FIELDS[name].english for name in LEAKS]
    return write_files(files, CLASSES, leaks)


def _year(year: int, rows: int, seed: int, language: str, drifted: float) -> Iterator[Chunk]:
    rng = np.random.default_rng(derive_seed(seed, "saaq", year))
    for span in spans(rows):
        size = len(span)
        codes = _conditions(rng, size) | _road(rng, size, drifted) | _participants(rng, size)
        on_foot = codes["CD_GENRE_ACCDN"] == _PEDESTRIAN
        barely_filled = rng.random(size) < 0.02
        for name, share in _BLANK_SHARES.items():
            codes[name][rng.random(size) < np.where(barely_filled, 0.8, share)] = _BLANK
        chances = _chances(codes, drifted)
        labels = draw(rng, chances)
        injured = labels > 0
        codes["GRAVITE"] = np.where(~injured & (rng.random(size) < 0.48), 3, labels)
        codes["NB_VICTIMES_TOTAL"] = injured * (1 + _pick(rng, size, (84, 13, 3)))
        codes["IND_PIETON"] = (injured & (on_foot | (rng.random(size) < 0.01))).astype(np.int64)

        ids = joined(f"SIM-{year} _ ", np.arange(span.start, span.stop) + 1)
        written = {"AN": pa.array(np.full(size, year)), "NO_SEQ_COLL": ids}
        for name, code in codes.items():
            field = FIELDS[name]
            values = (field.translated if language == "en" else ()) or field.values
            written[name] = pa.array(values).take(pa.array(code, mask=code == _BLANK))
        table = {
            field.english if language == "en" else french_header(name): written[name]
            for name, field in FIELDS.items()
        }
        yield Chunk(pa.table(table), ids, chances, labels)


def _pick(rng: np.random.Generator, size: int, weights: Sequence[float]) -> NDArray[np.int64]:
    return _given(rng, np.zeros(size, np.int64), weights)


def _given(
    rng: np.random.Generator, cause: NDArray[np.integer | np.bool_], *weights: Sequence[float]
) -> NDArray[np.int64]:
    """A value for each record, drawn with the weights that its `cause` selects."""
    return draw(rng, np.array(weights, np.float64)[cause.astype(np.int64)])


def _conditions(rng: np.random.Generator, size: int) -> Codes:
    month = _pick(rng, size, (11, 9, 8, 7, 8, 9, 8, 8, 8, 9, 9, 8))
    weekend = _pick(rng, size, (77, 23))
    hour = _given(rng, weekend, (5, 10, 24, 26, 24, 11), (13, 7, 16, 25, 22, 17))
    winter = (month < 3) | (month == 11)
    weather = _given(
        rng,
        winter,
        (75, 12, 0.2, 10.5, 0.6, 0.2, 0.8, 0.1, 0.1, 0.5),
        (55, 16, 0.2, 4, 0.1, 0.4, 20, 2, 1.3, 1),
    )
    # The ground is dry, dry in winter, rained on or snowed on.
    ground = np.select([np.isin(weather, (3, 4)), np.isin(weather, (6, 7, 8))], [2, 3], winter)
    surface = _given(
        rng,
        ground,
        (94, 5, 0, 0.3, 0, 0.2, 0, 0.1, 0.1, 0.02, 0.3),
        (38, 26, 0.1, 0, 4, 20, 4, 7, 0, 0, 0.5),
        (1, 96, 1.5, 0, 0.5, 0, 0, 1, 0, 0, 0),
        (0, 9, 0, 0, 7, 68, 5, 11, 0, 0, 0),
    )
    day, twilight, night = (99, 0.7, 0.3, 0), (55, 15, 29, 1), (2, 2, 94, 2)
    return {
        "MS_ACCDN": month,
        "JR_SEMN_ACCDN": weekend,
        "HR_ACCDN": hour,
        "CD_COND_METEO": weather,
        "CD_ETAT_SURFC": surface,
        "CD_ECLRM": _given(rng, hour, night, twilight, day, day, twilight, night),
    }


def _road(rng: np.random.Generator, size: int, drifted: float) -> Codes:
    # A main street, a residential street, a car park or an expressway.
    kind = _pick(rng, size, (50, 33, 13, 4))
    slow = np.exp(0.25 * drifted)
    return {
        "REG_ADM": _pick(rng, size, (96, 2, 1.5, 0.5)),
        "CD_CATEG_ROUTE": (kind == 2).astype(np.int64),
        "CD_ZON_TRAVX_ROUTR": np.where(rng.random(size) < 0.026, 0, _BLANK),
        "CD_ASPCT_ROUTE": _given(rng, kind == 3, (97.5, 2.5), (78, 22)),
        "VITESSE_AUTOR": _given(
            rng,
            kind,
            (8 * slow, 91, 1, 0, 0, 0, 0),
            (65 * slow, 35, 0, 0, 0, 0, 0),
            (90, 10, 0, 0, 0, 0, 0),
            (0, 8, 20, 50, 6, 4, 12),
        ),
        "CD_ENVRN_ACCDN": _given(
            rng,
            kind,
            (1, 14, 79, 6, 0, 0, 0),
            (4, 92, 4, 0, 0, 0, 0),
            (2, 15, 66, 8, 0, 0.3, 9),
            (0, 5, 45, 30, 10, 1, 9),
        ),
        "CD_LOCLN_ACCDN": _given(
            rng,
            kind,
            (60, 25, 14, 0, 0.5, 0.5),
            (40, 27, 31, 0, 0, 2),
            (0, 0, 0, 38, 0, 62),
            (5, 10, 55, 0, 24, 6),
        ),
        "CD_CONFG_ROUTE": _given(
            rng, kind, (14, 78, 8, 0), (52, 48, 0, 0), (8, 32, 0, 60), (30, 5, 63, 2)
        ),
    }


def _participants(rng: np.random.Generator, size: int) -> Codes:
    kind = _pick(rng, size, (78, 10, 6, 3.2, 2, 0.75, 0.05))
    heavy, motorcycle = _pick(rng, size, (83, 17)), _pick(rng, size, (98, 2))
    return {
        "CD_GENRE_ACCDN": kind,
        "NB_VEH_IMPLIQUES_ACCDN": _given(
            rng, (kind == 0) + 2 * (kind == _CYCLIST), (95, 4, 1), (0, 91, 9), (0, 99, 1)
        ),
        "IND_VEH_LOURD": heavy,
        "IND_MOTO_CYCLO": motorcycle,
        "IND_AUTO_CAMION_LEGER": _given(rng, heavy | motorcycle, (1, 99), (35, 65)),
        "IND_VELO": _given(rng, kind == _CYCLIST, (99.6, 0.4), (0, 1)),
    }


def _chances(codes: Codes, drifted: float) -> NDArray[np.float64]:
    def log_odds(effects: dict[str, tuple[float, ...]]) -> NDArray[np.float64]:
        return np.sum([np.array(effect)[codes[name]] for name, effect in effects.items()], axis=0)

    junction = codes["CD_LOCLN_ACCDN"] == 0
    at_night = np.isin(codes["CD_ECLRM"], (2, 3))
    shift = 0.4 * (junction & at_night) + drifted * (0.1 - 0.25 * junction)
    injury = 1 / (1 + np.exp(1.95 - log_odds(_INJURY) - shift))
    serious = 1 / (1 + np.exp(4.1 - log_odds(_SERIOUS)))
    return np.column_stack([1 - injury, injury * (1 - serious), injury * serious])
