"""Drafting a study from a preset."""

from dataclasses import replace

from roadproof.drafting.bench import Bench, portable
from roadproof.drafting.draft import Draft
from roadproof.drafting.keys import propose_split
from roadproof.extracts.locate import is_url
from roadproof.study.loading import read_preset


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
    bench = _without_other_tables(bench, draft)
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
    return draft


def _without_other_tables(bench: Bench, draft: Draft) -> Bench:
    """Agencies publish vehicles and casualties beside the crashes. Those files lack the target."""
    study = draft.study()
    outcomes = [name for name in study.target_columns() if not study.columns[name].sql]
    found = bench.con.execute(
        "SELECT file, bool_and(list_has_all(absent_columns, ?)) FROM extracts GROUP BY file",
        [outcomes],
    ).fetchall()
    others = sorted(name for name, lacks_the_target in found if lacks_the_target)
    if not others or any(map(is_url, bench.source.files)):
        return bench
    files = [file for file in bench.files if file.name not in others]
    source = bench.source.model_copy(
        update={"files": [portable(bench.base, f.path) for f in files]}
    )
    bench = replace(bench, source=source, files=files)
    bench.read(study.columns)
    draft.keys["source"] = bench.source_keys()
    told = (
        f"Left out {', '.join(others)}, for lack of {', '.join(outcomes)}. "
        "Write a pattern in place of this list to take in new files too."
    )
    draft.remark(("source",), told, confirm=True)
    return bench
