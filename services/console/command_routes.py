"""The routes that change a crawl. Each responds with the command's result."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ..api import types
from ..api.console_client import ConsoleClient
from ..api.errors import StaleConfirmationError
from ..config import list_files, loader
from . import rule_editor, rule_routes
from .authorization import AccessLevel, Endpoint, is_operator
from .parameters import Pairs, parse_fields, split_field
from .responses import (
    MAX_FORM_BYTES,
    build_json_response,
    is_browser,
    read_parameters,
    redirect_stale,
    render_page,
)

# A configuration file and its lists at their maximum size, with every byte percent-encoded.
_MAX_COMMAND_BYTES = 3 * (loader.MAX_FILE_BYTES + list_files.MAX_TOTAL_BYTES) + MAX_FORM_BYTES


class CommandRoute(NamedTuple):
    level: AccessLevel
    # Its last argument is the field `confirmation`, which the pairs lack.
    handler: Callable[[ConsoleClient, Request, Pairs, str | None], Response]


def _run_crawler_command(
    path: str,
    request_type: type[Struct],
    client: ConsoleClient,
    request: Request,
    pairs: Pairs,
    confirmation: str | None,
) -> Response:
    """Redirects a browser to /crawlers."""
    command_request = parse_fields(pairs, request_type)
    try:
        result = client.run_command(path, command_request, confirmation)
    except StaleConfirmationError as error:
        return redirect_stale(request, error, "/crawlers")
    if is_browser(request):
        return RedirectResponse("/crawlers", 303)
    return build_json_response(result)


def _recrawl_urls(
    client: ConsoleClient, request: Request, pairs: Pairs, confirmation: str | None
) -> Response:
    fields = parse_fields(pairs, types.RecrawlRequest)
    run_action = partial(client.recrawl_urls, **asdict(fields), confirmation=confirmation)
    run_preview = partial(client.recrawl_urls, **asdict(replace(fields, dry_run=True)))
    return _run_reviewed_action(request, "recrawl.html", run_action, run_preview, fields)


def _purge_prefix(
    client: ConsoleClient, request: Request, pairs: Pairs, confirmation: str | None
) -> Response:
    fields = parse_fields(pairs, types.PurgeRequest)
    run_preview = partial(client.purge_prefix, fields.prefix)
    run_action = partial(run_preview, yes=fields.yes, confirmation=confirmation)
    return _run_reviewed_action(request, "purge.html", run_action, run_preview, fields)


def _run_reviewed_action(
    request: Request,
    template: str,
    run_action: Callable[[], Struct],
    run_preview: Callable[[], Struct],
    fields: Struct,
) -> Response:
    """After a stale confirmation, a browser gets a new preview."""
    if not is_browser(request):
        return build_json_response(run_action())
    stale_error = None
    try:
        result = run_action()
    except StaleConfirmationError as error:
        stale_error = error
        result = run_preview()
    response = render_page(request, template, report=result, error=stale_error, form=asdict(fields))
    response.status_code = 409 if stale_error else 200
    return response


def _create_crawler_route(
    path: str, request_type: type[Struct], level: AccessLevel = AccessLevel.CONTROL
) -> CommandRoute:
    return CommandRoute(level, partial(_run_crawler_command, path, request_type))


COMMAND_ROUTES: dict[str, CommandRoute] = {
    **{
        path: _create_crawler_route(path, types.CrawlerCommandRequest)
        for path in ("/start", "/pause", "/resume", "/stop", "/schedule/on", "/schedule/off")
    },
    "/removals/confirm": _create_crawler_route("/removals/confirm", types.HeldRemovalsRequest),
    "/removals/release": _create_crawler_route(
        "/removals/release", types.HeldRemovalsRequest, AccessLevel.OPERATOR
    ),
    "/purge": CommandRoute(AccessLevel.OPERATOR, _purge_prefix),
    "/recrawl": CommandRoute(AccessLevel.CONTROL, _recrawl_urls),
    # For these three, the client also requires the token for some settings: see api/rule_access.py.
    "/apply": CommandRoute(AccessLevel.CONTROL, rule_routes.apply_rules),
    "/diet/apply": CommandRoute(AccessLevel.CONTROL, rule_routes.apply_diet),
    "/rules": CommandRoute(AccessLevel.CONTROL, rule_editor.submit_rule_form),
}


def list_command_endpoints(client: ConsoleClient) -> list[Endpoint]:
    return [_create_endpoint(client, path, route) for path, route in COMMAND_ROUTES.items()]


def _create_endpoint(client: ConsoleClient, path: str, route: CommandRoute) -> Endpoint:
    async def handle_request(request: Request) -> Response:
        pairs = await read_parameters(request, _MAX_COMMAND_BYTES)
        confirmation, pairs = split_field(pairs, "confirmation")
        request_client = client.create_request_client(is_operator=is_operator(request))
        return await run_in_threadpool(route.handler, request_client, request, pairs, confirmation)

    return Endpoint(path, "POST", route.level, handle_request)
