"""Drafting a table study. The split is fixed first, and outcomes are read outside the holdout only."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from roadproof.drafting.draft import Draft
from roadproof.drafting.keys import propose_date, propose_id, propose_split
from roadproof.errors import RoadproofError
from roadproof.extracts.headers import key as header_key
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import SourceFile
from roadproof.extracts.propose import propose_columns
from roadproof.records.derivation import Derivation
from roadproof.records.labels import DEVELOPMENT, Class, focus_of, label_sql, settle_classes
from roadproof.records.parts import NO_MEMBERS, Rule, place_arrivals, read_keys, write_origins
from roadproof.sql import Connection, identifier
from roadproof.study.columns import Column, Source
from roadproof.study.loading import read_preset
from roadproof.study.problems import suggestion
from roadproof.study.schema import RESERVED, Study
from roadproof.study.table import TableStudy

_FEWEST_OF_A_CLASS = 10
_PLACEHOLDER = "placeholder_feature"


@dataclass(frozen=True)
class Bench:
    """Where a draft is tried out."""

    con: Connection
    source: Source
    files: Sequence[SourceFile]
    scratch: Path
    progress: Callable[[str], None]
    withhold: Callable[[Rule], list[str]]
    """Hides what other studies have sealed in the table `placed`, and names those it would train on."""

    def read(self, columns: Mapping[str, Column]) -> None:
        """Load the files as `extracted`."""
        load(
            self.con, self.files, self.source, columns, scratch=self.scratch, progress=self.progress
        )
        check_rejects(self.con, self.source)
        self.con.execute("DROP TABLE IF EXISTS origins")
        write_origins(self.con, self.files)
        if not self.con.execute("FROM extracted LIMIT 1").fetchall():
            raise RoadproofError(f"{self.files[0].name} has a header but no records.")

    def place(self, study: Study) -> dict[str, int]:
        """Give every record its part, in the table `placed`, and count each part."""
        self.con.execute("DROP TABLE IF EXISTS keys")
        read_keys(self.con, Rule.of(study), "extracted", "origins")
        place_arrivals(self.con, Rule.of(study), NO_MEMBERS, NO_MEMBERS)
        return dict(self.con.execute("SELECT part, count(*) FROM placed GROUP BY ALL").fetchall())


def from_preset(bench: Bench, preset: str) -> Draft:
    """A study that names its preset, its files and its split."""
    read_preset(preset)
    draft = Draft({"preset": preset, "source": _source(bench)})
    draft.remark(
        ("preset",),
        "The preset declares the columns, the target and the experiments. `roadproof show` prints "
        "them. A key written here overrides the preset's, and `null` removes one.",
    )
    study = draft.study()
    split = study.split.model_dump(exclude_unset=True)
    draft.keys["split"] = {k: list(v) if isinstance(v, tuple) else v for k, v in split.items()}
    bench.read(study.columns)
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
    _settle_split(bench, draft)
    return draft


def from_target(bench: Bench, target: str) -> Draft:
    """A study for a table that no preset knows."""
    bench.read({})
    proposals = propose_columns(bench.con, "extracted")
    headers = {name: _header(name) for name in proposals}
    outcome = next((n for n, h in headers.items() if header_key(h) == header_key(target)), None)
    if outcome is None:
        raise RoadproofError(
            f"The files have no column {target!r}.{suggestion(target, headers.values())} "
            f"They have: {', '.join(headers.values())}."
        )
    others = {name: one for name, one in proposals.items() if name != outcome}
    columns = {name: one.column for name, one in proposals.items()} | {
        outcome: Column(type="category")
    }
    draft = Draft({"source": _source(bench), "target": {"column": outcome}})
    draft.keys["columns"] = {
        name: _declared(one, name, headers[name]) for name, one in columns.items()
    }
    for name, one in others.items():
        if one.note:
            draft.remark(("columns", name), one.note, confirm=True)
    bench.read(
        columns := {name: Column.model_validate(v) for name, v in draft.keys["columns"].items()}
    )

    [(rows,)] = bench.con.execute("SELECT count(*) FROM extracted").fetchall()
    if record_id := propose_id(others, rows):
        draft.keys["id"] = record_id
        draft.remark(("id",), f"{record_id} names each crash, in every file to come.", confirm=True)
    else:
        told = (
            "No column looks like an id, so records are known by their values, and identical rows "
            "share a part. If some columns together name a crash, add `id: [FIRST, SECOND]`."
        )
        draft.remark(("source",), told, confirm=True)
    if date := propose_date(others):
        draft.keys["date"] = date
        draft.remark(("date",), f"{date} is when the crash happened.", confirm=True)
    days = f"SELECT {identifier(date) if date else 'NULL'}::DATE AS day FROM extracted"
    draft.keys["split"] = propose_split(bench.con, days)

    # The features are chosen last, from unsealed rows, but a study needs one to be valid.
    draft.keys["columns"][_PLACEHOLDER] = {"type": "integer", "sql": "0"}
    draft.keys["experiments"] = {"main": {"features": [_PLACEHOLDER]}}
    _settle_split(bench, draft)
    classes = _settle_target(bench, draft, outcome)
    study = cast(TableStudy, draft.study())
    del draft.keys["columns"][_PLACEHOLDER]
    _settle_features(bench, draft, study, columns, classes)
    return draft


def _source(bench: Bench) -> dict[str, Any]:
    return bench.source.model_dump(exclude_defaults=True)


def _header(name: str) -> str:
    """The files' own name for a column that the reader renamed."""
    return (
        name.removesuffix("_source") if name.lower().removesuffix("_source") in RESERVED else name
    )


def _declared(column: Column, name: str, header: str) -> str | dict[str, Any]:
    keys = column.model_dump(exclude_defaults=True) | (
        {"aliases": [header]} if header != name else {}
    )
    return column.type if set(keys) <= {"type"} else {"type": column.type} | keys


def _settle_split(bench: Bench, draft: Draft) -> None:
    study = draft.study()
    parts = bench.place(study)
    told = (
        f"This seals {parts.get('holdout', 0):,} of {sum(parts.values()):,} records. Change it now "
        "if at all: the first build fixes it, and a change that unseals records is then refused."
    )
    draft.remark(("split",), told, confirm=True)
    if studies := bench.withhold(Rule.of(study)):
        draft.keys["split"] = draft.keys["split"] | {"withhold": True}
        told = f"Records that {' and '.join(studies)} has sealed are left out of this study."
        draft.remark(("split", "withhold"), told, confirm=True)


def _settle_target(bench: Bench, draft: Draft, outcome: str) -> list[Class]:
    con, study, name = bench.con, draft.study(), identifier(outcome)
    with Derivation.of(study).view(con, "extracted") as derived:
        con.execute(
            f"""CREATE TEMP TABLE unsealed AS SELECT derived.*, part FROM {derived} AS derived
            JOIN placed USING (record_id) WHERE part NOT IN ('holdout', 'withheld')"""
        )
    [(values, rarest, counts)] = con.execute(
        f"""SELECT count(*), min(n), bool_and(regexp_full_match(v, '[0-9]+')) AND bool_or(v = '0')
        FROM (SELECT {name} AS v, count(*) AS n FROM unsealed WHERE {DEVELOPMENT} GROUP BY v)
        WHERE v IS NOT NULL"""
    ).fetchall()
    if counts and values > 2 and rarest < _FEWEST_OF_A_CLASS:
        sql = f"TRY_CAST({name} AS INTEGER) > 0"
        draft.keys["target"] = {"sql": sql, "classes": {"none": "false", "some": "true"}}
        draft.remark(("target",), f"{outcome} is taken for a count: none, or some.", confirm=True)
    classes = settle_classes(con, "unsealed", draft.study().target)
    draft.keys["target"].setdefault("classes", [one.label for one in classes])
    draft.keys["target"]["focus"] = focus_of(classes)
    told = (
        "A record with any other value is unlabelled. To merge or name classes, write "
        "`classes: {name: [value, value]}`."
    )
    draft.remark(("target", "classes"), told)
    draft.remark(
        ("target", "focus"), f"{focus_of(classes)}, the rarest, matters most.", confirm=True
    )
    return classes


def _settle_features(
    bench: Bench, draft: Draft, study: TableStudy, columns: dict[str, Column], classes: list[Class]
) -> None:
    from roadproof.audits.leaks import audit_leaks
    from roadproof.audits.reporter import propose_feed
    from roadproof.audits.subject import Audited

    con = bench.con
    con.execute(
        f"CREATE TEMP VIEW records AS SELECT *, {label_sql(study.target, classes)} AS label FROM unsealed"
    )
    labels, outcomes = tuple(one.label for one in classes), tuple(study.target_columns())
    audited = Audited(
        con, "records", columns, labels, focus_of(classes), outcomes, tuple(study.id), study.date
    )
    bench.progress("Looking for leaks")
    left_out = {}
    if feed := propose_feed(audited):
        draft.keys["feed"] = feed
        draft.remark(("feed",), f"{feed} says who reported each crash.", confirm=True)
        left_out[feed] = f"{feed} tells who filed the report, not what happened."
    for finding in audit_leaks(replace(audited, feed=feed)).findings:
        if finding.severity == "blocking":
            left_out.setdefault(finding.subject, finding.message)
    usable = [name for name in columns if name not in left_out and not study.barred(name)]
    for name in usable:
        values = f"SELECT DISTINCT {identifier(name)} FROM records WHERE {DEVELOPMENT} LIMIT 2"
        if len(con.execute(values).fetchall()) < 2:
            left_out[name] = f"{name} never varies."
        elif columns[name].type in ("date", "datetime") and name != study.date:
            left_out[name] = f"{name} is a second date, which may come after the crash."
    features = [name for name in usable if name not in left_out]
    if not features:
        raise RoadproofError(
            "No column can be a feature: each is the target, an id, free text, constant or a leak. "
            + " ".join(left_out.values())
        )
    draft.keys["experiments"]["main"]["features"] = features
    at = ("experiments", "main", "features")
    told = "Each is known when the crash is first reported. Remove any that is filled in later."
    draft.remark(at, told, confirm=True)
    for name, why in left_out.items():
        draft.remark(at, f"Left out {name}: {why}", confirm=not why.endswith("never varies."))
