"""A local copy of a URL, fetched again only when the server says that it has changed."""

import json
import tempfile
from pathlib import Path
from urllib.parse import unquote

import httpx

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.extracts import limits

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def place_of(url: str) -> tuple[str, ...]:
    """The host and the steps of the path: a URL without its credentials and query."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        raise RoadproofError("A URL under `files` is malformed. Correct it.") from None
    return (parsed.host, *filter(None, unquote(parsed.path).partition(";")[0].split("/")))


def fetch(url: str, downloads: Path) -> Path:
    """The up-to-date copy. A failed download leaves the earlier copy whole, and raises."""
    shown = "/".join(place_of(url))
    copy = downloads / digests.of_bytes(url.encode())[:32]
    try:
        downloads.mkdir(parents=True, exist_ok=True)
        headers = _conditions(copy)
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as reply:
            if reply.status_code == httpx.codes.OK:
                _save(reply, copy, shown)
            elif not (headers and reply.status_code == httpx.codes.NOT_MODIFIED):
                raise RoadproofError(
                    f"{shown} cannot be fetched: the server answered {reply.status_code}. "
                    "Check the URL under `files`."
                )
    except (httpx.HTTPError, httpx.InvalidURL) as error:  # their texts can quote the URL
        raise RoadproofError(
            f"{shown} cannot be fetched ({type(error).__name__}). "
            "Check the URL and the network, then build again."
        ) from None
    except OSError as error:
        raise RoadproofError(f"{shown} cannot be saved: {error}.") from None
    return copy


def _conditions(copy: Path) -> dict[str, str]:
    try:
        note = json.loads(copy.with_suffix(".json").read_bytes())
        return note["conditions"] if note["bytes"] == copy.stat().st_size else {}
    except (FileNotFoundError, ValueError):
        return {}


def _save(reply: httpx.Response, copy: Path, shown: str) -> None:
    note = copy.with_suffix(".json")
    with tempfile.TemporaryDirectory(dir=copy.parent, suffix=".part") as folder:
        partial = Path(folder, copy.name)
        with partial.open("wb") as out:
            for chunk in reply.iter_bytes():
                out.write(chunk)
                limits.check_size(shown, out.tell())
        note.unlink(missing_ok=True)  # so that a kill never leaves old validators by new bytes
        partial.replace(copy)
    sent = {ask: reply.headers[key] for key, ask in _CONDITIONS.items() if key in reply.headers}
    note.write_text(json.dumps({"bytes": copy.stat().st_size, "conditions": sent}))
