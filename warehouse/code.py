"""The code that a function runs: the source of every module it imports, and library versions."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from roadproof import digests

ROOT = Path(__file__).parent.parent
PACKAGES = ("assets", "resources", "warehouse", "roadproof")
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from +([\w.]+) +)?import +(\((?:[^)#]|#.*)*\)|(?:\\\n|[^\n;])+)",
    re.MULTILINE,
)
_NAME = re.compile(r"(?:^|,)[\s(\\]*([\w.*]+)")


def of_function(module: str, function: str) -> set[str]:
    """Names of all the modules that a top-level function can reach.

    Imports inside other functions of its own module count only if it refers to those functions.
    """
    path = _path(module)
    if path is None:
        return {module}
    body = _tree(path).body
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    reached = [node for node in body if not isinstance(node, ast.FunctionDef)]
    reached.append(functions.pop(function))
    for node in reached:  # grows as it is read
        names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        reached += [functions.pop(name) for name in names & set(functions)]
    return {module} | closure(name for node in reached for name in _imports(node))


def closure(modules: Iterable[str]) -> set[str]:
    """These modules and all that they import, at the top or inside functions."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _direct_imports(module)
    return found


def digest(modules: Iterable[str]) -> str:
    """One hash of these modules: their source if they are ours, else their library's version."""
    return digests.of_data({module: _version(module) for module in sorted(modules)})


def resources_of(module: Path) -> list[Path]:
    """The queries, templates and other data that count as part of a module: each file, or folder
    of files, that lies beside it and whose name ends a string in its source."""
    source, found = module.read_bytes(), []
    for entry in sorted(module.parent.iterdir()):
        if f'{entry.name}"'.encode() in source and not (entry / "__init__.py").exists():
            found += [file for file in (entry, *sorted(entry.rglob("*"))) if file.is_file()]
    return found


@cache
def _path(module: str) -> Path | None:
    if module.partition(".")[0] not in PACKAGES:
        return None
    base = ROOT.joinpath(*module.split("."))
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes())


@cache
def _direct_imports(module: str) -> tuple[str, ...]:
    """Parsing every module would be a fifth of an idle build. Text that only looks like an import
    may add a name, which at worst causes a rebuild."""
    path = _path(module)
    names = []
    for package, listed in _IMPORT.findall(path.read_text("utf-8") if path else ""):
        prefix = f"{package}." if package else ""
        names += [prefix + name for name in _NAME.findall(re.sub("#.*", "", listed))]
    return tuple(_modules(names))


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from _modules(prefix + alias.name for alias in node.names)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # most nodes are expressions, which hold no import
            yield from _imports(child)


def _modules(imported: Iterable[str]) -> Iterator[str]:
    for name in imported:
        library = name.partition(".")[0]
        if library in PACKAGES:
            yield name if _path(name) else name.rpartition(".")[0]
        elif library not in sys.stdlib_module_names:
            yield library


@cache
def _version(module: str) -> str:
    path = _path(module)
    if path is None:
        return _library_version(module)
    return digests.of_bytes(b"".join(file.read_bytes() for file in [path, *resources_of(path)]))


def _library_version(library: str) -> str:
    # metadata.packages_distributions() would find these names, but takes a second on every build.
    others = {
        "PIL": "pillow",
        "sklearn": "scikit-learn",
        "yaml": "PyYAML",
        "xgboost": "xgboost-cpu",
    }
    for distribution in (library, others.get(library, library)):
        for found in metadata.distributions(name=distribution):
            return found.version
    return "absent"
