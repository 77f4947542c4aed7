"""Fusion against each single modality, on the newest of some simulated routes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from roadproof.examples import Examples
from roadproof.metrics.scores import Score, paired_difference
from roadproof.routes.anchors import anchors
from roadproof.routes.frames.align import frames_at
from roadproof.routes.frames.index import index_frames
from roadproof.routes.frames.settings import SLOTS, Frames
from roadproof.routes.settings import FIELDS, GROUP, MANOEUVRES, Labelling, RouteModelling
from roadproof.routes.tracks import Tracks
from roadproof.routes.training import train
from roadproof.simulate.streets import write_streets

RIVALS = ("telemetry", "one_frame", "three_frames")


def simulated(root: Path, routes: int, seed: int) -> tuple[Examples, Examples]:
    """Examples to develop on, and those of the newest 15% of routes. The 15% before validate."""
    streets = write_streets(root, routes, seed)
    fixes = pyarrow.csv.read_csv(streets.tracks)
    names, starts = np.unique(fixes["route"].to_numpy(), return_index=True)
    t = fixes["time"].cast(pa.int64()).to_numpy().astype(float)
    position = fixes["longitude"].to_numpy(), fixes["latitude"].to_numpy()
    tracks = Tracks(tuple(names), np.r_[starts, len(t)], t, *position, True, True)
    rows = anchors(tracks, Labelling()).filter(pc.field("manoeuvre").is_valid())
    route = tracks.route[rows["fix"]]
    spans = {
        name: (one[0], one[-1]) for name, one in zip(names, np.split(t, starts[1:]), strict=True)
    }
    frames = Frames(files=[streets.frames.name])
    seen = frames_at(index_frames(frames, root, spans, root), names[route], rows["t_s"], frames)
    fields = {name: rows[name] for name in FIELDS} | {slot: seen[slot] for slot in SLOTS}
    examples = Examples(
        record_id=rows["fix"].cast(pa.string()).combine_chunks(),
        fields=pa.table(fields | {GROUP: names[route]}),
        y=pc.index_in(rows["manoeuvre"], pa.array(MANOEUVRES)).to_numpy().astype(np.int64),
        classes=MANOEUVRES,
        focus=0,
        cluster=route,
        validation=route >= 0.7 * routes,
    )
    return examples.take(route < 0.85 * routes), examples.take(route >= 0.85 * routes)


def shuffled(examples: Examples, seed: int) -> Examples:
    """Each example with the three frames of another."""
    others = examples.fields.take(np.random.default_rng(seed).permutation(len(examples)))
    fields = {name: examples.fields[name] for name in examples.fields.column_names}
    return replace(examples, fields=pa.table(fields | {slot: others[slot] for slot in SLOTS}))


def leads(
    development: Examples, holdout: Examples, embed: Callable[[pa.Array], np.ndarray], seed: int
) -> dict[str, Score]:
    """Fusion's macro F1 minus each rival's, with a paired bootstrap of whole routes."""
    said = train(development, RouteModelling(), seed, embed).model.contenders(holdout.fields)
    return {
        rival: paired_difference(
            "macro_f1",
            holdout.y,
            said["fusion"].proba,
            said[rival].proba,
            holdout.cluster,
            holdout.focus,
            predicted_a=said["fusion"].predicted,
            predicted_b=said[rival].predicted,
            resamples=500,
            seed=seed,
        )
        for rival in RIVALS
    }
