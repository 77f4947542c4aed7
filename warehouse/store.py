"""Running steps: reuse by fingerprint, and publishing by rename.

Each result is a DuckDB file of its own, written under a temporary name. No reader ever holds a lock
that a build needs, and a killed step leaves the previous result whole. Its hash is kept beside it,
so one that is damaged anywhere counts as missing.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from filelock import FileLock, Timeout

from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.sql import Connection, connect, identifier, literal, spill_early
from warehouse import atomic, delivery
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.manifest import Manifest, attached_manifest, kept_files, read_manifest
from warehouse.pieces import PieceFolder
from warehouse.steps import Step
from warehouse.work import Work

# A disk that decays changes no timestamp, so a build reads each result again this often.
_RECHECK_SECONDS = 7 * 24 * 3600
_PATIENCE_SECONDS = 5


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

    def attach(self, con: Connection, step: Step, name: str) -> None:
        """Attach the step's result read-only, so that its views can be read too."""
        con.execute(f"ATTACH {literal(self.path(step))} AS {identifier(name)} (READ_ONLY)")
        self._pieces(step).show(con)

    def outdated(self, step: Step) -> Step | None:
        """The first step, up to this one, whose result does not follow from its parents' results
        and the study file as it stands."""
        return self.outdated_parent(step) or (None if self._follows(step) else step)

    def outdated_parent(self, step: Step) -> Step | None:
        """The first outdated step among those that this one cannot do without."""
        return next((one for one in step.needs if not self._follows(one)), None)

    def is_current(self, step: Step) -> bool:
        """Whether it is up to date, and nothing that it watches has changed since."""
        stored = None if self.outdated(step) else read_manifest(self.path(step))
        return stored is not None and stored.watched == self._watched(step)

    def is_overtaken(self, step: Step) -> bool:
        """Whether anything has changed that its result was made from."""
        parents = [step.parents[role] for role in self._contents(step)]
        sources = dict.fromkeys(one for parent in parents for one in (*parent.needs, parent))
        return bool(self.outdated(step)) or self.has_news(sources)

    def has_news(self, steps: Iterable[Step]) -> bool:
        """Whether what any of them watches has changed since it was built. No URL is fetched."""
        try:
            return not all(self.is_current(s) for s in steps if s.watches and not s.fetches)
        except (RoadproofError, OSError):  # a file is gone or half written
            return True

    def build(self, step: Step, progress: Callable[[str], None] = lambda _: None) -> Built:
        """Bring the step's result up to date with its parents' stored results."""
        sealed_parent = any(parent.access == "sealed" for parent in step.parents.values())
        if (step.access != "open" and not self.custody) or (
            step.access == "open" and sealed_parent
        ):
            raise PermissionError(f"{step.name} touches sealed rows, which only the vault may do")
        path = self.path(step)
        with self._writing(step, progress):
            if found := self.outdated_parent(step):
                raise RoadproofError(
                    f"{step.name} needs {found.name}, which is missing or out of date. "
                    f"Run `roadproof build {self.study}`, or materialize it too."
                )
            watched = self._watched(step)
            stored = read_manifest(path)
            if stored and stored.watched == watched and self._follows(step, _RECHECK_SECONDS):
                built = Built(stored, reused=True)
            else:
                with self._reading_parents(step):
                    built = Built(self._run(step, watched, progress), reused=False)
            self._pieces(step).prune(built.manifest.pieces)
            if step.deliver:
                self._deliver(step, step.deliver, built.manifest)
            return built

    def _beside(self, step: Step, kind: str) -> Path:
        path = self.path(step)
        return path.with_name(f".{path.stem}.{kind}")

    def _pieces(self, step: Step) -> PieceFolder:
        return PieceFolder(step.name, self.path(step))

    @contextmanager
    def _writing(self, step: Step, progress: Callable[[str], None]) -> Iterator[None]:
        """A second build waits here, and then finds the work done."""
        with disk.needing_room(self.home.root):
            self.path(step).parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._beside(step, "lock"))
            try:
                held = lock.acquire(timeout=_PATIENCE_SECONDS)
            except Timeout:
                progress("Waiting for another build to finish this step")
                held = lock.acquire()
            with held:
                yield

    @contextmanager
    def _reading_parents(self, step: Step) -> Iterator[None]:
        """Hold the parents' pieces, and blame damage that left no trace in a file's timestamps."""
        parents = [step.parents[role] for role in self._contents(step)]
        with ExitStack() as held:
            pieced = [p for p in dict.fromkeys(parents) if self._pieces(p).path.exists()]
            for parent in pieced:
                held.enter_context(self._pieces(parent).held_by(step.name))
            self._refuse_damaged(pieced)  # DuckDB checks its own blocks as it reads, not Parquet's
            try:
                yield
            except duckdb.Error:
                self._refuse_damaged(parents)
                raise

    def _refuse_damaged(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if not self._whole(step, trusted_seconds=0):
                raise RoadproofError(
                    f"The stored result of {step.name} is damaged. "
                    f"Run `roadproof build {self.study}` again, which makes it anew."
                ) from None

    def _sums(self, step: Step) -> list[str]:
        """The hashes of the step's last result and of the one before it."""
        try:
            return self._beside(step, "sums").read_text("latin-1").split()
        except FileNotFoundError:
            return []

    def _whole(self, step: Step, trusted_seconds: float) -> bool:
        path, folder = self.path(step), self._pieces(step).path
        # In this order, since a build that replaces the result lists its hash first.
        if disk.stored_digest(path, trusted_seconds) not in self._sums(step):
            return False
        stored = read_manifest(path)
        return stored is not None and all(
            disk.stored_digest(folder / name, trusted_seconds) == digest
            for name, digest in stored.pieces.items()
        )

    def _deliver(self, step: Step, deliver: Callable[[Path, Path], None], built: Manifest) -> None:
        results = self.home.results(self.study)
        deliver(self.path(step), results)
        # What an outdated step delivered may hold records that have been sealed since.
        for role, parent in step.parents.items():
            if parent.deliver and role not in built.parents:
                delivery.withdraw(results / parent.name)

    def _follows(self, step: Step, trusted_seconds: float = float("inf")) -> bool:
        stored = read_manifest(self.path(step))
        return bool(
            stored
            and (stored.recipe, stored.parents) == (step.recipe, self._contents(step))
            and self._whole(step, trusted_seconds)
        )

    def _contents(self, step: Step) -> dict[str, str]:
        """The content hash of each parent that the step would read."""
        return {
            role: _as_input(stored, step)
            for role, parent in step.parents.items()
            if (stored := read_manifest(self.path(parent)))
            and not (step.partial_parents and self.outdated(parent))
        }

    def _watched(self, step: Step, ledger: Ledger | None = None) -> str:
        ledger = ledger or Ledger(self.home, self.study)
        return digests.of_data(step.watches and step.watches(ledger))

    def _run(self, step: Step, watched: str, progress: Callable[[str], None]) -> Manifest:
        scratch, checkpoints = self._beside(step, "work"), self._beside(step, "resume")
        spill = scratch / "spill"
        if step.access != "open":  # what spills may be sealed, and a kill leaves it behind
            spill = self.home.vault(self.study) / f".{step.name.replace('/', '.')}.spill"
        for folder in (scratch, spill):
            shutil.rmtree(folder, ignore_errors=True)
        (scratch / "files").mkdir(parents=True)
        try:
            with connect() as con:
                con.execute(f"SET temp_directory = {literal(spill)}")
                if step.access != "open":  # these steps hold every row of the files
                    spill_early(con)
                attached = {}
                for role in self._contents(step):
                    self.attach(con, step.parents[role], role)
                    attached[role] = attached_manifest(con, role)
                parents = {role: _as_input(manifest, step) for role, manifest in attached.items()}
                con.execute(
                    f"""ATTACH {literal(scratch / "result")} AS result (STORAGE_VERSION 'v1.0.0');
                    USE result; CREATE SCHEMA kept"""
                )
                checkpoint = checkpoints / digests.of_data([step.recipe, parents, watched])[:16]
                ledger = Ledger(self.home, self.study)
                pieces = self._pieces(step)
                pieces.show(con)
                work = Work(con, ledger, attached, scratch / "files", checkpoint, progress, pieces)
                known = len(ledger.entries()) if step.appends else 0
                step.run(work)
                if step.appends:  # its own entries are no reason to run it again, but others' are
                    watched = self._watched(step, ledger.without_others_after(known))
                tables, content = work.summarise(sealed=step.access == "sealed")
                manifest = Manifest(
                    recipe=step.recipe,
                    parents=parents,
                    watched=watched,
                    content=content,
                    content_and_plots=digests.of_bytes(
                        b"".join([content.encode(), *work.plots.values()])
                    ),
                    tables=tables,
                    findings=work.findings,
                    plots=work.plots,
                    notes=work.notes,
                    pieces=work.pieces_used,
                )
                manifest.store(con)
                con.execute("CHECKPOINT result; USE memory; DETACH result")
            self._commit(step, scratch / "result")
            shutil.rmtree(checkpoints, ignore_errors=True)
            return manifest
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            pa.default_memory_pool().release_unused()  # or the next step's peak would add to it

    def _commit(self, step: Step, finished: Path) -> None:
        """Until the rename, readers see the earlier result, so its hash stays valid too."""
        path = self.path(step)
        earlier = [one for one in self._sums(step) if one == disk.stored_digest(path)]
        sums = dict.fromkeys([digests.of_file(finished), *earlier])
        atomic.write(self._beside(step, "sums"), "\n".join(sums).encode())
        atomic.commit(finished, path)


def _as_input(parent: Manifest, step: Step) -> str:
    return parent.content_and_plots if step.shows_plots else parent.content
