"""The track points of a GPX 1.0 or 1.1 file. Waypoints and planned routes are no fixes."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from roadproof.errors import RoadproofError

_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
)
_ABOUT_THE_FILE = {
    ("author",): "author",
    ("metadata", "author", "name"): "author",
    **{(*at, key): key for at in ((), ("metadata",)) for key in ("keywords", "name", "desc")},
}
_POINT_DEPTH = 4  # gpx, trk, trkseg, trkpt


@dataclass
class Gpx:
    """A file's points in order, each with the position of its `trk` among `facts`."""

    track: list[int] = field(default_factory=list)
    longitude: list[float] = field(default_factory=list)
    latitude: list[float] = field(default_factory=list)
    time: list[str | None] = field(default_factory=list)
    facts: list[dict[str, str]] = field(default_factory=list)
    """For each `trk`, its own fields and the file's."""
    cut_short: bool = False


def is_gpx(name: str, path: Path) -> bool:
    """Whether its name or its first bytes say so."""
    with path.open("rb") as stream:
        return name.lower().removesuffix(".gz").endswith(".gpx") or b"<gpx" in stream.read(1024)


def read_gpx(name: str, path: Path) -> Gpx:
    """A file that ends early, as when a logger loses power, gives the points that are whole."""
    # Handlers on the guarded parser itself build no tree, which takes a third of the time.
    parser = DefusedXMLParser(forbid_entities=True).parser
    reader = _Reader(name)
    parser.ordered_attributes, parser.DefaultHandlerExpand = False, None
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text.append
    try:
        with path.open("rb") as stream:
            parser.ParseFile(stream)
    except DefusedXmlException:
        raise RoadproofError(
            f"{name} declares XML entities, which GPX has no use for. Remove its DOCTYPE."
        ) from None
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if cause not in _CUT_SHORT:
            raise RoadproofError(
                f"{name}, line {error.lineno:,} is damaged XML: {cause}. "
                "Export it again, or move it away from the other tracks."
            ) from None
        reader.gpx.cut_short = True
    except (LookupError, ValueError):
        raise RoadproofError(f"{name} declares an unknown encoding. Save it as UTF-8.") from None
    return reader.gpx


class _Reader:
    def __init__(self, name: str) -> None:
        self.gpx, self.text = Gpx(), list[str]()
        self._name = name
        self._open: list[str] = []
        self._about: dict[str, str] = {}
        self._namespace = self._point_tag = self._time_tag = ""
        self._point: dict[str, str] | None = None
        self._time: str | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        self.text.clear()
        depth = len(self._open)
        if depth == _POINT_DEPTH and tag == self._point_tag and self.gpx.facts:
            self._point, self._time = attributes, None
        elif depth == 2 and tag == f"{self._namespace}trk":
            self.gpx.facts.append(dict(self._about))
        elif depth == 1:
            if tag.rpartition("}")[2] != "gpx":
                raise RoadproofError(f"{self._name} is XML, but not GPX. Export it as GPX or CSV.")
            self._namespace = tag.removesuffix("gpx")
            self._point_tag, self._time_tag = f"{self._namespace}trkpt", f"{self._namespace}time"
            self._about["creator"] = attributes.get("creator", "")

    def end(self, tag: str) -> None:
        depth = len(self._open)
        if self._point is None:
            self._describe()
        elif depth == _POINT_DEPTH:
            gpx = self.gpx
            gpx.track.append(len(gpx.facts) - 1)
            gpx.longitude.append(_degrees(self._point.get("lon", "")))
            gpx.latitude.append(_degrees(self._point.get("lat", "")))
            gpx.time.append(self._time)
            self._point = None
        elif tag == self._time_tag and depth == _POINT_DEPTH + 1:
            self._time = "".join(self.text).strip() or None
        self._open.pop()

    def _describe(self) -> None:
        if len(self._open) > _POINT_DEPTH:
            return
        path = tuple(tag.removeprefix(self._namespace) for tag in self._open[1:])
        if path in _ABOUT_THE_FILE:
            self._about[_ABOUT_THE_FILE[path]] = "".join(self.text)
        elif len(path) == 2 and path[0] == "trk" and self.gpx.facts:
            self.gpx.facts[-1][path[1]] = "".join(self.text)


def _degrees(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
