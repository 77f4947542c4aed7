"""The files that a stored result keeps beside it and reads through a view."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from roadproof import digests
from roadproof.sql import Connection, folder_pattern, identifier, literal


@dataclass(frozen=True)
class PieceFolder:
    """A view finds the folder through a variable, so no result holds the home's path."""

    step: str
    result: Path

    @property
    def path(self) -> Path:
        """The folder."""
        return self.result.with_name(f".{self.result.stem}.pieces")

    @property
    def sql(self) -> str:
        """SQL for its `folder_pattern`, in a connection that has been shown it."""
        return f"getvariable({literal(self._variable)})"

    def show(self, con: Connection) -> None:
        """Let the result's views be read in this connection."""
        pattern = literal(folder_pattern(self.path))
        con.execute(f"SET VARIABLE {identifier(self._variable)} = {pattern}")

    @contextmanager
    def held_by(self, reader: str) -> Iterator[None]:
        """Keep every piece until the block ends. The reader attaches the result inside it."""
        self._readers.mkdir(exist_ok=True)
        with FileLock(self._readers / digests.of_data(reader)[:16]):
            yield

    def prune(self, used: Collection[str]) -> None:
        """Remove all other pieces, unless a step that began on an earlier result still runs."""
        names = {path.name for path in self.path.glob("*")}
        unused = [name for name in names if name.removesuffix(".memo") not in used]
        with suppress(Timeout):
            for reader in self._readers.glob("*") if unused else ():
                with FileLock(reader, blocking=False):
                    pass
            for name in unused:
                (self.path / name).unlink(missing_ok=True)

    @property
    def _readers(self) -> Path:
        return self.result.with_name(f".{self.result.stem}.readers")

    @property
    def _variable(self) -> str:
        return f"pieces of {self.step}"
