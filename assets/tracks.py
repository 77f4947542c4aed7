"""From tracks and frames to a routes study's records, and the audits that models wait for."""

from dataclasses import replace
from functools import partial

from assets.audits import store_audit
from assets.records import record_steps
from assets.split import placed_rows
from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.records.labels import Class, focus_of
from roadproof.records.parts import PARTS
from roadproof.routes.reading import quality
from roadproof.routes.reading.inputs import Inputs, Located
from roadproof.routes.settings import Labelling
from roadproof.scope import Scope
from roadproof.sql import identifier
from roadproof.study.columns import Column
from roadproof.study.routes import ORIGINAL, RouteStudy
from roadproof.tables import table_of
from warehouse.ledger import Ledger
from warehouse.membership import VISIBLE
from warehouse.steps import Blocked, Step
from warehouse.work import Work


def track_steps(study: RouteStudy) -> list[Step]:
    """`raw`, `split`, `records`, `routes`, `reporter` if there is a device, `causal_audit`, and
    last `clearance`, which every model takes as a parent."""
    # `raw` holds each file to `max_rejects` by its fixes. The split would count its anchors.
    lenient = study.source.model_copy(update={"max_rejects": 1})
    steps = record_steps(study.model_copy(update={"source": lenient}), _raw_step(study))
    raw, split, records = steps
    placed = {"raw": raw, "split": split}
    audit = _causal_step(study, placed)
    steps.append(_routes_step(study, placed))
    steps += [_reporter_step(study, records)] if study.feed else []
    clearance = Step(
        "clearance",
        "model",
        "Stops training while an input or a frame comes from after its anchor.",
        partial(_clearance),
        {"causal_audit": audit},
        claims={"not_causal": "inputs_are_causal"},
    )
    return [*steps, audit, clearance]


def _raw_step(study: RouteStudy) -> Step:
    inputs = Inputs(study.source, study.track, study.attributes, study.frames)
    return Step(
        "raw",
        "records",
        "One row per anchor: a real fix, what was known at it, and the manoeuvre that followed. It "
        "holds sealed rows, so it lives in the vault and has no preview.",
        partial(_raw, inputs=inputs, labelling=study.labels),
        access="sealed",
        watches=lambda ledger: _located(inputs, ledger).state(),
    )


def _routes_step(study: RouteStudy, placed: dict[str, Step]) -> Step:
    return Step(
        "routes",
        "audits",
        "One row per unsealed route, with its size, attributes and faults. Also their fixes, and "
        "the hashes of the manifest and the split.",
        partial(
            _routes,
            attributes=study.attribute_names(),
            device=study.feed or "",
            filmed=bool(study.frames),
            dated=study.track.dated,
        ),
        placed,
        access="reads_sealed",
        claims=quality.CLAIMS,
    )


def _reporter_step(study: RouteStudy, records: Step) -> Step:
    names = dict.fromkeys(["manoeuvre", str(study.feed), *study.attributes])
    columns = {name: study.columns[name] for name in names}
    return Step(
        "reporter",
        "audits",
        "Whether the manoeuvres depend on the device that logged them.",
        partial(_reporter, columns=columns, feed=str(study.feed), seed=study.seed),
        {"records": records},
        claims={
            "label_tracks_feed": "devices_label_alike",
            "blank_identifies_feed": "blanks_do_not_identify_the_device",
            "column_identifies_feed": "attributes_do_not_identify_the_device",
        },
    )


def _causal_step(study: RouteStudy, placed: dict[str, Step]) -> Step:
    return Step(
        "causal_audit",
        "audits",
        "For each part, how many anchors have an input that changes with what happened after them, "
        "or a frame taken after them. Sealed rows are only counted.",
        partial(
            _causal,
            labelling=study.labels,
            geographic=study.track.geographic,
            dated=study.track.dated,
            filmed=bool(study.frames),
            seed=study.seed,
        ),
        placed,
        access="reads_sealed",
        claims={
            "future_input": "inputs_ignore_the_future",
            "future_frame": "frames_precede_their_anchor",
        },
    )


def _located(inputs: Inputs, ledger: Ledger) -> Located:
    return inputs.locate(ledger.home.root, ledger.home.downloads(ledger.study))


def _raw(work: Work, inputs: Inputs, labelling: Labelling) -> None:
    from roadproof.records.keys import write_origins
    from roadproof.routes.reading.dataset import read_dataset

    con, located = work.con, _located(inputs, work.ledger)
    read = read_dataset(inputs, located, labelling, work.scratch, work.progress)
    if located != _located(inputs, work.ledger):
        raise RoadproofError("A file changed while it was read. Build again once it is whole.")
    work.write("extracted", read.extracted())
    work.write("kept.anchor_fixes", read.anchors.select(["anchor", "fix"]))
    con.execute("CREATE TABLE kept.manifest AS SELECT ? AS digest", [read.manifest])
    for name in ("rejects", "extracts", "routes", "fixes", "frames"):
        work.write(name, getattr(read, name))
    write_origins(con, located.tracks, inputs.source.sheet)


def _placed(work: Work) -> str:
    """SQL for every anchor with its part."""
    return placed_rows(work, "(SELECT anchor AS record_id, * FROM raw.extracted)", "NULL")


def _routes(work: Work, attributes: list[str], device: str, filmed: bool, dated: bool) -> None:
    con, parts = work.con, list(PARTS)
    con.execute(
        f"""CREATE TEMP TABLE placed AS SELECT route, part, time FROM {_placed(work)};
        CREATE TABLE routes AS
            SELECT route, route_group, part, one.* EXCLUDE (route, route_group)
            FROM raw.routes AS one JOIN (
                SELECT route, {parts}[max(list_position({parts}, part))] AS part
                FROM placed GROUP BY route
            ) USING (route) WHERE {VISIBLE} ORDER BY route;
        CREATE TABLE fixes AS SELECT route, t, x, y FROM raw.fixes
            WHERE route IN (SELECT route FROM routes) ORDER BY rowid;
        CREATE TABLE route_hashes AS SELECT (FROM raw.kept.manifest) AS manifest_sha256,
            (FROM split.kept.digest) AS split_sha256"""
    )
    found = [*quality.about_routes(con, attributes), *quality.about_split(con, dated)]
    found += quality.about_devices(con, device) if device in attributes else ()
    found += quality.about_frames(con) if filmed else ()
    work.report(found)


def _reporter(work: Work, columns: dict[str, Column], feed: str, seed: int) -> None:
    from roadproof.audits.reporter import audit_reporter
    from roadproof.audits.subject import Audited

    # Without dates, since advice to keep to some months is for crash records, not for routes.
    work.con.execute(
        f"""CREATE TEMP VIEW audited AS SELECT record_id, label, part, source_file, source_line,
            {", ".join(map(identifier, columns))}
        FROM records.records WHERE {ORIGINAL} AND label IS NOT NULL"""
    )
    classes = work.rows(Class, "records.classes")
    labels, focus = tuple(one.label for one in classes), focus_of(classes)
    subject = Audited(
        work.con, "audited", columns, labels, focus, ("manoeuvre",), feed=feed, seed=seed
    )
    audit = audit_reporter(subject)
    remedy = (
        "Unless they are driven very differently, the devices log differently, as when one pauses "
        f"at a standstill. Read the scores by {feed}, or keep to one with an experiment's `filter`."
    )
    found = [replace(one, remedy=remedy) for one in audit.findings]
    store_audit(work, replace(audit, findings=found), Scope(None))


def _causal(
    work: Work, labelling: Labelling, geographic: bool, dated: bool, filmed: bool, seed: int
) -> None:
    from roadproof.routes import causal
    from roadproof.routes.reading import causal_tally
    from roadproof.routes.reading.dataset import tracks_of

    tracks = tracks_of(work.read("FROM raw.fixes"), geographic, dated)
    audited = causal.audit(tracks, labelling, seed=seed)
    anchors = f"(FROM {_placed(work)} JOIN raw.kept.anchor_fixes USING (anchor))"
    tallies = causal_tally.tally(work.con, audited, anchors, "raw.frames" if filmed else None)
    work.write("causal_audit", table_of(causal_tally.Tally, tallies))
    work.report(causal_tally.findings(tallies))


def _clearance(work: Work) -> None:
    if found := work.rows(Finding, "causal_audit.findings"):
        told = f"Training is blocked by the causal audit. {' '.join(one.message for one in found)}"
        raise Blocked(Finding("not_causal", "blocking", "inputs", told, found[0].remedy))
    work.report([])
