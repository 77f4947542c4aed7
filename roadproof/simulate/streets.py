"""A simulated fleet's files: GPS tracks, a table of routes, and dashcam frames."""

import math
import random
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from roadproof.seeds import derive_seed
from roadproof.simulate.streets_driving import STEP_S, City, Moment, drive
from roadproof.simulate.streets_view import Camera

CITIES = (City("Northgate", 300, 46.2, -72.4), City("Southmere", 240, 44.6, -70.9))
DEVICES = ("dashcam", "phone", "logger")
PAUSING = "logger"
"""The device that writes no fixes at a standstill."""

_NOISE_M = {"dashcam": 1.2, "phone": 2.5, "logger": 1.5}
_NOISE_MEMORY = 0.97  # GPS error drifts: this much of it is left after a second
_FIRST_DAY = datetime(2024, 3, 4, tzinfo=UTC).timestamp()
_HOURS_UTC = {"day": (14, 17, 20), "night": (26,)}
_FRAME_STEPS = 4
_METRES_A_DEGREE = 111_200


@dataclass(frozen=True)
class Streets:
    """The files that `write_streets` wrote."""

    tracks: Path
    """CSV of `route`, `time` (ISO 8601, UTC), `latitude` and `longitude`, once a second."""
    routes: Path
    """CSV of `route`, `device`, `city` and `daylight`."""
    frames: Path
    """A zip of `<route>/<unix milliseconds>.jpg`, one every two seconds, between fixes."""


def write_streets(folder: Path, routes: int, seed: int, seconds: int = 120) -> Streets:
    """Four routes a day, each `seconds` long. More routes leave the earlier ones as they were."""
    folder.mkdir(parents=True, exist_ok=True)
    written = Streets(folder / "tracks.csv", folder / "routes.csv", folder / "frames.zip")
    fixes, facts = ["route,time,latitude,longitude\n"], ["route,device,city,daylight\n"]
    shifts = [(light, hour) for light, hours in _HOURS_UTC.items() for hour in hours]
    with zipfile.ZipFile(written.frames, "w") as archive:
        for number in range(routes):
            name, chance = (
                f"route-{number + 1:03}",
                random.Random(derive_seed(seed, "route", number)),
            )
            city, device = chance.choice(CITIES), chance.choice(DEVICES)
            day, shift = divmod(number, len(shifts))
            daylight, hour = shifts[shift]
            start = _FIRST_DAY + 86_400 * day + 3_600 * hour + chance.randrange(3_000)
            moments = list(islice(drive(city, start, seed, chance), int(seconds / STEP_S)))
            facts.append(f"{name},{device},{city.name},{daylight}\n")
            fixes += (f"{name},{fix}\n" for fix in _fixes(moments, start, city, device, chance))
            camera = Camera(daylight == "night", chance)
            for step in range(_FRAME_STEPS - 1, len(moments) - 1, _FRAME_STEPS):
                entry = zipfile.ZipInfo(f"{name}/{(start + step * STEP_S) * 1000:.0f}.jpg")
                archive.writestr(entry, camera.jpeg(moments[step]))
    written.tracks.write_text("".join(fixes), "utf-8", newline="\n")
    written.routes.write_text("".join(facts), "utf-8", newline="\n")
    return written


def _fixes(
    moments: Sequence[Moment], start: float, city: City, device: str, chance: random.Random
) -> Iterator[str]:
    error, standing_s = 0j, 0
    fresh = _NOISE_M[device] * math.sqrt(1 - _NOISE_MEMORY**2)
    for second, moment in enumerate(moments[:: int(1 / STEP_S)]):
        error = _NOISE_MEMORY * error + complex(chance.gauss(0, fresh), chance.gauss(0, fresh))
        standing_s = standing_s + 1 if moment.speed_mps < 0.3 else 0
        if device == PAUSING and standing_s > 1:
            continue
        degrees = (moment.place + error) / _METRES_A_DEGREE
        longitude = city.longitude + degrees.real / math.cos(math.radians(city.latitude))
        time = datetime.fromtimestamp(start + second, UTC)
        yield f"{time:%Y-%m-%dT%H:%M:%SZ},{city.latitude + degrees.imag:.7f},{longitude:.7f}"
