"""Knowing that an append-only log has lost its end, or is gone, which the log cannot tell by itself.

Its length is noted among the study's derived files, which outlive the loss of `state/` or its
return to an old backup. The note is the name of an empty file, so it needs no lock and cannot be torn.
"""

from contextlib import suppress
from pathlib import Path

from roadproof.errors import RoadproofError
from warehouse.home import Home

FOLDER = ".witness"


class Witness:
    """Make it before the log is read, since another process may add to the log meanwhile."""

    def __init__(self, home: Home, study: str, log: str) -> None:
        self._study, self._log = study, log
        self._folder = home.derived(study) / FOLDER
        self._notes: dict[int, Path] = {
            int(path.name.partition(".")[0]): path for path in self._folder.glob(f"[0-9]*.{log}")
        }

    def confirm(self, length: int) -> None:
        """Refuse a log that is shorter than it has been, and note one that is longer."""
        study, longest = self._study, max(self._notes, default=0)
        if length < longest:
            raise RoadproofError(
                f"state/{study}/{self._log} has {length:,} of the {longest:,} entries that it had. "
                f"Restore state/{study} from the newest backup. To go on without those entries, "
                f"delete derived/{study} and results/{study}, which were made with them."
            )
        if length > longest:
            with suppress(OSError):  # nothing is derived yet, or the home is full or read-only
                self._folder.mkdir(exist_ok=True)
                (self._folder / f"{length}.{self._log}").touch()
                for earlier in self._notes.values():
                    earlier.unlink(missing_ok=True)
