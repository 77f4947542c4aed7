import pytest
import yaml

from roadproof.errors import RoadproofError
from roadproof.evaluation.usage import Usage, definitions
from roadproof.routes.settings import FIELDS, MANOEUVRES
from roadproof.study.loading import parse_study
from tests.tracks import study_text


def test_two_lines_make_a_study_that_is_split_by_route_and_reads_back_the_same():
    study = parse_study(study_text())
    assert (study.split.strategy, study.split.group) == ("groups", "route_group")
    assert (tuple(study.target.classes), study.date) == (MANOEUVRES, "time")
    assert study.inputs("main") == ([*FIELDS, "route_group"], None)
    assert parse_study(yaml.safe_dump(study.model_dump(mode="json", exclude_unset=True))) == study


def test_a_filter_of_its_own_does_not_let_copies_into_an_experiment():
    study = parse_study(study_text(experiments={"fast": {"filter": "speed_mps > 9 OR true"}}))
    assert study.experiments["fast"].filter == "duplicate_of IS NULL AND (speed_mps > 9 OR true\n)"


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"labels": {"horizon_s": 10}}, "horizon_s 20,"),
        ({"labels": {"turn_deg": 45}}, "turn_deg 35,"),
        ({"frames": {"files": "frames", "spacing": 1}}, "spacing 2,"),
        ({"frames": None}, "no longer declared"),
        ({"labels": {"spacing_s": 1, "horizon_s": 20.0}}, None),
        ({"frames": {"files": "elsewhere", "offset": 1}}, None),
    ],
)
def test_a_frozen_model_is_held_to_the_settings_that_give_its_inputs_their_meaning(keys, told):
    filmed = {"frames": {"files": "frames"}}
    frozen = Usage.of(parse_study(study_text(**filmed)), "main")
    cause = frozen.cannot_predict(definitions(parse_study(study_text(**filmed | keys))))
    assert told in cause if told else cause is None


DATES = {"train": ["2020-01-01", "2020-06-01"], "holdout": ["2020-07-01", "2020-08-01"]}


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"split": {"strategy": "dates", **DATES}}, "could cut a route"),
        ({"split": {"group": "route"}}, "part it from its duplicate"),
        ({"split": {"strategy": "share", "group": "time"}}, "could cut a route"),
        ({"split": {"strategy": "none", "validation": 0.2}}, "could cut a route"),
        ({"cluster": "record_id"}, "not independent"),
        ({"target": "route"}, "target: is not for a routes study"),
        ({"columns": {"altitude": "number"}}, "Add others as `attributes`"),
        ({"attributes": {"speed_mps": {"column": "v"}}}, "Roadproof's own columns"),
        ({"attributes": {"city": {"pattern": "[a-z]+"}}}, "needs one group"),
        ({"attributes": {"city": {}}}, "give one of"),
        ({"place": {"latitude": "y", "longitude": "x"}}, "place: is not for a routes"),
        ({"related": {"stops": {"source": {"files": "a.csv"}}}}, "related: is not for a routes"),
        ({"revisions": {"version": "time"}}, "revisions: is not for a routes"),
        ({"source": {"files": "data", "deliveries": "snapshots"}}, "`deliveries` is not for"),
        ({"track": {"x": "east"}}, "both `x` and `y`"),
        ({"track": {"timezone": "Mars"}}, "timezone: .Mars. is not a time zone"),
        ({"track": {"clock": "unix", "timezone": "UTC"}}, "for `clock: timestamp`"),
    ],
)
def test_keys_that_do_not_fit_routes_are_refused(keys, told):
    with pytest.raises(RoadproofError, match=told):
        parse_study(study_text(**keys))
