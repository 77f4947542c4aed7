"""Data as a classic script, the one kind of file that a page can load from `file://`."""

import base64
import json
import zlib
from typing import Any

from numpy.typing import NDArray


def packed(content: bytes | NDArray[Any]) -> str:
    """Deflated, then in base64. An array's numbers are little-endian."""
    if not isinstance(content, bytes):
        content = content.astype(content.dtype.newbyteorder("<")).tobytes()
    return base64.b64encode(zlib.compress(content)).decode()


def as_json(data: object) -> bytes:
    """Compact ASCII, which reads the same whatever encoding a host declares."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


def data_script(data: object) -> bytes:
    """Defines the global `roadproofData`. Users' text must be in values, never in keys."""
    return b"var roadproofData = " + as_json(data) + b";\n"
