import ast

from warehouse import code

SPELLINGS = """
import os, numba.core as nb
from roadproof import (  # as (here)
    sql as one,
    seeds,  # import nothing
)
if one: import duckdb; import httpx
from roadproof import \\
    tables, \\
    plots
"""


def test_the_scan_for_imports_misses_none_that_python_s_parser_finds(tmp_path, monkeypatch):
    paths = [path for package in code.PACKAGES for path in (code.ROOT / package).rglob("*.py")]
    modules = {".".join(p.relative_to(code.ROOT).with_suffix("").parts): p for p in paths}
    modules["spelt"] = tmp_path / "spelt.py"
    modules["spelt"].write_text(SPELLINGS)
    find = code._path
    monkeypatch.setattr(code, "_path", lambda name: modules.get(name) or find(name))
    for module, path in modules.items():
        parsed = set(code._imports(ast.parse(path.read_bytes())))
        assert parsed <= set(code._direct_imports(module)), module
    assert len(code._direct_imports("spelt")) == 7


def test_every_library_that_the_steps_import_has_a_version():
    modules = code.closure(["assets.studies"])
    assert {name for name in modules if code._version(name) == "absent"} == set()
