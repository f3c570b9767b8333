"""/login: exchanges a token, from the form or from the sign-in link, for a cookie."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from .authentication import Authenticator, get_cookie_name
from .authorization import AccessLevel, Endpoint
from .responses import MAX_FORM_BYTES, read_form, render_error_page


def list_sign_in_endpoints(authenticator: Authenticator) -> list[Endpoint]:
    async def open_link(request: Request) -> Response:
        next_path = request.query_params.get("next", "")
        token = request.query_params.get("token")
        if token:
            # Redirects even for a wrong token, so that no token stays in the address bar.
            response = _exchange_token(authenticator, request, token, next_path)
            return response or RedirectResponse("/login?failed=true", 303)
        message = "Enter one of this console's tokens."
        if "failed" in request.query_params:
            message = "The link's token is not one of this console's tokens."
        return render_error_page(request, 401, message, next_path)

    async def submit_form(request: Request) -> Response:
        form = dict(await read_form(request, MAX_FORM_BYTES))
        next_path = form.get("next", "")
        response = _exchange_token(authenticator, request, form.get("token", ""), next_path)
        message = "That is not one of this console's tokens."
        return response or render_error_page(request, 401, message, next_path)

    return [
        Endpoint("/login", "GET", AccessLevel.PUBLIC, open_link),
        Endpoint("/login", "POST", AccessLevel.PUBLIC, submit_form),
    ]


def _exchange_token(
    authenticator: Authenticator, request: Request, token: str, next_path: str
) -> Response | None:
    role = authenticator.get_token_role(token.strip())
    if not role:
        return None
    # With exactly one leading slash, next_path cannot name another site.
    response = RedirectResponse("/" + next_path.lstrip("/\\ \t\r\n"), 303)
    response.set_cookie(
        get_cookie_name(request),
        authenticator.build_cookie_value(role),
        httponly=True,
        secure=request.url.scheme == "https",
    )
    return response
