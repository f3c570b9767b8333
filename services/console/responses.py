"""What every route shares: reading a form, and responding with a page, JSON or an error."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct, to_builtins
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from ..api.errors import (
    MergeConflictError,
    NotFoundError,
    OperatorRequiredError,
    StaleConfirmationError,
    UsageError,
)
from ..api.report_types import require_known
from ..api.types import ApplyResult
from .parameters import Pairs
from .rendering import render_template

MAX_FORM_BYTES = 65_536

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def get_response_format(request: Request) -> str:
    return request.query_params.get("format") or "html"


def is_browser(request: Request) -> bool:
    accepts_html = "text/html" in request.headers.get("accept", "")
    return accepts_html and get_response_format(request) == "html"


async def read_form(request: Request, max_bytes: int) -> Pairs:
    if request.headers.get("content-type", "").startswith(("application/json", "multipart/")):
        raise HTTPException(415, "Send the fields URL-encoded, as a plain HTML form does.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise HTTPException(413, f"A form may have {max_bytes} bytes at most.")
    return parse_qsl(body.decode(errors="replace"), keep_blank_values=True)


async def read_parameters(request: Request, max_form_bytes: int = MAX_FORM_BYTES) -> Pairs:
    """Returns the fields of the query string, and then those of a POST's form."""
    require_known("format", [get_response_format(request)], ["html", "json", "jsonl"])
    pairs = request.query_params.multi_items()
    if request.method == "POST":
        pairs += await read_form(request, max_form_bytes)
    return pairs


def render_page(
    request: Request,
    template: str | Path,
    path: str = "",
    parameters: tuple[Struct, ...] = (),
    **values: Any,
) -> Response:
    """`path` is the page's GET route, if it has one. See render_template for `parameters`."""
    role = request.state.role
    values |= {"role": role, "can_control": role != "viewer"}
    values["is_stale"] = "stale" in request.query_params
    return HTMLResponse(render_template(template, path, parameters, **values))


def build_json_response(result: object, status_code: int = 200) -> Response:
    return JSONResponse({} if result is None else to_builtins(result), status_code)


def redirect_stale(request: Request, error: StaleConfirmationError, path: str) -> Response:
    """Redirects a browser to the current state at `path`. Other clients get status 409."""
    if is_browser(request):
        return RedirectResponse(f"{path}?stale=true", 303)
    return build_error_response(request, error)


def build_change_response(result: ApplyResult, is_dry_run: bool) -> Response:
    """A rule change that needs confirmation gets status 409, with the result as the body."""
    is_refused = result.needs_confirmation and not is_dry_run
    return build_json_response(result, 409 if is_refused else 200)


def add_security_headers(response: Response) -> Response:
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def describe_error(request: Request, error: Exception) -> tuple[int, str]:
    """Returns the HTTP status code and the message."""
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case OperatorRequiredError():
            # A viewer has already authenticated. Anyone else can still sign in.
            status_code = 403 if request.state.role == "viewer" else 401
        case NotFoundError():
            status_code = 404
        case MergeConflictError() | StaleConfirmationError():
            status_code = 409
        case UsageError():
            status_code = 400
        case _:
            status_code = 503
    return status_code, str(error)


def build_error_response(request: Request, error: Exception) -> Response:
    status_code, message = describe_error(request, error)
    if isinstance(error, StaleConfirmationError) and not is_browser(request):
        body = {"error": message, "stale_cause": error.cause}
        return add_security_headers(JSONResponse(body, status_code))
    next_path = f"{request.url.path}?{request.url.query}" if request.method == "GET" else "/"
    return add_security_headers(render_error_page(request, status_code, message, next_path))


def render_error_page(request: Request, status_code: int, message: str, next_path: str) -> Response:
    """For status_code 401 a browser gets the sign-in form, which then redirects to next_path."""
    headers = {"WWW-Authenticate": "Bearer"} if status_code == 401 else {}
    if not is_browser(request):
        return JSONResponse({"error": message}, status_code, headers)
    html = render_template(
        "error.html",
        status_code=status_code,
        message=message,
        next_path=next_path,
        method=request.method,
        can_resubmit=request.method == "POST" and request.url.path != "/login",
    )
    return HTMLResponse(html, status_code, headers)
