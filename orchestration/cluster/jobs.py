"""A run's job, as a few names from which any process can make it again."""

import uuid
from collections.abc import Iterable

import dagster as dg
from dagster._core.code_pointer import CustomPointer, ModuleCodePointer
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository

from assets.studies import plan
from warehouse.home import Home


def portable_job(
    name: str, keys: Iterable[dg.AssetKey], home: Home | None = None
) -> ReconstructableJob:
    """The job of just these assets, in this home, or else in that of the process that loads it.

    Dagster keeps the jobs that it has loaded. Each of these is unlike any other, so a worker reads
    the study files afresh for each run, and only once.
    """
    paths = sorted(key.to_user_string() for key in keys)
    arguments = [name, paths, home and str(home.root), uuid.uuid4().hex]
    pointer = CustomPointer(ModuleCodePointer(__name__, load.__name__, None), arguments, [])
    return ReconstructableJob(ReconstructableRepository(pointer), name)


def load(name: str, paths: list[str], folder: str | None, _unique: str) -> dg.JobDefinition:
    """Make the job. It loads no study but its own."""
    from orchestration.service import run_definitions

    home, keys = Home.at(folder), [dg.AssetKey.from_user_string(path) for path in paths]
    first, *others = (plan(home, study) for study in sorted({key.path[0] for key in keys}))
    job = dg.define_asset_job(name, keys)
    return run_definitions(home, first, job, *others).resolve_job_def(name)
