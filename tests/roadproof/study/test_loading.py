import json

import jsonschema
import pytest
import yaml

from roadproof.errors import RoadproofError
from roadproof.study.loading import PRESETS, json_schema, load_study, parse_study, preset_names

STUDY = """\
source:
  files: [a.csv]
columns:
  light: {type: category, codes: {N: night, 01: first, off: unlit}}
  speed: integer
  notes: text
  closed: {type: integer, known: later}
id: ref
target: severity
experiments:
  main:
    features:
      - light
      - speed
"""


def refusal(text):
    with pytest.raises(RoadproofError) as caught:
        parse_study(text, "s.yaml")
    return str(caught.value)


def with_column(column, feature=None):
    text = STUDY.replace("id: ref", f"  {column}\nid: ref")
    return f"{text}      - {feature}\n" if feature else text


def test_a_study_can_prefer_no_family():
    study = parse_study(f"{STUDY}    models: {{prefer: null}}\n")
    assert study.experiments["main"].models.prefer is None


def test_codes_stay_as_written():
    assert list(parse_study(STUDY).columns["light"].codes) == ["N", "01", "off"]


def test_keys_imply_their_columns_and_ids_are_text():
    columns = parse_study(STUDY).columns
    assert (columns["ref"].type, columns["severity"].type) == ("text", "category")


def test_a_target_named_label_is_kept_apart_from_the_class():
    study = parse_study(STUDY.replace("target: severity", "target: label"))
    assert study.columns[study.target.column].aliases == ["label"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("id: ref", "idd: ref", "line 8: idd: is not a key here. Did you mean id?"),
        ("speed: integer", "speed: whole", "line 5: columns.speed.type: should be 'text'"),
        ("- speed", "- sped", "line 14: experiments.main.features: sped is not declared"),
        ("- speed", "- light", "light is listed more than once"),
        ("- speed", "- notes", "notes cannot be a feature: it is free text"),
        ("- speed", "- closed", "not known at report time"),
        ("- speed", "- severity", "the target is derived from it"),
        ("id: ref", "id: speed", "ids stay as written"),
        ("id: ref", "id: ref\nid: other", "line 9: id is given twice, first on line 8"),
        ("id: ref", "id: [ref", "this is not valid YAML"),
        ("target: severity\n", "", "the key `target` is missing"),
        ("id: ref", "preset: sqaa", "line 8: preset: There is no preset 'sqaa'"),
        ("id: ref", "date: speed", "must be declared as a `date`"),
        ("id: ref", "split: {strategy: time}", "line 8: split: `strategy` must be"),
        (
            "id: ref",
            "split: {strategy: share, holdout: 15}",
            "line 8: split.holdout: should be less",
        ),
        ("id: ref", "split: {strategy: groups, group: light}", "needs the key `date`"),
        ("id: ref", "population: speed + 1", "must be a condition"),
        ("  speed: integer", "  part: integer\n  speed: integer", "one of Roadproof's own columns"),
        ("    features:", "    models: {families: [svm]}\n    features:", "line 12"),
    ],
)
def test_a_mistake_is_reported_at_its_key_and_line(old, new, expected):
    assert expected in refusal(STUDY.replace(old, new))


def test_periods_must_run_forward():
    split = "split: {strategy: dates, train: [2020-01-01, 2021-01-01], holdout: [2021-01-01, 2022-01-01]}"
    assert "holdout must start after train ends" in refusal(f"{STUDY}date: day\n{split}")


@pytest.mark.parametrize(
    "sql",
    [
        "lag(speed) OVER ()",
        "(SELECT max(speed) FROM extracted)",
        "avg(speed)",
        "random()",
        "year(now())",
        "unnest([1, 2])",
        "COLUMNS(*)",
        "speed FROM extracted",
        "1); DROP TABLE extracted; SELECT (1",
        "nowhere + 1",
        "light + 1",
    ],
)
def test_an_expression_may_read_only_its_own_row(sql):
    assert "line 8: columns.x.sql" in refusal(with_column(f'x: {{type: number, sql: "{sql}"}}'))


def test_an_expression_may_use_a_lambda_and_a_comment():
    sql = "list_sum(list_transform([1], lambda v: v + SPEED)) -- a note"
    assert parse_study(with_column(f'x: {{type: number, sql: "{sql}"}}', "x")).columns["x"].sql


def test_whatever_the_target_comes_from_is_barred_however_indirectly():
    text = with_column(
        "fast: {type: boolean, sql: speed > 50}\n  half: {type: number, sql: speed / 2}", "half"
    )
    message = refusal(text.replace("target: severity", "target: {sql: fast}"))
    assert "speed cannot be a feature" in message
    assert "half cannot be a feature" in message


def test_a_study_overrides_extends_and_removes_parts_of_its_preset():
    study = parse_study(
        """
        preset: us-accidents
        source: {files: [a.csv]}
        columns: {City: {missing: ["?"]}, Wind_Direction: category}
        population: null
        split: {strategy: share}
        experiments: {main: {features: [City]}}
        """
    )
    assert (study.columns["City"].type, study.columns["City"].missing) == ("category", ["?"])
    assert study.columns["Wind_Direction"].spellings
    assert (study.population, study.split.holdout) == (None, 0.15)
    assert study.experiments["main"].fields() == ["City"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_reads_alike_in_any_encoding(tmp_path, encoding):
    text = f"{STUDY}description: Accidents à Montréal, dommages matériels\n"
    (tmp_path / "s.yaml").write_text(text, encoding=encoding, newline="\r\n")
    assert load_study(tmp_path / "s.yaml") == parse_study(text)


def test_a_file_that_expands_without_end_is_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "limited to" in refusal("\n".join(["l0: &l0 [x]", *levels]))
    assert "limited to" in refusal("a: &a [*a]")


@pytest.mark.parametrize("preset", preset_names())
def test_each_preset_loads_and_passes_the_editors_schema(preset):
    assert parse_study(f"preset: {preset}\nsource: {{files: [a.csv]}}").experiments
    written = yaml.safe_load((PRESETS / f"{preset}.yaml").read_text(encoding="utf-8"))
    jsonschema.validate(json.loads(json.dumps(written, default=str)), json_schema())


@pytest.mark.parametrize("keys", [{"splt": {}}, {"columns": {"a": "whole"}}, {"seed": "x"}])
def test_the_editors_schema_rejects_mistakes(keys):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(keys, json_schema())
