"""Keeps other sites from deciding, reading or framing anything on the review page."""

import os
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from assets.site import ADDRESS_VARIABLE

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def public_origin() -> str:
    """The scheme, name and port at which people reach this server, if the environment gives them."""
    address = urlsplit(os.environ.get(ADDRESS_VARIABLE, "").lower())
    return f"{address.scheme}://{address.netloc}" if address.netloc else ""


class SameOriginOnly(BaseHTTPMiddleware):
    """Another port of this machine is another site. The app that mounts the page checks `Host`."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """Answer the page's own requests, and a link that a person follows from anywhere."""
        if _is_own(request) or _is_followed_link(request):
            response = await call_next(request)
        else:
            response = PlainTextResponse("The review page refuses requests from other sites.", 403)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _is_own(request: Request) -> bool:
    headers = request.headers
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return False
    origin = headers.get("origin")
    # A proxy may send its own name for this server as `Host`.
    if origin and origin != public_origin() and urlsplit(origin).netloc != headers.get("host"):
        return False
    # No form can send JSON, which covers a browser that sends neither header.
    is_json = headers.get("content-type", "").startswith("application/json")
    return request.method in ("GET", "HEAD") or is_json


def _is_followed_link(request: Request) -> bool:
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
