import pytest
import yaml

from roadproof.errors import RoadproofError
from roadproof.study.loading import parse_study
from tests.homes import CITY

PEOPLE = {
    "source": {"files": "people"},
    "columns": {
        "age": "integer",
        "injury": "integer",
        "days": {"type": "integer", "known": "later"},
        "dead": {"type": "boolean", "sql": "injury = 4"},
    },
    "aggregates": {
        "people": {"count": "true"},
        "oldest": {"max": "age"},
        "worst": {"max": "injury"},
        "oldest_dead": {"max": "age", "filter": "dead"},
        "soonest_home": {"first": "age", "order": "days"},
    },
}


def study(features=("light",), people=None, **keys):
    related = {"people": PEOPLE | (people or {})}
    main = {"main": {"features": list(features)}}
    return parse_study(yaml.safe_dump(CITY | {"related": related, "experiments": main} | keys))


def test_aggregates_that_come_from_an_outcome_are_barred():
    def allowed(**keys):
        return [name for name in PEOPLE["aggregates"] if not study(**keys).barred(name)]

    assert allowed(target="worst") == ["people", "oldest"]
    assert allowed(target={"sql": "people > 0"}) == []
    assert allowed(people={"known": "later"}) == []


def test_an_optional_table_without_files_leaves_no_trace():
    text = "preset: stats19\nsource: {files: a.csv}\n"
    alone = parse_study(text)
    joined = parse_study(text + "related: {vehicles: {source: {files: b.csv}}}")
    assert not alone.related
    assert alone.columns == joined.own_columns()
    added = set(joined.inputs("main")[0]) - set(alone.inputs("main")[0])
    assert added == set(joined.aggregates()) != set()


MONTHS = {"strategy": "dates", "train": ["2020-01-01", "2020-06-15"]}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"id": None}, "related: needs the key `id`"),
        ({"people": {"key": ["a", "b"]}}, "needs one column for each of id"),
        ({"people": {"aggregates": {"light": {"count": "true"}}}}, "name of another column"),
        ({"people": {"aggregates": {"a": {"first": "age"}}}}, "needs an `order`"),
        ({"people": {"aggregates": {"a": {"any": "(SELECT true)"}}}}, "its own row only"),
        ({"people": {"source": {"files": "p", "deliveries": "increments"}}}, "needs an `id`"),
        ({"revisions": {"withdrawn": "speed = 0"}}, "needs `source.deliveries`"),
        ({"weight": "light"}, "must be declared as a `number`"),
        ({"weight": "speed", "features": ["speed"]}, "is the sampling weight"),
        ({"reported": "speed"}, "must be declared as a `date`"),
        ({"settling_days": 0, "date": None}, "needs the key `date`"),
        ({"place": {"easting": "x", "northing": "y"}}, "EPSG:4326 is in degrees"),
        ({"place": {"easting": "x", "northing": "y", "system": "1"}}, "a coordinate system"),
        (
            {
                "columns": {"light": "category", "day": {"type": "date", "precision": "month"}},
                "split": MONTHS | {"holdout": ["2020-07-01", "2020-12-31"]},
            },
            "split.train: cuts a month in two",
        ),
    ],
)
def test_inconsistent_keys_are_refused(keys, cause):
    with pytest.raises(RoadproofError, match=cause):
        study(**keys)
