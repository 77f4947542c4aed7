"""The form of Claude's answer, and how an answer becomes a reading."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from roadproof.narratives.calls import VEHICLE_FIELDS
from roadproof.narratives.claude.journal import Answer
from roadproof.narratives.claude.masking import Masked
from roadproof.narratives.reading import NOT_STATED, Reading

_VEHICLE = {name: {value: value for value in values} for name, values in VEHICLE_FIELDS.items()}
_YES_NO = {"yes": True, "no": False}
_STOPS = {
    "refusal": "Claude declined to read this narrative.",
    "max_tokens": "Claude's answer was cut off at its length limit.",
    "model_context_window_exceeded": "The narrative is too long for Claude.",
    "schema_enforcement_failed": "Claude's answer could not be held to the schema.",
}


class _Quoted(BaseModel):
    evidence: str
    value: str


class _Vehicle(BaseModel):
    name: str
    direction: _Quoted
    movement: _Quoted
    impact: _Quoted


class _Form(BaseModel):
    vehicles: list[_Vehicle]
    pedestrian: _Quoted
    cyclist: _Quoted
    configuration: _Quoted
    confidence: float = Field(ge=0, le=1)


def answer_schema(classes: Sequence[str]) -> dict[str, Any]:
    """It has no optional field and no union, since structured output limits both."""
    vehicle = _object(
        name={"type": "string"}, **{name: _quoted(list(one)) for name, one in _VEHICLE.items()}
    )
    return _object(
        vehicles={"type": "array", "items": vehicle},
        pedestrian=_quoted(list(_YES_NO)),
        cyclist=_quoted(list(_YES_NO)),
        configuration=_quoted(classes),
        confidence={"type": "number"},
    )


def classes_of(schema: str) -> list[str]:
    """The configurations that a schema, as JSON, was made for."""
    return json.loads(schema)["properties"]["configuration"]["properties"]["value"]["enum"][:-1]


def reading_of(answer: Answer, narrative: Masked, classes: Sequence[str]) -> Reading:
    """The chosen class has the stated confidence, and the others share the rest equally."""
    if answer.stop_reason != "end_turn":
        early = f"Claude stopped before it had answered ({answer.stop_reason})."
        return Reading(failure=_STOPS.get(answer.stop_reason, early))

    def stated(field: _Quoted, values: Mapping[str, object]) -> dict[str, object]:
        # Structured output does not promise the case of a value.
        allowed = {NOT_STATED: None, **{k.casefold(): v for k, v in values.items()}, **values}
        value = allowed[field.value if field.value in allowed else field.value.casefold()]
        quote = field.evidence.strip() if value is not None else ""
        return {"value": value, "evidence": narrative.restore(quote) if quote else None}

    try:
        form = _Form.model_validate_json(answer.text)
        configuration = stated(form.configuration, {name: name for name in classes})
        return Reading.model_validate(
            {
                "vehicles": [
                    {name: stated(getattr(one, name), values) for name, values in _VEHICLE.items()}
                    | {"name": narrative.restore(one.name)}
                    for one in form.vehicles
                ],
                "configuration": configuration,
                "pedestrian": stated(form.pedestrian, _YES_NO),
                "cyclist": stated(form.cyclist, _YES_NO),
                "probabilities": _spread(classes, configuration["value"], form.confidence),
            }
        )
    except (ValueError, KeyError):
        return Reading(failure="Claude's answer does not fit the schema.")


def _spread(classes: Sequence[str], chosen: object, confidence: float) -> dict[str, float]:
    if chosen is None or len(classes) == 1:
        return dict.fromkeys(classes, 1 / len(classes))
    rest = (1 - confidence) / (len(classes) - 1)
    return {name: confidence if name == chosen else rest for name in classes}


def _object(**fields: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _quoted(values: Sequence[str]) -> dict[str, Any]:
    value = {"type": "string", "enum": [*values, NOT_STATED]}
    return _object(evidence={"type": "string"}, value=value)
