"""Trying a draft out on its files. The split is fixed before any outcome is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadproof.drafting.draft import Draft
from roadproof.errors import RoadproofError
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import SourceFile
from roadproof.records.derivation import Derivation
from roadproof.records.keys import read_keys, write_origins
from roadproof.records.parts import NO_MEMBERS, Rule, place_arrivals
from roadproof.sql import Connection, count
from roadproof.study.columns import Column, Source
from roadproof.study.schema import Study
from roadproof.words import counted, listed

_FEWEST_DAYS = 30  # an interval needs 20, after calibration has taken its own


@dataclass(frozen=True)
class Bench:
    """Where a draft is tried out."""

    con: Connection
    base: Path
    """What the source's relative paths start from."""
    source: Source
    files: Sequence[SourceFile]
    scratch: Path
    progress: Callable[[str], None]
    withhold: Callable[[], list[str]]
    """Hides what other studies have sealed in the table `placed`, and names those it would train on."""

    def read(self, columns: Mapping[str, Column]) -> None:
        """Load the files as `extracted`."""
        load(
            self.con, self.files, self.source, columns, scratch=self.scratch, progress=self.progress
        )
        check_rejects(self.con, self.source)
        write_origins(self.con, self.files, self.source.sheet)
        if not self.con.execute("FROM extracted LIMIT 1").fetchall():
            raise RoadproofError(f"{self.files[0].name} has a header but no records.")

    def place(self, study: Study) -> dict[str, int]:
        """Give every record its part, in the table `placed`, and count each part."""
        read_keys(self.con, Rule.of(study), self.source, "memory.main")
        place_arrivals(self.con, Rule.of(study), NO_MEMBERS, NO_MEMBERS)
        return dict(self.con.execute("SELECT part, count(*) FROM placed GROUP BY ALL").fetchall())

    def source_keys(self) -> dict[str, Any]:
        """The `source` section."""
        return self.source.model_dump(exclude_defaults=True)

    def settle_split(self, draft: Draft) -> None:
        """Say what the draft's split seals, and make `unsealed`, a view of all other rows."""
        study = draft.study()
        parts = self.place(study)
        if "holdout" in parts:
            told = (
                f"This seals {parts['holdout']:,} of {sum(parts.values()):,} records. Change it now "
                "if at all: the first build fixes it, and a change that unseals records is then refused."
            )
            draft.remark(("split",), told, confirm=True)
        days = count(self.con, "(SELECT DISTINCT day FROM keys WHERE inside AND day IS NOT NULL)")
        if 0 < days < _FEWEST_DAYS and not study.cluster:
            draft.keys["cluster"] = "record_id"
            told = (
                f"The files cover only {counted(days, 'day')}, so the range around each score treats "
                "crashes on one day as unrelated, and may be too narrow. Remove this key once "
                f"there are {_FEWEST_DAYS} days."
            )
            draft.remark(("cluster",), told, confirm=True)
        if studies := self.withhold():
            draft.keys["split"] = draft.keys["split"] | {"withhold": True}
            told = f"Records sealed by {listed(studies)} are left out of this study."
            draft.remark(("split", "withhold"), told, confirm=True)
        with Derivation.of(study).view(self.con, "extracted") as derived:
            self.con.execute(
                f"""CREATE TEMP VIEW unsealed AS SELECT derived.*, part FROM {derived} AS derived
                JOIN placed USING (record_id) WHERE part NOT IN ('holdout', 'withheld')"""
            )


def portable(base: Path, path: Path) -> str:
    """The path relative to the home if it is inside, so that the home can move."""
    path = path.absolute()
    path = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
