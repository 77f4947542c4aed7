"""A study file being drafted: its keys, and what a person should confirm."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from roadproof.study.loading import SCHEMAS, parse_study
from roadproof.study.schema import Study
from roadproof.words import listed

SCHEMA_FILE = "study.schema.json"
_WIDTH = 100


@dataclass
class Draft:
    """`keys` is the file's content. A remark is shown as a comment above its key."""

    keys: dict[str, Any]
    kind: str = "table"
    remarks: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    to_confirm: dict[str, list[str]] = field(default_factory=dict)
    """Each point, with the keys that it is about."""

    def remark(
        self, key: tuple[str, ...], text: str, confirm: bool = False, showing: Iterable[str] = ()
    ) -> None:
        """Explain a key. What is to be confirmed is printed too, with the values in `showing`."""
        self.remarks.setdefault(key, []).append(f"CONFIRM: {text}" if confirm else text)
        if confirm:
            values = listed(showing, most=None)
            printed = f"{text} They are {values}." if values else text
            self.to_confirm.setdefault(printed, []).append(key[-1])

    def study(self) -> Study:
        """The study as the file would give it."""
        return parse_study(self.text(), "the draft")

    def text(self) -> str:
        """The file."""
        order = list(SCHEMAS[self.kind].model_fields)
        lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}"]
        for name in sorted(self.keys, key=order.index):
            lines += ["", *self._lines({name: self.keys[name]}, ())]
        return "\n".join(lines) + "\n"

    def _lines(self, mapping: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[str]:
        indent = "  " * len(above)
        for name, value in mapping.items():
            for remark in self.remarks.get((*above, name), ()):
                printable = "".join(c if c.isprintable() else " " for c in remark)
                yield textwrap.indent(
                    textwrap.fill(printable, _WIDTH - len(indent) - 2), f"{indent}# "
                )
            if isinstance(value, dict) and value and above != ("columns",):
                yield f"{indent}{flow(name)}:"
                yield from self._lines(value, (*above, name))
            elif isinstance(value, list) and len(indent + flow(name) + flow(value)) > _WIDTH:
                yield f"{indent}{flow(name)}:"
                yield from (f"{indent}  - {flow(item)}" for item in value)
            else:
                yield f"{indent}{flow(name)}: {flow(value)}"


def flow(value: object) -> str:
    """One line of YAML."""
    dumped = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30
    )
    return dumped.strip()[1:-1]
