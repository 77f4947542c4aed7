"""YAML as plain data that remembers the line of every key.

Every scalar but `null` is kept as text, for the schema to convert. Ordinary YAML would read the
code `N` or `off` as false, `01` as 1 and `08:00` as 480.
"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from roadproof.errors import RoadproofError
from roadproof.extracts.decoding import decoded
from roadproof.study.problems import Key

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 200_000
MAX_CHARACTERS = 16 * MAX_BYTES
_YAML = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Document:
    """A parsed file, and where its keys stand."""

    name: str
    data: dict[str, Any]
    lines: dict[Key, int]

    def locate(self, key: Key) -> tuple[Key, int | None]:
        """The steps of `key` that the file has, and the line of the last."""
        found: Key = ()
        for step in key:
            if (*found, step) in self.lines:  # validation adds steps of its own, such as a variant
                found = (*found, step)
        return found, self.lines.get(found)


class _Loader(yaml.SafeLoader):
    def scan_to_next_token(self) -> None:
        """YAML allows a tab wherever it does not indent. PyYAML allows none."""
        super().scan_to_next_token()
        while self.peek() == "\t":
            gap = next(at for at in count() if self.peek(at) not in " \t")
            if self.allow_simple_key and not self.flow_level and self.peek(gap) not in "#\r\n\0":
                cause = "a tab cannot indent. Use spaces"
                raise yaml.MarkedYAMLError(problem=cause, problem_mark=self.get_mark())
            self.forward(gap)
            super().scan_to_next_token()


def read(path: Path, name: str) -> Document:
    """The mapping in a file of any usual encoding. `name` is how messages refer to it."""
    if path.stat().st_size > MAX_BYTES:
        raise RoadproofError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes.")
    if (text := decoded(path.read_bytes())) is None:
        raise RoadproofError(f"{name} is not text in a known encoding. Save it again as UTF-8.")
    return parse(text, name)


def parse(text: str, name: str) -> Document:
    """The mapping in `text`. `name` is how messages refer to it."""
    lines: dict[Key, int] = {}
    values = characters = 0

    def refuse(line: int, cause: str) -> RoadproofError:
        return RoadproofError(f"{name}, line {line + 1}: {cause}")

    def plain(node: yaml.Node, key: Key) -> Any:
        nonlocal values, characters
        values += 1
        characters += sum(len(one) for one in (node.value, *key[-1:]) if isinstance(one, str))
        if len(key) > MAX_DEPTH or values > MAX_VALUES or characters > MAX_CHARACTERS:
            limits = f"{MAX_DEPTH} levels, {MAX_VALUES:,} values and {MAX_CHARACTERS:,} characters"
            raise refuse(node.start_mark.line, f"with its aliases, a file is limited to {limits}.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == f"{_YAML}null" else node.value
        if isinstance(node, yaml.SequenceNode):
            lines.update({(*key, i): v.start_mark.line + 1 for i, v in enumerate(node.value)})
            return [plain(value, (*key, i)) for i, value in enumerate(node.value)]
        merged, own = {}, {}
        for name_node, value in node.value:
            line, step = name_node.start_mark.line, name_node.value
            if not isinstance(step, str):
                raise refuse(line, "a key must be a plain name.")
            if step in own:
                raise refuse(line, f"{step} is given twice, first on line {lines[(*key, step)]}.")
            lines[(*key, step)] = line + 1
            content = plain(value, (*key, step))
            if name_node.tag == f"{_YAML}merge" and isinstance(content, dict):
                merged = content
            else:
                own[step] = content
        return merged | own

    try:
        root = yaml.compose(text, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        remedy = " Write paths with /, or in single quotes." * ("escape" in str(error.problem))
        raise refuse(line, f"this is not valid YAML: {error.problem}.{remedy}") from None
    except (yaml.YAMLError, RecursionError):
        raise RoadproofError(f"{name} is not YAML text, or is nested too deeply.") from None
    if root is None:  # nothing but comments
        return Document(name, {}, lines)
    if not isinstance(root, yaml.MappingNode):
        raise refuse(0, "the file must be a mapping of keys to values.")
    return Document(name, plain(root, ()), lines)
