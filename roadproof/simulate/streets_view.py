"""What a simulated dashcam sees: the lanes and their arrows, the coming junction and its signal.

Depth is foreshortened, as through a long lens, so that a junction shows from a block away.
"""

import io
import random

from PIL import Image, ImageDraw

from roadproof.simulate.streets_driving import AHEAD, LEFT, RIGHT, Moment

WIDTH, HEIGHT = 128, 96

Colour = tuple[int, int, int]

_HORIZON = 40
_LANE_PIXELS = 46
_HALVING_M = 70
_BLOCKED = 0.12
_LAMPS = {"red": (255, 40, 30), "amber": (255, 190, 30), "green": (40, 255, 110)}
_WALLS = ((176, 150, 128), (140, 140, 150), (190, 182, 160), (150, 120, 110), (112, 124, 136))


class Camera:
    """One route's camera: mounted a little askew, by day or by night."""

    def __init__(self, night: bool, chance: random.Random) -> None:
        self._chance, self._night = chance, night
        self._centre = WIDTH / 2 + chance.uniform(-3, 3)
        self._horizon = _HORIZON + chance.uniform(-2, 2)
        self._exposure = chance.uniform(0.35, 0.5) if night else chance.uniform(0.85, 1.1)
        self._walls = chance.choices(_WALLS, k=7)

    def jpeg(self, moment: Moment) -> bytes:
        """The view at this moment. Now and then a lorry hides the junction."""
        sky = (14, 18, 44) if self._night else self._lit((150, 190, 230))
        image = Image.new("RGB", (WIDTH, HEIGHT), sky)
        self._draw, self._lane = ImageDraw.Draw(image), moment.lane
        self._draw.rectangle((0, self._horizon, WIDTH, HEIGHT), self._lit((122, 124, 112)))
        self._street(moment.junction_m)
        self._buildings(moment.junction_m)
        if moment.light:
            self._signal(moment.junction_m + 12, _LAMPS[moment.light])
        if self._chance.random() < _BLOCKED:
            across, ahead = moment.lane + self._chance.uniform(-0.6, 0.6), 30
            box = self._at(across - 0.5, ahead, 80), self._at(across + 0.5, ahead)
            self._draw.rectangle(box, self._lit(self._chance.choice(_WALLS)), (20, 20, 20))
        image.save(content := io.BytesIO(), "JPEG", quality=75)
        return content.getvalue()

    def _street(self, junction_m: float) -> None:
        asphalt, paint = self._lit((62, 62, 68)), self._lit((255, 255, 255), floor=0.7)
        self._patch(-1.5, 1.5, 0, 5000, asphalt)
        self._patch(-30, 30, junction_m, junction_m + 30, asphalt)
        for across in (-0.5, 0.5):
            self._draw.line((self._at(across, 0), self._at(across, junction_m)), paint)
        self._draw.line((self._at(-1.5, 0), self._at(-1.5, junction_m)), (220, 190, 60), 2)
        self._patch(-1.5, 1.5, max(junction_m - 5, 0), junction_m, paint)
        if (near := junction_m % 40) + 25 < junction_m:
            for way in (LEFT, AHEAD, RIGHT):
                bend, tip = (
                    self._at(way, near + 16),
                    self._at(1.3 * way, near + (16 if way else 25)),
                )
                self._draw.line((self._at(way, near), bend, tip), paint, 2)
                self._draw.regular_polygon((*tip, 3), 3, -90 * way, paint)

    def _buildings(self, junction_m: float) -> None:
        for number in reversed(range(int(junction_m // 45) + 1)):
            far = junction_m - 45 * number
            near, height = max(far - 38, 0), 50 + 17 * (number * 5 % 3)
            for side in (-1, 1):
                corners = (near, 0), (far, 0), (far, height), (near, height)
                wall = self._lit(self._walls[(number + 2 * side) % len(self._walls)])
                self._draw.polygon([self._at(2.3 * side, *one) for one in corners], wall)

    def _signal(self, ahead_m: float, lamp: Colour) -> None:
        (x, y), radius = self._at(0, ahead_m, 78), 2 + 5 / (1 + ahead_m / _HALVING_M)
        self._draw.line((self._at(1.7, ahead_m), self._at(1.7, ahead_m, 78), (x, y)), (30, 30, 30))
        self._draw.rectangle((x - radius - 1, y - radius - 1, x + radius + 1, y + radius + 1), 0)
        self._draw.ellipse((x - radius, y - radius, x + radius, y + radius), lamp)

    def _patch(self, left: float, right: float, near: float, far: float, colour: Colour) -> None:
        corners = (left, near), (right, near), (right, far), (left, far)
        self._draw.polygon([self._at(*one) for one in corners], colour)

    def _at(self, across: float, ahead_m: float, height: float = 0) -> tuple[float, float]:
        """The pixel of a point `across` lanes right of the middle one."""
        scale = 1 / (1 + ahead_m / _HALVING_M)
        x = self._centre + (across - self._lane) * _LANE_PIXELS * scale
        return x, self._horizon + (HEIGHT - _HORIZON + 2 - height) * scale

    def _lit(self, colour: Colour, floor: float = 0) -> Colour:
        light = max(self._exposure, floor)
        return int(colour[0] * light), int(colour[1] * light), int(colour[2] * light)
