"""The routes of the review page. Pages are rendered here, and decisions arrive as JSON."""

import math
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlencode

import jinja2
from pydantic import BaseModel, StringConstraints, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from assets.studies import KINDS
from orchestration.commands.query import published
from orchestration.review import quotes
from orchestration.review.case import NoSuchCase, load_case
from orchestration.review.guard import SameOriginOnly
from orchestration.review.queue import PAGE_ROWS, Queue, Tally
from orchestration.review.scene import Scene, scene_of
from roadproof.errors import RoadproofError
from roadproof.narratives.reading import NOT_STATED
from roadproof.study.loading import load_study
from warehouse.decisions import LABEL, NOT_DOUBTED, Conflict, Decisions, in_force, status_of
from warehouse.evidence import RECORD, Evidence
from warehouse.home import Home

_FOLDER = Path(__file__).parent
_STATIC = {
    "site.css": str(files("roadproof.report") / "static" / "site.css"),
    "review.css": str(_FOLDER / "static" / "review.css"),
    "review.js": str(_FOLDER / "static" / "review.js"),
}
_ACCEPTED, _UNDONE = "Confirmed as shown.", "Withdrawn."
_BLIND = "Labelled without seeing the track's label or the forecast."

_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


class _Submission(BaseModel, extra="forbid"):
    """An acceptance if it has no `changes`. `after` and `shown` say what the reviewer saw."""

    record_id: str
    after: int
    shown: str
    by: Annotated[_Text, StringConstraints(max_length=100)]
    why: _Text = ""
    quote: _Text = ""
    changes: dict[str, str | None] = {}
    undo: bool = False


def review_app(home: Home) -> Starlette:
    """To be mounted in an app that checks the `Host` header."""
    app = Starlette(
        routes=[
            Route("/", _studies),
            *(Route(f"/{name}", partial(_static, path)) for name, path in _STATIC.items()),
            Route("/{study}/", _queue),
            Route("/{study}/case", _case),
            Route("/{study}/next", _next),
            Route("/{study}/decisions", _submit, methods=["POST"]),
        ],
        middleware=[Middleware(SameOriginOnly)],
        exception_handlers={RoadproofError: _refusal},
    )
    app.state.home = home
    return app


def _static(path: str, _: Request) -> Response:
    return FileResponse(path, headers={"Cache-Control": "max-age=60"})


def _studies(request: Request) -> Response:
    home: Home = request.app.state.home
    tallies: dict[str, Tally | RoadproofError] = {}
    for name in home.study_files():
        try:
            tallies[name] = Queue.of(Decisions(home, name)).tallies()[None]
        except RoadproofError as error:
            tallies[name] = error
    return _page(request, "studies.html", tallies=tallies)


def _queue(request: Request) -> Response:
    decisions = _decisions(request)
    queue = Queue.of(decisions)
    tallies, reason = queue.tallies(), _reason(request, queue)
    pages = max(1, math.ceil(tallies[reason].total / PAGE_ROWS))
    asked = request.query_params.get("page", "")[:9]
    page = min(max(int(asked), 1), pages) if asked.isdecimal() else 1
    return _page(
        request,
        "queue.html",
        tallies=tallies,
        reason=reason,
        rows=queue.page(reason, page),
        page=page,
        pages=pages,
        saved=decisions.log(request.query_params.get("saved", ""))[-1:],
    )


def _case(request: Request) -> Response:
    decisions = _decisions(request)
    case, queue = load_case(decisions, request.query_params.get("id", "")), Queue.of(decisions)
    evidence, reason = {call.name: call.evidence for call in case.calls}, _reason(request, queue)
    return _page(
        request,
        "case.html",
        case=case,
        scene=_scene(decisions, case.record_id) if case.anchored else None,
        status="pending" if case.reopened else status_of(case.history),
        in_force=[entry.number for entry in in_force(case.history)],
        passages=quotes.passages(case.text or "", evidence),
        quotable=quotes.quotable(case.text or "", evidence.values()),
        tallies=queue.tallies(),
        reason=reason,
        saved=decisions.log(request.query_params.get("saved", ""))[-1:],
    )


def _scene(decisions: Decisions, record_id: str) -> Scene:
    with published(decisions.home, decisions.study) as con:
        return scene_of(con, record_id, decisions.home.root)


def _next(request: Request) -> Response:
    queue, saved = Queue.of(_decisions(request)), request.query_params.get("saved")
    reason = _reason(request, queue)
    found = queue.next_pending(reason, saved or request.query_params.get("after", ""))
    there = _address(request, "case" if found else "", id=found, reason=reason, saved=saved)
    return RedirectResponse(there, 303)


async def _submit(request: Request) -> Response:
    try:
        submission = _Submission.model_validate_json(await request.body())
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the request"
        raise RoadproofError(f"Nothing was saved. Check {where}: {first['msg']}.") from None
    return JSONResponse({"number": await run_in_threadpool(_save, _decisions(request), submission)})


def _save(decisions: Decisions, given: _Submission) -> int:
    case = load_case(decisions, given.record_id)
    case.check_current(given.after, given.shown)
    if given.undo:
        why = given.why or _UNDONE
        return decisions.undo(case.record_id, why=why, by=given.by, after=given.after).number
    if case.evidence == RECORD != _evidence(decisions):
        raise RoadproofError(
            f"The last build stopped before it had all that a reviewer must see of {case.record_id}. "
            f"Run `roadproof build {decisions.study}`."
        )
    if case.blind and not given.changes.get(LABEL):
        raise RoadproofError("Choose a manoeuvre, or skip this anchor.")
    calls = case.changed(given.changes)
    accepted = calls == case.standing
    return decisions.decide(
        case.record_id,
        calls,
        case.standing,
        quote=None if accepted else case.quoted(given.quote),
        why=given.why or (_BLIND if case.blind else _ACCEPTED if accepted else ""),
        by=given.by,
        saw=case.saw,
        after=given.after,
    ).number


def _evidence(decisions: Decisions) -> Evidence:
    return KINDS[load_study(decisions.home.study_file(decisions.study)).kind].evidence


def _refusal(request: Request, error: Exception) -> Response:
    if request.method == "POST":
        status = {Conflict: 409, NoSuchCase: 404}.get(type(error), 400)
        return JSONResponse({"error": str(error)}, status)
    response = _page(request, "refusal.html", message=str(error))
    response.status_code = 404
    return response


def _decisions(request: Request) -> Decisions:
    home, study = request.app.state.home, request.path_params["study"]
    home.study_file(study)
    return Decisions(home, study)


def _reason(request: Request, queue: Queue) -> str | None:
    """The reason asked for, unless a rebuild has left no record with it."""
    asked = request.query_params.get("reason")
    return asked if asked in queue.rows else None


def _address(request: Request, path: str = "", **query: object) -> str:
    asked = urlencode({name: value for name, value in query.items() if value})
    study = quote(request.path_params["study"])
    return f"{request.scope['root_path']}/{study}/{path}{'?' * bool(asked)}{asked}"


def _page(request: Request, template: str, **context: object) -> Response:
    page = _templates().get_template(template)
    root, study = request.scope["root_path"], request.path_params.get("study")
    return HTMLResponse(page.render(context, root=root, study=study, to=partial(_address, request)))


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {
        "count": "{:,}".format,
        "words": lambda value: NOT_STATED if value is None else str(value).replace("_", " "),
    }
    templates.globals["NOT_DOUBTED"] = NOT_DOUBTED
    return templates
