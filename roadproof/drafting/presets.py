"""Drafting a study from a preset."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from roadproof.drafting.bench import Bench, portable
from roadproof.drafting.draft import Draft
from roadproof.drafting.keys import propose_split
from roadproof.extracts.headers import key
from roadproof.extracts.locate import is_url
from roadproof.records.keys import header_of
from roadproof.study.columns import Source
from roadproof.study.loading import read_preset
from roadproof.study.related import Related
from roadproof.words import listed


def from_preset(bench: Bench, preset: str) -> Draft:
    """A study that names its preset, its files and its split."""
    kind = read_preset(preset).data.get("kind", "table")
    draft = Draft({"preset": preset, "source": bench.source_keys()}, kind=kind)
    draft.remark(
        ("preset",),
        "The preset declares the columns, the target and the experiments. `roadproof show` prints "
        "them. A key written here overrides the preset's, and `null` removes one.",
    )
    study = draft.study()
    split = study.split.model_dump(exclude_unset=True)
    draft.keys["split"] = {k: list(v) if isinstance(v, tuple) else v for k, v in split.items()}
    bench.read(study.columns)
    bench, related = _without_other_tables(bench, draft, preset)
    parts = bench.place(study)
    if set(parts) <= {"excluded"}:
        draft.keys["population"] = "true"
        told = f"No record meets the preset's population, {study.population}, so all are used."
        draft.remark(("population",), told, confirm=True)
        parts = bench.place(draft.study())
    if not {"train", "holdout"} <= set(parts):
        draft.keys["split"] = propose_split(bench.con, "FROM keys WHERE inside")
        told = "The preset's dates do not fit these files, so this split is drawn from theirs."
        draft.remark(("split",), told, confirm=True)
    bench.settle_split(draft)
    if related:
        draft.keys["related"] = related
        told = "These files are joined to the study's own. The preset says what is taken from each."
        draft.remark(("related",), told, confirm=True)
    return draft


def _without_other_tables(bench: Bench, draft: Draft, preset: str) -> tuple[Bench, dict[str, Any]]:
    """Agencies publish vehicles and casualties beside the crashes. Those files lack the target.

    It gives the `related` section too, for the ones that the preset knows.
    """
    study = draft.study()
    outcomes = {key(name) for name in study.target_columns() if not study.columns[name].sql}
    everything = header_of(bench.con, "extracted")
    headers: dict[str, set[str]] = {}
    for file, absent in bench.con.execute("SELECT file, absent_columns FROM extracts").fetchall():
        headers.setdefault(file, set()).update(
            key(name) for name in everything if name not in absent
        )
    others = sorted(name for name, header in headers.items() if outcomes and not outcomes & header)
    if not others or any(map(is_url, bench.source.files)):
        return bench, {}

    def source_of(names: Collection[str]) -> Source:
        paths = [portable(bench.base, file.path) for file in bench.files if file.name in names]
        return bench.source.model_copy(update={"files": paths})

    related, left = {}, others
    for name, keys in read_preset(preset).data.get("related", {}).items():
        columns = Related.model_validate(keys).columns
        needed = [
            {key(n) for n in (column, *one.aliases)}
            for column, one in columns.items()
            if not (one.optional or one.sql)
        ]
        if files := [file for file in left if all(names & headers[file] for names in needed)]:
            related[name] = {"source": source_of(files).model_dump(exclude_defaults=True)}
            left = [file for file in left if file not in files]
    files_kept = [file for file in bench.files if file.name not in others]
    bench = replace(bench, source=source_of([f.name for f in files_kept]), files=files_kept)
    bench.read(study.columns)
    draft.keys["source"] = bench.source_keys()
    told = "Write a pattern in place of this list to take in new files too."
    if left:
        told = f"Left out {', '.join(left)}, for lack of {listed(study.target_columns())}. {told}"
    draft.remark(("source",), told, confirm=True)
    return bench, related
