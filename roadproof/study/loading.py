"""Reading a study file: its preset merged in, validated, with errors at their key and line."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from pydantic_core import ErrorDetails

from roadproof.errors import RoadproofError
from roadproof.study.consistency import problems
from roadproof.study.document import Document, parse, read
from roadproof.study.narratives import NarrativeStudy
from roadproof.study.problems import Problem, suggestion
from roadproof.study.routes import RouteStudy
from roadproof.study.schema import Study
from roadproof.study.table import TableStudy

PRESETS = Path(__file__).parent / "presets"
SCHEMAS: dict[str, type[Study]] = {
    "table": TableStudy,
    "narratives": NarrativeStudy,
    "routes": RouteStudy,
}

# These describe one whole, so a study's own value replaces the preset's and is not mixed with it.
_REPLACED = ("features", "classes", "decision", "abstain")


def preset_names() -> list[str]:
    """The presets that ship with Roadproof."""
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def read_preset(name: str) -> Document:
    """A preset: a study file without files."""
    if name not in preset_names():
        raise RoadproofError(
            f"There is no preset {name!r}. Use one of {', '.join(preset_names())}."
        )
    preset = _parsed_preset(name)
    return Document(preset.name, deepcopy(preset.data), preset.lines)


@cache
def _parsed_preset(name: str) -> Document:
    return parse((PRESETS / f"{name}.yaml").read_text(encoding="utf-8"), f"preset {name}")


def load_study(path: Path) -> Study:
    """The study in this file."""
    return _validated(read(path, f"{path.parent.name}/{path.name}"))


def parse_study(text: str, name: str = "study") -> Study:
    """The study in this YAML text."""
    return _validated(parse(text, name))


def refusal_of(
    document: Document, error: ValidationError, model: type[BaseModel]
) -> RoadproofError:
    """One error that lists each of Pydantic's at its key and line."""
    schema = model.model_json_schema()
    sections = [schema, *schema.get("$defs", {}).values()]
    keys = {name for section in sections for name in section.get("properties", ())}
    return _refusal(document, [_problem(details, keys) for details in error.errors()])


def _validated(document: Document) -> Study:
    base: dict[str, Any] = {}
    if (preset := document.data.get("preset")) is not None:
        try:
            base = read_preset(str(preset)).data
        except RoadproofError as error:
            raise _refusal(document, [Problem(("preset",), str(error))]) from None
    keys = _merged(base, document.data)
    if not (schema := SCHEMAS.get(str(keys.get("kind", "table")))):
        raise _refusal(document, [Problem(("kind",), f"must be one of {', '.join(SCHEMAS)}")])
    try:
        study = schema.model_validate(keys).completed()
    except ValidationError as error:
        raise refusal_of(document, error, schema) from None
    if base:
        study = study.over_preset(document.lines)
    if found := problems(study):
        raise _refusal(document, found)
    return study


def json_schema() -> dict[str, Any]:
    """The schema for editors. It requires no key, since a preset may supply any of them."""
    kinds, schema = models_json_schema([(kind, "validation") for kind in SCHEMAS.values()])
    sections = schema["$defs"]
    for section in sections.values():
        section.pop("required", None)
    column = sections["Column"]
    sections["Column"] = {"anyOf": [{"enum": column["properties"]["type"]["enum"]}, column]}
    for kind in SCHEMAS.values():
        keys = sections[kind.__name__]["properties"]
        keys["preset"]["anyOf"] = [{"enum": preset_names()}]
        keys["split"]["anyOf"] = keys["split"].pop("oneOf")
        for mapping in (keys["columns"], keys["experiments"]):
            entry = mapping.get("additionalProperties")
            entry = entry or mapping.pop("patternProperties").popitem()[1]
            mapping["additionalProperties"] = {"anyOf": [entry, {"type": "null"}]}
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "anyOf": list(kinds.values()), **schema}


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in own.items():
        inherited = base.get(key)
        if value is None and key != "prefer":  # whose null is a choice, and not its default
            merged.pop(key, None)
        elif isinstance(value, dict):
            mixes = isinstance(inherited, dict) and _mixes(key, inherited, value)
            if isinstance(inherited, str) and key != "target":  # `NAME: number`, now extended
                inherited, mixes = {"type": inherited}, True
            merged[key] = _merged(inherited if mixes and inherited else {}, value)
        elif isinstance(inherited, dict) and "type" in inherited and isinstance(value, str):
            merged[key] = inherited | {"type": value}
        else:
            merged[key] = value
    return merged


def _mixes(key: str, inherited: dict[str, Any], own: dict[str, Any]) -> bool:
    if key == "split":
        return own.get("strategy", inherited.get("strategy")) == inherited.get("strategy")
    if key == "target":
        return not {"column", "sql"} & set(own)
    return key not in _REPLACED


def _problem(error: ErrorDetails, known: set[str]) -> Problem:
    key, kind = error["loc"], error["type"]
    if key[:1] == ("split",):  # Pydantic adds the strategy, which is no key of the file
        key = key[:1] + key[2:]
    if kind == "extra_forbidden":
        return Problem(key, f"is not a key here.{suggestion(str(key[-1]), known - {key[-1]})}")
    if kind == "missing":
        return Problem(key[:-1], f"the key `{key[-1]}` is missing")
    if kind in ("model_type", "model_attributes_type", "dict_type"):
        example = ", such as `{strategy: share}`" if key == ("split",) else ""
        return Problem(key, f"should be a mapping of keys to values{example}")
    if kind.startswith("union_tag"):
        return Problem(key, "`strategy` must be share, count, dates, groups or none")
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    given = error["input"]
    return Problem(key, f"{cause}, not {given!r}" if isinstance(given, str) else cause)


def _refusal(document: Document, found: list[Problem]) -> RoadproofError:
    messages = []
    for problem in found:
        _, line = document.locate(problem.key)
        place = f"{document.name}, line {line or 1}"
        key = ".".join(step for step in problem.key if isinstance(step, str) and step != "all")
        messages.append(f"{place}: {key}: {problem.cause}" if key else f"{place}: {problem.cause}")
    return RoadproofError("\n".join(dict.fromkeys(messages)))
