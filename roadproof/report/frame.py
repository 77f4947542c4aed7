"""Rendering: a kind of study gives a template that extends `report.html`, and gets a site."""

import base64
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from roadproof import words
from roadproof.evaluation.wording import family_name, figure, metric_meaning, metric_name
from roadproof.findings import Finding
from roadproof.metrics.names import LOWER_IS_BETTER
from roadproof.report import answers
from roadproof.report.charts import Scale
from roadproof.report.results import Results

_FOLDER = Path(__file__).parent
_SEVERITIES = ("blocking", "warning", "note")


def site_files(template: str, results: Results, **context: object) -> dict[str, bytes]:
    """Every file of the site, by path. The report holds its own styles and plots, so it can be
    sent on alone."""
    report = render(template, results=results, **context)
    stylesheet = (_FOLDER / "static" / "site.css").read_bytes()
    return {"index.html": report.encode(), "site.css": stylesheet, **results.pages}


def render(template: str, **context: object) -> str:
    """One page. All text in `context` is escaped."""
    return _templates().get_template(template).render(context)


def _by_code(findings: Iterable[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for one in sorted(findings, key=lambda one: _SEVERITIES.index(one.severity)):
        groups.setdefault((one.severity, one.code), []).append(one)
    return list(groups.values())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_FOLDER / "templates", _FOLDER / "static"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "by_code": _by_code,
        "count": "{:,.0f}".format,
        "counted": words.counted,
        "decimal": "{:.3f}".format,
        "family": family_name,
        "figure": figure,
        "listed": words.listed,
        "meaning": metric_meaning,
        "metric": metric_name,
        "opening_line": words.opening_line,
        "percent": words.percent,
        "png": lambda content: f"data:image/png;base64,{base64.b64encode(content).decode()}",
        "points": lambda rows, *keys: [[templates.getitem(row, k) for k in keys] for row in rows],
        "signed": lambda number: f"{number:+.3f}".replace("-", "−"),
        "tick": lambda share: f"{share * 100:zg}%".replace("-", "−"),
    }
    templates.globals |= {
        "LOWER_IS_BETTER": LOWER_IS_BETTER,
        "best_part": answers.best_part,
        "breaches": answers.breaches,
        "part_name": answers.part_name,
        "scale": Scale.around,
    }
    return templates
