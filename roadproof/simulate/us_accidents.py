"""Simulated reports in the format of US Accidents (2023 edition), January 2019 to March 2023.

Source1 gives Severity 2 or 4 from October 2020, and all four levels before. The other feeds give
Severity 3 to a third of their reports, and leave the end point blank.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.seeds import derive_seed
from roadproof.simulate.truth import Chunk, Truth, draw, joined, spans, write_files
from roadproof.simulate.us_places import SITES, STATES, invent_sites

CLASSES = ("1", "2", "3", "4")
LEAKS = ("Description",)

_DAYS = np.arange("2019-01-01", "2023-04-01", dtype="datetime64[D]")
_MONTH = (_DAYS.astype("datetime64[M]") - np.datetime64("2019-01")).astype(np.int64)
_WEEKEND = ~np.is_busday(_DAYS)
_NEW_SCALE = np.datetime64("2020-10-01") <= _DAYS
_HOURLY = np.array([2, 1, 1, 1, 2, 3, 5, 8, 8, 5, 4, 5, 5, 5, 6, 7, 8, 8, 6, 4, 3, 2, 2, 2])
_FEEDS_BY_YEAR = np.array([(35, 62, 3), (58, 39, 3), (70, 28, 2), (80, 18, 2), (90, 9, 1)], float)
# Shares of Severity 1, 3 and 4 on each scale: Source1's old one, its new one, the other feeds'.
_SCALES = np.array([(0.03, 0.12, 0.08), (0, 0, 0.03), (0.01, 0.33, 0.008)])
_HOT_SPOTS_A_MONTH = 2

_SKIES = ("Fair", "Mostly Cloudy", "Cloudy", "Light Rain", "Heavy Rain", "Fog", "Light Snow")
_SKY_SHARES = (0.47, 0.2, 0.18, 0.09, 0.03, 0.03)
_RAIN, _FOG, _SNOW = 3, 5, 6
_SKY_RISK = np.array([0, 0, 0.1, 0.3, 0.7, 0.5, 0.9])
_WINDS = ("CALM", "N", "NE", "E", "SE", "S", "SW", "W", "NW", "VAR")
_TWILIGHTS = ("Sunrise_Sunset", "Civil_Twilight", "Nautical_Twilight", "Astronomical_Twilight")
_WORDING = (
    ("Collision on ", " with delays building."),
    ("Expect queues along ", " after a collision."),
    ("Road closed at ", " after a collision. Follow the detour."),
    ("Crash reported on ", " near the next exit."),
    ("Lanes blocked on ", " by a crash."),
)


@dataclass(frozen=True)
class _Crashes:
    day: NDArray[np.int64]
    second: NDArray[np.int64]
    site: NDArray[np.int64]
    sky: NDArray[np.int64]
    fahrenheit: NDArray[np.float64]
    darkness: NDArray[np.float64]
    """Hours before sunrise or after sunset; negative by day."""
    risk: NDArray[np.float64]
    """Log odds of Severity 4, up to a constant that depends on the scale."""


class _World:
    """What all reports share: the map, each day's weather and risk, and the hot spots."""

    def __init__(self, seed: int, drift: float) -> None:
        rng = np.random.default_rng(derive_seed(seed, "us-accidents", "world"))
        self.drift = drift
        self.sites = invent_sites(rng)
        self.day_risk = rng.normal(0, 0.25, len(_DAYS))
        self.sky = rng.choice(len(_SKY_SHARES), (len(_DAYS), STATES), p=_SKY_SHARES)
        self.hot_spots = rng.choice(SITES, (_MONTH[-1] + 1, _HOT_SPOTS_A_MONTH), replace=False)
        # Whatever the map and the drift, each scale gives Severity 4 to its stated share.
        pilot = self.crashes(rng, 40_000).risk
        self.intercept = np.log(_SCALES[:, 2])
        for _ in range(12):
            reached = _logistic(self.intercept[:, None] + pilot).mean(axis=1)
            self.intercept += np.log(_SCALES[:, 2] / reached)

    def crashes(self, rng: np.random.Generator, size: int) -> _Crashes:
        busy = np.where(_WEEKEND, 0.5, 1) * (1 + _MONTH / 40)
        day = rng.choice(len(_DAYS), size, p=busy / busy.sum())
        hour = rng.choice(24, size, p=_HOURLY / _HOURLY.sum()) + rng.random(size)
        hot_spots = self.hot_spots[_MONTH[day]]
        site = np.where(
            rng.random(size) < 0.04 * min(self.drift, 2),
            hot_spots[np.arange(size), rng.integers(_HOT_SPOTS_A_MONTH, size=size)],
            rng.choice(SITES, size, p=self.sites.share),
        )
        summer = -np.cos(2 * np.pi * (day - 15) / 365.25)
        fahrenheit = 60 + 20 * summer - 1.6 * (self.sites.latitude[site] - 38)
        fahrenheit += rng.normal(0, 8, size) - 6 * np.cos(2 * np.pi * (hour - 3) / 24)
        sky = np.where(
            rng.random(size) < 0.5,
            self.sky[day, self.sites.state[site]],
            rng.choice(len(_SKY_SHARES), size, p=_SKY_SHARES),
        )
        sky[(sky >= _RAIN) & (sky != _FOG) & (fahrenheit < 34)] = _SNOW
        darkness = np.abs(hour - 12.8) - 6.1 - 1.5 * summer
        risk = self.sites.risk[site] + self.day_risk[day] + _SKY_RISK[sky]
        risk += 0.8 * (darkness > 0) + 0.4 * _WEEKEND[day]
        risk += 4.0 * self.drift * (hot_spots == site[:, None]).any(axis=1)
        return _Crashes(day, (hour * 3600).astype(np.int64), site, sky, fahrenheit, darkness, risk)


def write_us_accidents(folder: Path, rows: int, *, seed: int = 0, drift: float = 1.0) -> Truth:
    """Writes one file of `rows` simulated reports, in no order of time.

    `drift` is the strength of hot spots: sites that for one month have many crashes, often of
    Severity 4. A random split can learn them and a forward one cannot. With 0 there are none. The
    true chances include the hot spots and a day effect, which no column records.
    """
    if drift < 0:
        raise RoadproofError(f"Cannot simulate a drift of {drift}: use 0 for none, or more.")
    chunks = _chunks(_World(seed, drift), rows, seed)
    return write_files({folder / "simulated_us_accidents.csv": chunks}, CLASSES, LEAKS)


def _chunks(world: _World, rows: int, seed: int) -> Iterator[Chunk]:
    rng = np.random.default_rng(derive_seed(seed, "us-accidents", "reports"))
    for span in spans(rows):
        crashes = world.crashes(rng, len(span))
        feed = draw(rng, _FEEDS_BY_YEAR[_MONTH[crashes.day] // 12])
        scale = np.where(feed == 0, _NEW_SCALE[crashes.day], 2)
        four = _logistic(world.intercept[scale] + crashes.risk)
        one = _SCALES[scale, 0]
        three = _SCALES[scale, 1] * np.where(world.sites.highway[crashes.site], 1.9, 0.62)
        lesser = np.column_stack([one, 1 - one - three, three])
        chances = np.column_stack([lesser * (1 - four[:, None]), four])
        labels = draw(rng, chances)

        ids = joined("SIM-A-", np.arange(span.start, span.stop) + 1)
        start = _DAYS[crashes.day] + crashes.second.astype("timedelta64[s]")
        seconds = 60 * np.ceil(rng.lognormal(4.2, 0.7, len(span))).astype(np.int64)
        address = world.sites.address.take(crashes.site)
        road = world.sites.road.take(crashes.site)
        columns = {
            "ID": ids,
            "Source": joined("Source", feed + 1),
            "Severity": labels + 1,
            "Start_Time": start,
            "End_Time": start + seconds.astype("timedelta64[s]"),
            **_extent(rng, world, crashes.site, has_end=feed == 0),
            "Description": _description(rng, address["Street"], feed, labels),
            **{name: address[name] for name in address.column_names},
            **_weather(rng, crashes, start),
            **{name: road[name] for name in road.column_names},
            **{
                name: pa.array(["Day", "Night"]).take((crashes.darkness > depth / 2).view(np.int8))
                for depth, name in enumerate(_TWILIGHTS)
            },
        }
        yield Chunk(pa.table(columns), ids, chances, labels)


def _logistic(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-log_odds))


def _extent(
    rng: np.random.Generator, world: _World, site: NDArray[np.int64], has_end: NDArray[np.bool_]
) -> dict[str, pa.Array]:
    start = np.array([world.sites.latitude[site], world.sites.longitude[site]])
    start += rng.normal(0, 0.001, start.shape)
    miles = rng.exponential(0.8, len(site)) * (has_end | (rng.random(len(site)) < 0.1))
    bearing = rng.uniform(0, 2 * np.pi, len(site))
    end = start + miles * np.array([np.cos(bearing) / 69, np.sin(bearing) / 54])
    return {
        "Start_Lat": pa.array(start[0].round(6)),
        "Start_Lng": pa.array(start[1].round(6)),
        "End_Lat": pa.array(end[0].round(6), mask=~has_end),
        "End_Lng": pa.array(end[1].round(6), mask=~has_end),
        "Distance(mi)": pa.array(miles.round(3)),
    }


def _description(
    rng: np.random.Generator,
    street: pa.ChunkedArray,
    feed: NDArray[np.int64],
    labels: NDArray[np.int64],
) -> pa.Array:
    """Each feed has its own wording, and mostly keeps one phrase for its graver reports."""
    grave = labels >= np.where(feed == 0, 3, 2)
    says_so = rng.random(len(feed)) < np.where(grave, 0.9, 0.015)
    wording = np.where(
        feed == 0, np.where(says_so, 2, rng.integers(2, size=len(feed))), 3 + says_so
    )
    before, after = (pa.array(part).take(wording) for part in zip(*_WORDING, strict=True))
    return joined(before, street.combine_chunks(), after)


def _weather(
    rng: np.random.Generator, crashes: _Crashes, start: NDArray[np.datetime64]
) -> dict[str, pa.Array]:
    size, sky = len(start), crashes.sky
    unobserved = rng.random(size) < 0.02
    wind = rng.integers(len(_WINDS), size=size)
    speed = (wind > 0) * (3 + rng.poisson(5, size))
    murky = sky >= _RAIN

    def reading(values: NDArray[np.generic], blank: float = 0.003) -> pa.Array:
        return pa.array(values, mask=unobserved | (rng.random(size) < blank))

    def whole(values: NDArray[np.number], blank: float = 0.003) -> pa.Array:
        return joined(reading(values.round().astype(np.int64), blank), ".0")

    return {
        "Weather_Timestamp": reading(start.astype("datetime64[h]") + np.timedelta64(3180, "s"), 0),
        "Temperature(F)": whole(crashes.fahrenheit),
        "Wind_Chill(F)": whole(crashes.fahrenheit - 0.7 * speed * (crashes.fahrenheit < 50), 0.05),
        "Humidity(%)": whole(np.clip(rng.normal(60 + 30 * murky, 17 - 10 * murky), 5, 100)),
        "Pressure(in)": reading(rng.normal(29.7 - 0.15 * murky, 0.35).round(2)),
        "Visibility(mi)": whole(np.where(murky, rng.integers(1, 9, size), 10)),
        "Wind_Direction": pa.array(_WINDS).take(reading(wind)),
        "Wind_Speed(mph)": whole(speed, 0.02),
        "Precipitation(in)": reading(
            (rng.exponential(0.06, size) * (murky & (sky != _FOG))).round(2), 0.05
        ),
        "Weather_Condition": pa.array(_SKIES).take(reading(sky)),
    }
