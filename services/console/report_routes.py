"""The routes that read: one for each registered report, and those for stored content."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from msgspec import Struct, to_builtins
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ..api.console_client import (
    MEDIA_TYPES,
    SEARCH_AS_IDENTITY,
    ConsoleClient,
    build_sitemap_archive_name,
    encode_json_lines,
)
from ..api.export_methods import get_export_parameter_type
from ..api.registry import REPORTS, get_report_path, load_report
from ..api.report_types import BaseListReport, UrlParameters
from .authorization import AccessLevel, Endpoint, is_operator, require_operator
from .downloads import DownloadResponse, stream_zip_archive
from .parameters import Pairs, parse_query, split_field
from .rendering import NavigationParameters
from .responses import build_json_response, get_response_format, read_parameters, render_page

_Handler = Callable[[ConsoleClient, Request, Pairs], Response]

# A cached page can neither run a script nor load a resource.
_CACHED_PAGE_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'none'",
    "X-DNS-Prefetch-Control": "off",
}


def list_report_endpoints(client: ConsoleClient) -> list[Endpoint]:
    create_endpoint = partial(_create_endpoint, client)
    return [
        create_endpoint("/cached", _serve_cached_page),
        create_endpoint("/preview", _serve_preview),
        create_endpoint("/export/{kind}", _serve_export),
        create_endpoint("/why/live", _serve_live_explanation, AccessLevel.CONTROL),
        *(
            create_endpoint(get_report_path(name), partial(_serve_report, name))
            for name in REPORTS.list_names()
        ),
    ]


def _create_endpoint(
    client: ConsoleClient, path: str, handler: _Handler, level: AccessLevel = AccessLevel.VIEW
) -> Endpoint:
    async def handle_request(request: Request) -> Response:
        pairs = await read_parameters(request)
        if any(name in ("user", "group") and value for name, value in pairs):
            require_operator(request, SEARCH_AS_IDENTITY)
        request_client = client.create_request_client(is_operator=is_operator(request))
        return await run_in_threadpool(handler, request_client, request, pairs)

    return Endpoint(path, "GET" if level is AccessLevel.VIEW else "POST", level, handle_request)


def _serve_report(name: str, client: ConsoleClient, request: Request, pairs: Pairs) -> Response:
    report = load_report(name)
    parameters = parse_query(pairs, report.parameter_type)
    values = to_builtins(parameters)
    if not isinstance(report, BaseListReport):
        result = client.get_report(name, **values)
    elif get_response_format(request) == "jsonl":
        rows = client.list_rows(name, **values)
        with _close_on_exit(rows) as resources:
            return DownloadResponse(encode_json_lines(rows), MEDIA_TYPES["jsonl"], resources)
    else:
        result = client.get_page(name, **values)
    return _render_result(name, client, request, pairs, parameters, result)


def _serve_live_explanation(client: ConsoleClient, request: Request, pairs: Pairs) -> Response:
    parameters = parse_query(pairs, UrlParameters)
    result = client.explain_url_live(parameters.url)
    return _render_result("why", client, request, pairs, parameters, result)


def _render_result(
    name: str,
    client: ConsoleClient,
    request: Request,
    pairs: Pairs,
    parameters: Struct,
    result: object,
) -> Response:
    template = load_report(name).template
    if not template or get_response_format(request) != "html":
        return build_json_response(result)
    return render_page(
        request,
        template,
        get_report_path(name),
        (parse_query(pairs, NavigationParameters), parameters),
        report=result,
        collections=[collection.name for collection in client.list_collections()],
    )


def _serve_cached_page(client: ConsoleClient, _: Request, pairs: Pairs) -> Response:
    page = client.get_cached_page(parse_query(pairs, UrlParameters).url)
    return Response(page.text, headers=_CACHED_PAGE_HEADERS, media_type=page.media_type)


def _serve_preview(client: ConsoleClient, _: Request, pairs: Pairs) -> Response:
    image = client.get_preview(parse_query(pairs, UrlParameters).url)
    return Response(image, media_type="image/png")


def _serve_export(client: ConsoleClient, request: Request, pairs: Pairs) -> Response:
    export_format = request.path_params["kind"]
    report_name, pairs = split_field(pairs, "report")
    parameter_type = get_export_parameter_type(export_format, report_name or None)
    values = to_builtins(parse_query(pairs, parameter_type))
    files = client.stream_export(export_format, report_name or None, **values)
    with _close_on_exit(files) as resources:
        if export_format == "sitemap":
            file_name = build_sitemap_archive_name(values.get("collection", ""))
            response = DownloadResponse(stream_zip_archive(files), "application/zip", resources)
        else:
            file_name, content = next(files)
            response = DownloadResponse(content, MEDIA_TYPES[export_format], resources)
    response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return response


def _close_on_exit(generator: Generator[Any]) -> ExitStack:
    """The generator holds a snapshot. A DownloadResponse takes over the task of closing it."""
    resources = ExitStack()
    resources.enter_context(closing(generator))
    return resources
