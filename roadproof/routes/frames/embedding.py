"""Embeddings of frames, each computed once and kept under its content's hash."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from numpy.typing import NDArray

from roadproof.digests import of_data
from roadproof.errors import RoadproofError
from roadproof.models import threads
from roadproof.routes.frames.encoders import Encode, Encoder, encoder_named, pixels
from roadproof.routes.frames.footage import Footage
from roadproof.routes.frames.references import DIGEST_LENGTH, Reference

_TASK, _COMMIT = 16, 1024  # frames
_COMMITS_A_MESSAGE = 10
_WAIT_S = 120
_BLANK = "blank"  # the row of zeros for a null, which also records the length of a row


class Embedder:
    """Turns references to frames into embeddings. `encoder` is `FusionSettings.encoder`.

    `cache` holds downloaded encoders and one SQLite file of embeddings for each, and may be shared
    by studies and processes. The encoder is loaded only for frames that are not in it.
    """

    def __init__(
        self,
        encoder: str,
        root: Path,
        cache: Path,
        progress: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._name, self._root, self._cache, self._progress = encoder, root, cache, progress

    @property
    def identity(self) -> str:
        """The architecture, and a hash of the weights and the preprocessing."""
        return self._encoder.identity

    @property
    def description(self) -> str:
        """The encoder in words, for a report."""
        return self._encoder.description

    def __call__(self, references: pa.Array) -> NDArray[np.float32]:
        """References × numbers, with zeros for a null."""
        texts = references.cast(pa.string())
        digests = pc.utf8_slice_codeunits(texts, 0, DIGEST_LENGTH).to_pylist()
        path = self._cache / f"{of_data(self.identity)[:DIGEST_LENGTH]}.sqlite"
        try:
            with closing(sqlite3.connect(path, timeout=_WAIT_S)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS rows (digest TEXT PRIMARY KEY, row BLOB)")
                positions = {digest or _BLANK: at for at, digest in enumerate(digests)}
                if _lacking(store, [_BLANK, *positions]):
                    with FileLock(path.with_suffix(".lock")):
                        # Whoever held the lock may have done these very frames.
                        if lacking := _lacking(store, [_BLANK, *positions]):
                            wanted = [texts[positions[one]].as_py() for one in lacking - {_BLANK}]
                            self._fill(store, sorted(map(Reference.parse, wanted)))
                rows = np.empty((len(digests), len(_stored(store, _BLANK)) // 4), np.float32)
                for row, digest in zip(rows, digests, strict=True):
                    row[:] = np.frombuffer(_stored(store, digest or _BLANK), "<f4")
        except sqlite3.Error as error:
            raise RoadproofError(
                f"The cache of embeddings, {path}, cannot be used: {error}. Make room on the disk, "
                "or delete the file, and the frames will be encoded again."
            ) from None
        return rows

    @cached_property
    def _encoder(self) -> Encoder:
        self._cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self._cache / "download.lock"):
            return encoder_named(self._name, self._root, self._cache)

    def _fill(self, store: sqlite3.Connection, references: list[Reference]) -> None:
        with (
            self._encoder.running() as encode,
            Footage(self._root) as footage,
            ThreadPoolExecutor(threads.allowed()) as pool,
        ):
            black = np.zeros((*self._encoder.size[::-1], 3), np.uint8)
            with store:
                blank = bytes(4 * encode([black]).shape[1])
                store.execute("INSERT OR IGNORE INTO rows VALUES (?, ?)", (_BLANK, blank))
            for number, some in enumerate(_parts(references, _COMMIT)):
                if number % _COMMITS_A_MESSAGE == 0:
                    self._progress(
                        f"Encoding frames with {self.description}: {number * _COMMIT:,} of "
                        f"{len(references):,} done"
                    )
                done = pool.map(
                    lambda task: self._encoded(task, footage, encode), _parts(some, _TASK)
                )
                rows = [row for task in done for row in task]
                with store:
                    store.executemany("INSERT INTO rows VALUES (?, ?)", rows)

    def _encoded(
        self, task: Sequence[Reference], footage: Footage, encode: Encode
    ) -> list[tuple[str, bytes]]:
        size = self._encoder.size
        shown = {one.digest: pixels(image, size) for one, image in footage.pictures(task, size)}
        rows = encode(list(shown.values())).astype("<f4")
        return [(digest, row.tobytes()) for digest, row in zip(shown, rows, strict=True)]


def _stored(store: sqlite3.Connection, digest: str) -> bytes:
    return store.execute("SELECT row FROM rows WHERE digest = ?", (digest,)).fetchall()[0][0]


def _lacking(store: sqlite3.Connection, digests: list[str]) -> set[str]:
    query = "SELECT 1 FROM rows WHERE digest = ?"
    return {digest for digest in digests if not store.execute(query, (digest,)).fetchall()}


def _parts(references: list[Reference], size: int) -> Iterator[list[Reference]]:
    return (references[at : at + size] for at in range(0, len(references), size))
