"""POST /rules. A browser saves only the form's current values, and only if it has reviewed them."""

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ..api.console_client import ConsoleClient
from ..api.errors import (
    CrawlsightError,
    MergeConflictError,
    OperatorRequiredError,
    StaleConfirmationError,
)
from ..api.rule_form import SETTING_FIELDS, RuleForm, RuleFormParameters, parse_form_values
from ..api.types import RuleEditRequest, RuleEditResult
from .parameters import Pairs, build_url, parse_fields
from .responses import build_change_response, describe_error, is_browser, render_page


def submit_rule_form(
    client: ConsoleClient, request: Request, pairs: Pairs, confirmation: str | None
) -> Response:
    option_pairs = [pair for pair in pairs if pair[0] not in SETTING_FIELDS]
    edit = parse_fields(option_pairs, RuleEditRequest, excluded_field="values")
    edit.values = parse_form_values(pairs)
    if not is_browser(request):
        result = client.run_command("/rules", edit, confirmation)
        return build_change_response(result, edit.dry_run)

    save_error = None
    if confirmation is not None and not edit.dry_run:
        try:
            client.run_command("/rules", replace(edit, yes=True), confirmation)
            return RedirectResponse(build_url("/rules", {"crawler": edit.crawler}), 303)
        except CrawlsightError as error:
            save_error = error
    try:
        review, form = client.review_rule_edit(edit)
    except OperatorRequiredError:
        # The caller may not even review an edit, and gets the sign-in page.
        raise
    except CrawlsightError as error:
        if isinstance(error, MergeConflictError) and edit.version:
            form = client.rebase_submitted_form(edit, edit.version)
        else:
            form = client.build_submitted_form(edit)
        return _render_editor(request, edit, form, None, error)
    return _render_editor(request, edit, form, review, save_error)


def _render_editor(
    request: Request,
    edit: RuleEditRequest,
    form: RuleForm,
    review: RuleEditResult | None,
    error: CrawlsightError | None,
) -> Response:
    """Whatever the error, `form` has the submitted values."""
    status_code, message = describe_error(request, error) if error else (200, None)
    is_repeated_save = isinstance(error, StaleConfirmationError) and review and not review.changes
    response = render_page(
        request,
        "rules.html",
        "/rules",
        (RuleFormParameters(crawler=edit.crawler),),
        report=form,
        review=review,
        error_message=None if is_repeated_save else message,
        needs_sign_in=status_code == 401,
        test=edit.test,
    )
    response.status_code = status_code
    return response
