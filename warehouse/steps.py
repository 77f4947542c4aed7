"""A step: one asset's work, described without Dagster."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from warehouse import code
from warehouse.home import Home
from warehouse.ledger import Ledger

if TYPE_CHECKING:
    from roadproof.evaluation.predictor import Predictor

Stage = Literal["records", "audits", "bounds", "model", "exports", "holdout", "publishing"]
STAGES: tuple[Stage, ...] = get_args(Stage)

Access = Literal["open", "reads_sealed", "sealed"]


Loader = Callable[[Mapping[str, bytes], Home, Callable[[str], None]], "Predictor"]


class Blocked(RoadproofError):
    """The step will not run because of a finding. What was found is published all the same."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.message} {finding.remedy}")
        self.finding = finding


@dataclass(frozen=True, eq=False)
class Step:
    """What to run, and on what."""

    name: str
    """Its path within the study, such as `records` or `main/model`."""
    stage: Stage
    description: str
    run: partial[None]
    """A top-level function of a `Work`, with its settings as keywords. It is given nothing else of
    the study, so the fingerprint cannot miss a setting."""
    parents: Mapping[str, "Step"] = field(default_factory=dict)
    """Each is attached read-only, as a database named by its key."""
    access: Access = "open"
    """Whether it reads sealed rows, or stores them too. Only the vault runs such steps."""
    watches: Callable[[Ledger], object] | None = None
    """Reads what the result depends on outside its parents: source files, or the ledger."""
    appends: bool = False
    """Whether it adds to the ledger that it watches, which is then no reason to run it again."""
    partial_parents: bool = False
    """Whether it runs on whichever of its parents are up to date, rather than needing them all."""
    shows_plots: bool = False
    """Whether its parents' plots are among its inputs."""
    modules: tuple[str, ...] = ()
    """Modules that it imports by name at run time."""
    load: Loader | None = None
    """For a model: makes it from its files, given the home and where to report progress."""
    deliver: Callable[[Path, Path], None] | None = None
    """Copies the stored result into the study's results folder, on every build."""
    claims: Mapping[str, str] = field(default_factory=dict)
    """For each finding code that it can report, the name of the check that the finding fails."""
    kinds: tuple[str, ...] = ("duckdb",)
    lineage: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)
    """For columns of its first table, the columns of each parent that they come from."""

    @cached_property
    def recipe(self) -> str:
        """The hash of its settings, its code and the libraries under that."""
        function = self.run.func
        modules = code.of_function(function.__module__, function.__name__)
        modules |= code.closure(self.modules)
        return digests.of_data([function.__name__, self.run.keywords, code.digest(modules)])

    @cached_property
    def fetches(self) -> bool:
        """Whether it reads source files, and its settings name a URL."""
        settings = "" if self.parents else repr(self.run.keywords).lower()
        return "http://" in settings or "https://" in settings

    @cached_property
    def needs(self) -> tuple["Step", ...]:
        """Every ancestor that must be up to date before it runs, each after its own parents."""
        parents = [] if self.partial_parents else self.parents.values()
        return tuple(dict.fromkeys(one for parent in parents for one in (*parent.needs, parent)))


def publishable(steps: Iterable[Step]) -> dict[str, Step]:
    """By name, the steps whose results may be published. Holdout scores come through the ledger."""
    return {s.name: s for s in steps if s.access != "sealed" and s.stage != "holdout"}
