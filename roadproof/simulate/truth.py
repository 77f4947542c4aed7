"""What a simulator knows about the records that it wrote, and the writing itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from roadproof.errors import RoadproofError

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Truth:
    """The simulated records, in the order of the files and of their rows."""

    files: tuple[Path, ...]
    record_id: pa.ChunkedArray
    classes: tuple[str, ...]
    probabilities: NDArray[np.float64]
    """Shape (records, classes): the chances from which each label was drawn."""
    labels: NDArray[np.int64]
    """Each record's class, as an index into `classes`."""
    leaks: tuple[str, ...]
    """The columns that were written from the label."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one file, under the headers to write, with their truth."""

    rows: pa.Table
    record_id: pa.Array
    probabilities: NDArray[np.float64]
    labels: NDArray[np.int64]


def spans(rows: int) -> Iterator[range]:
    """Row numbers in chunks. No rows is one empty chunk, so that the header is still written."""
    if rows < 0:
        raise RoadproofError(f"Cannot simulate {rows} rows: ask for 0 or more.")
    for start in range(0, max(rows, 1), CHUNK_ROWS):
        yield range(start, min(start + CHUNK_ROWS, rows))


def draw(rng: np.random.Generator, weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """One column index for each row of `weights`, with chances in proportion to that row."""
    total = np.cumsum(weights, axis=1)
    return (rng.random(len(total))[:, None] * total[:, -1:] >= total[:, :-1]).sum(axis=1)


def joined(*parts: object) -> pa.Array:
    """Texts, and arrays written as text, joined row by row."""
    texts = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def write_files(
    files: Mapping[Path, Iterable[Chunk]], classes: Sequence[str], leaks: Sequence[str]
) -> Truth:
    """Writes one chunk at a time, so that only the truth grows with the number of rows."""
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    ids, probabilities, labels = [], [], []
    for path, chunks in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for number, chunk in enumerate(chunks):
                if number == 0:
                    file.write((",".join(chunk.rows.column_names) + "\n").encode())
                pyarrow.csv.write_csv(chunk.rows, file, options)
                ids.append(chunk.record_id)
                probabilities.append(chunk.probabilities)
                labels.append(chunk.labels)
    return Truth(
        files=tuple(files),
        record_id=pa.chunked_array(ids),
        classes=tuple(classes),
        probabilities=np.concatenate(probabilities),
        labels=np.concatenate(labels),
        leaks=tuple(leaks),
    )
