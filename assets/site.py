"""The static site: the report, and the pages that other steps keep."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from warehouse import delivery
from warehouse.home import SITE
from warehouse.steps import Step, publishable
from warehouse.work import Work

if TYPE_CHECKING:
    from roadproof.report.results import Results

ADDRESS_VARIABLE = "ROADPROOF_SITES_URL"
_DEFAULT_ADDRESS = "http://127.0.0.1:3001"


def site_url(study: str) -> str:
    """Where `roadproof serve` shows the study's report."""
    return f"{os.environ.get(ADDRESS_VARIABLE, _DEFAULT_ADDRESS)}/studies/{study}/"


def site_step(run: "partial[None]", steps: Iterable[Step]) -> Step:
    """`run` writes the report of one kind of study, from whichever of these steps are up to date."""
    parents = publishable(steps)
    return Step(
        SITE,
        "publishing",
        "One row per file in `results/<study>/site`: the report and the pages, which need no server.",
        partial(run.func, **run.keywords, planned=list(parents)),
        parents,
        shows_plots=True,
        partial_parents=True,
        deliver=delivery.as_folder,
        kinds=("html",),
    )


def results_of(work: Work, planned: list[str]) -> "Results":
    """The parents' published tables, findings and plots, and the pages that they keep."""
    from roadproof.report.results import Results

    pages: dict[str, bytes] = {}
    for parent in work.parents:
        pages |= work.files(parent) if parent.rpartition("/")[2] in ("pages", "diagrams") else {}

    def table(name: str) -> pa.Table | None:
        return work.gathered(name) if work.union(name) else None

    return Results(work.ledger.study, table, work.parents, planned, pages)


def keep_site(work: Work, files: dict[str, bytes]) -> None:
    """Store the site's files, and list them."""
    work.write(SITE, pa.table({"file": list(files), "bytes": [*map(len, files.values())]}))
    work.keep_files(files)
