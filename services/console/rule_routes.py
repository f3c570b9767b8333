"""POST /apply and /diet/apply: rule changes that do not come from the editor's form."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ..api.console_client import ConsoleClient
from ..api.errors import StaleConfirmationError
from ..api.types import ApplyRequest, DietApplyRequest
from .parameters import Pairs, parse_fields
from .responses import (
    build_change_response,
    build_json_response,
    is_browser,
    redirect_stale,
    render_page,
)


def apply_rules(
    client: ConsoleClient, request: Request, pairs: Pairs, confirmation: str | None
) -> Response:
    fields = parse_fields(pairs, ApplyRequest)
    is_rollback_only = fields.rollback and fields.file is None and not fields.forget
    if is_rollback_only and is_browser(request):
        return _roll_back_in_browser(client, request, None if fields.dry_run else confirmation)
    result = client.run_command("/apply", fields, confirmation)
    return build_change_response(result, fields.dry_run)


def _roll_back_in_browser(
    client: ConsoleClient, request: Request, confirmation: str | None
) -> Response:
    if confirmation is None:
        return render_page(request, "rollback.html", report=client.roll_back_rules(dry_run=True))
    try:
        client.roll_back_rules(yes=True, confirmation=confirmation)
    except StaleConfirmationError as error:
        # This page has no "Undo it" button: after a double click, it would undo a second change.
        report = client.describe_stale_rollback(confirmation)
        response = render_page(request, "rollback_stale.html", report=report, cause=error.cause)
        response.status_code = 409
        return response
    return RedirectResponse("/rules", 303)


def apply_diet(
    client: ConsoleClient, request: Request, pairs: Pairs, confirmation: str | None
) -> Response:
    parse_fields(pairs, DietApplyRequest)
    try:
        result = client.apply_diet(confirmation=confirmation)
    except StaleConfirmationError as error:
        return redirect_stale(request, error, "/diet")
    return RedirectResponse("/rules", 303) if is_browser(request) else build_json_response(result)
