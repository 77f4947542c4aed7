"""What every section of a study file has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

# Study files are read with every scalar as text, so `01`, `N` and `1e5` stay as written.
# Editors parse them as ordinary YAML and must not flag such values.
Code = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
Codes = Annotated[
    list[Code],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=Code | list[Code],
    ),
]


class Section(BaseModel):
    """Immutable, and intolerant of unknown keys, so that a misspelt key is never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )
