"""A simulated crash as a claims handler might note it, with the reading that the note supports."""

from collections.abc import Callable, Sequence
from random import Random

from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.reading import Direction, Impact, Movement, Reading, Stated, Vehicle
from roadproof.simulate.claims_scenes import Intersection, Party, Scene, heading

_NAMES = (("IV", "OV"), ("IV", "OV"), ("INSD", "CLMT"), ("IV", "CLMT"), ("IV", "TP"))
_MOVEMENTS: dict[Movement, str] = {
    "straight": "going straight|proceeding straight|thru on green|going str|travelling straight",
    "slowing": "slowing|slowing for traffic|braking for amber|slowed down",
    "stopped": "stopped|stopped at red|stpd in traffic|at a full stop|stopped for light",
    "left_turn": "turning left|making L/T|making a left turn|turning lt|attempting left turn",
    "right_turn": "turning right|making R/T|making a right turn|turning rt",
    "u_turn": "making a u-turn|doing U turn",
    "lane_change": "changing lanes|chg lanes|made lane change|merging over",
    "passing": "passing|overtaking",
    "backing": "reversing|backing up|backing",
}
_IMPACTS: dict[Impact, str] = {
    "front": "front|frt bumper|front end|F/E",
    "rear": "rear|rear bumper|rr bumper|back end",
    "left": "D/S|driver side|D/S door|left side|D/S qtr panel",
    "right": "P/S|passenger side|P/S door|right side|P/S fender",
}
_CONTACTS = {
    "rear_end": "R/E|rear ended|rear-ended|r/e'd|ran into back of",
    "side_impact": "t-boned|T boned|broadsided|drove into side of",
    "sideswipe_same": "sideswiped|side swiped|scraped along|swiped",
    "sideswipe_opposite": "sideswiped oncoming|crossed ctr line and swiped|scraped along oncoming",
    "head_on": "went head on into|collided head-on with|came nose to nose with",
}
_PLAIN_CONTACTS = "hit|struck|collided w/|made contact with|clipped"
_OBSTACLES = {
    "object": "pole|curb|median|sign post|deer|hydrant|fence|concrete barrier",
    "pedestrian": "ped|pedestrian|ped in xwalk|pedestrian in crosswalk",
    "cyclist": "cyclist|bicyclist|cyclist in bike lane",
}
_OPENINGS = "|||insd states|per stmt|rptd by phone:|FNOL -"
_ASIDES = (
    "no witnesses|police not called|roads wet|dashcam avail|liab disputed|veh towed|"
    "info exchanged|no peds involved|drivable|stmt to follow|prior dmg to hood"
)


class _Note:
    """Words are added a phrase at a time, so that evidence is always in the finished text."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.text = ""
        cases: list[Callable[[str], str]] = [str, str, str.upper, str.upper, str.lower]
        self._case = rng.choice(cases)
        self._fusing = rng.choice([0, 0, 0.04, 0.12])

    def add(self, choices: str) -> str:
        words = self._case(self.rng.choice(choices.split("|")))
        if words:
            fused = not self.text or self.rng.random() < self._fusing
            self.text += words if fused else f" {words}"
        return words

    def stop(self) -> None:
        self.text += self.rng.choice([".", ".", ",", ";", " -", ""])


def describe(
    rng: Random, place: Intersection, scene: Scene, legs: Sequence[int]
) -> tuple[str, Reading, Direction]:
    """The note, what it states (the insured's vehicle first), and that vehicle's true heading."""
    order = rng.sample(range(len(legs)), len(legs))
    names = dict(zip(order, rng.choice(_NAMES), strict=False))
    note = _Note(rng)
    note.add(_OPENINGS)
    vehicles = {
        n: _approach(note, names[n], scene.parties[n], legs[n], place.legs[legs[n]]) for n in order
    }
    note.add(names[0])
    plain = bool(scene.obstacle) or rng.random() < 0.3
    backing = scene.parties[0].movement == "backing"
    start = len(note.text)
    if backing:
        note.add("backed into|reversed into")
    else:
        note.add(_PLAIN_CONTACTS if plain else _CONTACTS[scene.configuration])
    struck = note.add(_OBSTACLES[scene.obstacle] if scene.obstacle else names[1])
    contact = note.text[start:].strip()
    note.stop()
    for n in order:
        if rng.random() < (0.9 if plain else 0.6):
            note.add("dmg to|POI|damage|impact to")
            note.add(names[n])
            plane = scene.parties[n].impact
            impact = Stated[Impact](value=plane, evidence=note.add(_IMPACTS[plane]))
            vehicles[n] = vehicles[n].model_copy(update={"impact": impact})
            note.stop()
    _asides(note)
    involved, absent = Stated[bool](value=True, evidence=struck), Stated[bool]()
    reading = Reading(
        vehicles=tuple(vehicles.values()),
        configuration=Stated[str](value=scene.configuration, evidence=contact),
        pedestrian=involved if scene.obstacle == "pedestrian" else absent,
        cyclist=involved if scene.obstacle == "cyclist" else absent,
        probabilities={name: float(name == scene.configuration) for name in DEFAULT_CONFIGURATIONS},
    )
    return note.text, reading, heading(legs[order[0]])


def _approach(note: _Note, name: str, party: Party, leg: int, street: str) -> Vehicle:
    name = note.add(name)
    note.add("||was")
    direction, movement = Stated[Direction](), Stated[Movement]()
    if note.rng.random() < 0.88:
        way = heading(leg)
        short = (way[0] + way[5:6]).upper()
        words = note.add(f"{short}B|{short}B|{short}/B|{way}bound|heading {way}")
        direction = Stated[Direction](value=way, evidence=words)
    note.add(f"||on {street}|on {street.split()[0]}|in curb lane|in ln 2")
    if party.movement != "straight" or note.rng.random() < 0.8:
        words = note.add(_MOVEMENTS[party.movement])
        movement = Stated[Movement](value=party.movement, evidence=words)
    else:
        note.add("approaching int|entering intersection|near the lights")
    note.stop()
    return Vehicle(name=name, direction=direction, movement=movement)


def _asides(note: _Note) -> None:
    rng = note.rng
    if rng.random() < 0.6:
        note.add(_ASIDES)
        note.stop()
    if rng.random() < 0.15:
        line = f"01{rng.randrange(100):02}"
        note.add(f"wit ph 604-555-{line}|call back (604) 555-{line}|cell 555-{line}")
        note.stop()
    if rng.random() < 0.12:
        letters, digits = "".join(rng.choices("QXZ", k=3)), rng.randrange(100, 1000)
        note.add(f"plate {letters} {digits}|lic {letters}{digits}|plt# {digits}-{letters}")
