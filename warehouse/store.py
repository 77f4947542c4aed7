"""Running steps: reuse by fingerprint, and publishing by rename.

Each result is a DuckDB file of its own, written under a temporary name. No reader ever holds a lock
that a build needs, and a killed step leaves the previous result whole.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.sql import connect, identifier, literal
from warehouse import atomic
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.manifest import Manifest, attached_manifest, kept_files, read_manifest
from warehouse.steps import Step
from warehouse.work import Work


@dataclass(frozen=True)
class Built:
    """A step's result, and whether it was there already."""

    manifest: Manifest
    reused: bool


@dataclass(frozen=True)
class Store:
    """One study's stored results. Without `custody` it runs no step that touches sealed rows."""

    home: Home
    study: str
    custody: bool = False

    def path(self, step: Step) -> Path:
        """Where the step's result is stored."""
        folder = self.home.vault if step.access == "sealed" else self.home.derived
        return folder(self.study) / f"{step.name}.duckdb"

    def files(self, step: Step) -> dict[str, bytes]:
        """The files that the step kept, such as a model's."""
        return kept_files(self.path(step))

    def outdated(self, step: Step) -> Step | None:
        """The first step, up to this one, whose result does not follow from its parents' results
        and the study file as it stands."""
        return self.outdated_parent(step) or (None if self._follows(step) else step)

    def outdated_parent(self, step: Step) -> Step | None:
        """The first outdated step among those that this one cannot do without."""
        return next((one for one in step.needs if not self._follows(one)), None)

    def build(self, step: Step, progress: Callable[[str], None] = lambda _: None) -> Built:
        """Bring the step's result up to date with its parents' stored results."""
        sealed_parent = any(parent.access == "sealed" for parent in step.parents.values())
        if (step.access != "open" and not self.custody) or (
            step.access == "open" and sealed_parent
        ):
            raise PermissionError(f"{step.name} touches sealed rows, which only the vault may do")
        path = self.path(step)
        path.parent.mkdir(parents=True, exist_ok=True)
        # A second build waits here, and then finds the work done.
        with FileLock(path.with_name(f".{path.stem}.lock")):
            if found := self.outdated_parent(step):
                raise RoadproofError(
                    f"{step.name} needs {found.name}, which is missing or out of date. "
                    f"Run `roadproof build {self.study}`, or materialize it too."
                )
            watched = self._watched(step)
            stored = read_manifest(path)
            if stored and stored.watched == watched and self._follows(step):
                built = Built(stored, reused=True)
            else:
                built = Built(self._run(step, watched, progress), reused=False)
            if step.deliver:
                self._deliver(step, step.deliver, built.manifest)
            return built

    def _deliver(self, step: Step, deliver: Callable[[Path, Path], None], built: Manifest) -> None:
        results = self.home.results(self.study)
        deliver(self.path(step), results)
        # What an outdated step delivered may hold records that have been sealed since.
        for role, parent in step.parents.items():
            if parent.deliver and role not in built.parents:
                shutil.rmtree(results / parent.name, ignore_errors=True)

    def _follows(self, step: Step) -> bool:
        stored = read_manifest(self.path(step))
        return bool(
            stored and (stored.recipe, stored.parents) == (step.recipe, self._contents(step))
        )

    def _contents(self, step: Step) -> dict[str, str]:
        """The content hash of each parent that the step would read."""
        return {
            role: _as_input(stored, step)
            for role, parent in step.parents.items()
            if (stored := read_manifest(self.path(parent)))
            and not (step.partial_parents and self.outdated(parent))
        }

    def _watched(self, step: Step) -> str:
        return digests.of_data(step.watches and step.watches(Ledger(self.home, self.study)))

    def _run(self, step: Step, watched: str, progress: Callable[[str], None]) -> Manifest:
        path = self.path(step)
        scratch, checkpoints = (path.with_name(f".{path.stem}.{x}") for x in ("work", "resume"))
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / "files").mkdir(parents=True)
        try:
            with connect() as con:
                con.execute(f"SET temp_directory = {literal(scratch / 'spill')}")
                attached = {}
                for role in self._contents(step):
                    stored = literal(self.path(step.parents[role]))
                    con.execute(f"ATTACH {stored} AS {identifier(role)} (READ_ONLY)")
                    attached[role] = attached_manifest(con, role)
                parents = {role: _as_input(manifest, step) for role, manifest in attached.items()}
                con.execute(
                    f"""ATTACH {literal(scratch / "result")} AS result (STORAGE_VERSION 'v1.0.0');
                    USE result; CREATE SCHEMA kept"""
                )
                checkpoint = checkpoints / digests.of_data([step.recipe, parents, watched])[:16]
                ledger = Ledger(self.home, self.study)
                work = Work(con, ledger, attached, scratch / "files", checkpoint, progress)
                step.run(work)
                tables, content = work.summarise(sealed=step.access == "sealed")
                manifest = Manifest(
                    recipe=step.recipe,
                    parents=parents,
                    watched=self._watched(step) if step.appends else watched,
                    content=content,
                    content_and_plots=digests.of_bytes(
                        b"".join([content.encode(), *work.plots.values()])
                    ),
                    tables=tables,
                    findings=work.findings,
                    plots=work.plots,
                    notes=work.notes,
                )
                manifest.store(con)
                con.execute("CHECKPOINT result; USE memory; DETACH result")
            atomic.commit(scratch / "result", path)
            shutil.rmtree(checkpoints, ignore_errors=True)
            return manifest
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _as_input(parent: Manifest, step: Step) -> str:
    return parent.content_and_plots if step.shows_plots else parent.content
