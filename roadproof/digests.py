"""Hashes that stay the same across machines and library versions."""

import hashlib
import json
import os
from functools import partial
from pathlib import Path

import xxhash
from pydantic_core import to_jsonable_python

from roadproof.sql import Connection

_LARGE_BYTES = 2**24


def of_bytes(content: bytes) -> str:
    """SHA-256, as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()


def of_file(path: Path) -> str:
    """The file's SHA-256 or, past 16 MiB, that of its 128-bit XXH3, which is several times quicker.

    It tells versions and damage apart, but is no proof against a forger.
    """
    with path.open("rb") as stream:
        if os.fstat(stream.fileno()).st_size <= _LARGE_BYTES:
            return of_bytes(stream.read())
        quick = xxhash.xxh3_128()
        while chunk := stream.read(2**18):
            quick.update(chunk)
        return of_bytes(quick.digest())


def of_data(data: object) -> str:
    """The hash of what Pydantic can write as JSON, or of a `partial`. The order of keys counts."""
    return of_bytes(json.dumps(to_jsonable_python(data, fallback=_call)).encode())


def _call(value: object) -> object:
    if not isinstance(value, partial):
        raise TypeError(f"a {type(value).__name__} cannot be hashed")
    return [value.func.__module__, value.func.__name__, value.keywords]


def of_rows(con: Connection, query: str) -> str:
    """The hash of a query's rows as a multiset, so their order does not count."""
    sums = con.execute(
        f"""SELECT count(*), sum((digest & 18446744073709551615::UHUGEINT)::UBIGINT)::VARCHAR,
            sum((digest >> 64::UHUGEINT)::UBIGINT)::VARCHAR
        FROM (SELECT md5_number(to_json(hashed)) AS digest FROM ({query}) AS hashed)"""
    ).fetchall()
    return of_data(sums)
