"""Where things live in a home folder. Nothing stored there holds the folder's own path."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from roadproof.errors import RoadproofError

VARIABLE = "ROADPROOF_HOME"
DATABASE = "database"
SITE = "site"
DOWNLOADS = "downloads"


@dataclass(frozen=True)
class Home:
    """The folder that holds `studies/` and all that Roadproof writes."""

    root: Path

    @classmethod
    def at(cls, folder: str | Path | None = None) -> Self:
        """The given folder, else the one in `ROADPROOF_HOME`, else the current one."""
        return cls(Path(folder or os.environ.get(VARIABLE) or ".").expanduser().resolve())

    @property
    def studies(self) -> Path:
        """The study files."""
        return self.root / "studies"

    @property
    def state(self) -> Path:
        """What cannot be rebuilt: a ledger for each study."""
        return self.root / "state"

    @property
    def dagster(self) -> Path:
        """Dagster's configuration and run history."""
        return self.root / ".dagster"

    def derived(self, study: str) -> Path:
        """Each asset's stored result. Safe to delete."""
        return self.root / "derived" / study

    def vault(self, study: str) -> Path:
        """Derived files that hold sealed rows. Safe to delete."""
        return self.root / "vault" / study

    def downloads(self, study: str) -> Path:
        """The files that were fetched from the study's URLs."""
        return self.vault(study) / DOWNLOADS

    def results(self, study: str) -> Path:
        """What the study publishes. Safe to delete."""
        return self.root / "results" / study

    def site(self, study: str) -> Path:
        """The folder of the study's report and pages."""
        return self.results(study) / SITE

    def database(self, study: str) -> Path:
        """The original of the published database, which no client holds open."""
        return self.derived(study) / f"{DATABASE}.duckdb"

    def study_files(self) -> dict[str, Path]:
        """Each study's file, by name."""
        files = (path for suffix in ("yml", "yaml") for path in self.studies.glob(f"*.{suffix}"))
        return dict(sorted({p.stem: p for p in files if not p.name.startswith(".")}.items()))

    def study_file(self, name: str) -> Path:
        """The file of a study that must exist."""
        files = self.study_files()
        if name not in files:
            others = f"It has {', '.join(files)}." if files else "Start one with `roadproof new`."
            raise RoadproofError(f"{self.studies} has no study named {name!r}. {others}")
        return files[name]
