"""Lists a home's studies, and serves the site of each, the review page and nothing else."""

from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from orchestration.review.app import review_app
from orchestration.review.guard import public_origin
from roadproof.report.frame import render
from warehouse.home import Home

# Another name would let a site that rebinds its own name to loopback read the results.
_HOSTS = ["127.0.0.1", "localhost"]
# A rebuild replaces the files under the same names.
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


def application(home: Home | None = None) -> Starlette:
    """The app for this home, or else for the one in the environment."""
    home = home or Home.at()
    hosts = [*_HOSTS, *filter(None, [urlsplit(public_origin()).hostname])]
    app = Starlette(
        routes=[
            Route("/", _studies),
            Route("/studies/{study}/{path:path}", _site),
            Mount("/review", review_app(home)),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
    )
    app.state.home = home
    return app


def _studies(request: Request) -> Response:
    home: Home = request.app.state.home
    built = {name: home.site(name).is_dir() for name in home.study_files()}
    return HTMLResponse(render("studies.html", studies=built), headers=_HEADERS)


async def _site(request: Request) -> Response:
    home: Home = request.app.state.home
    study = request.path_params["study"]
    if study not in home.study_files():
        raise HTTPException(404, "There is no such study.")
    if not home.site(study).is_dir():
        raise HTTPException(404, f"{study} has no report yet. Run `roadproof build {study}`.")
    files = StaticFiles(directory=home.site(study), html=True, check_dir=False)
    response = await files.get_response(request.path_params["path"], request.scope)
    response.headers.update(_HEADERS)
    return response
