"""The files of one experiment's pages."""

from dataclasses import dataclass
from pathlib import Path

import jinja2

from roadproof.pages.packing import data_script

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class About:
    """What every page says of its records."""

    study: str | None
    """The study's description."""
    experiment: str
    description: str | None
    licence: str | None
    what_if: bool = False
    """Whether the experiment has a what-if page beside its explorer."""
    records: int = 0
    released: int = 0
    """How many of the records come from a released holdout."""
    weight: str | None = None
    """The column of sampling weights."""


def page_files(page: str, data: object, about: About, **said: str) -> dict[str, bytes]:
    """One page with its script, data and styles. They expect `../site.css` and `../index.html`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template(f"{page}.html.jinja").render(page=page, about=about, **said)
    static = {
        name: (_FOLDER / "static" / name).read_bytes() for name in (f"{page}.js", "pages.css")
    }
    return {f"{page}.html": html.encode(), f"{page}.data.js": data_script(data), **static}
