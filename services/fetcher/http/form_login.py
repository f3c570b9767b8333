"""Logs in through an HTML form, keeps the session, and logs in again when it ends."""

import threading
import time
from http.cookiejar import CookieJar
from typing import NamedTuple

import turbohtml

from ...common.model.urls import canonicalize_url, get_origin, get_path
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.html_parsing import decode_body
from ...common.settings.schema import Credential
from ..errors import FetchError
from .adapter import SiteAdapter
from .exchange import HttpRequest, HttpResponse, execute_request
from .logouts import LogoutTester, is_logout_candidate
from .secrets import read_credential_secret

_MAX_REDIRECTS = 5
_MAX_LOGIN_PAGE_BYTES = 2_000_000
# A rejected password is not retried for this long, to avoid locking the account.
_LOGIN_BACKOFF_SECONDS = 300.0
_CONTROL_ATTRIBUTES = ("name", "type", "value", "checked")


class _Form(NamedTuple):
    action: str
    # The name, type, value and checked attributes of each input and button.
    controls: list[dict[str, str | None]]


class FormLogin:
    """Shared by all the threads of a fetcher. A lock serializes their logins."""

    def __init__(self, credential: Credential, policy: CrawlPolicy) -> None:
        self._credential = credential
        self._policy = policy
        self._lock = threading.Lock()
        self._jar: CookieJar | None = None
        self._action = ""
        self._next_login_at = 0.0
        self._logout_tester = LogoutTester(self._is_logged_out)

    def send_request(self, adapter: SiteAdapter, request: HttpRequest) -> HttpResponse:
        if is_logout_candidate(request.url):
            return self._logout_tester.fetch_candidate(
                request.url,
                send_request=lambda session: execute_request(adapter, request, jar=session),
                log_in=lambda: self._create_spare_session(adapter, request),
            )
        jar = self._get_session(adapter, request, expired_session=None)
        response = execute_request(adapter, request, jar=jar)
        if self._is_logged_out(response) and request.url != self._credential.login_url:
            jar = self._get_session(adapter, request, expired_session=jar)
            response = execute_request(adapter, request, jar=jar)
            if self._has_login_form(response):
                raise FetchError("auth_required", "the page is a login form", response.status)
        return response

    def _is_logged_out(self, response: HttpResponse) -> bool:
        location = response.location
        if location:
            return self._policy.is_login_page(location, "")
        return response.status == 401 or self._has_login_form(response)

    def _has_login_form(self, response: HttpResponse) -> bool:
        form = _find_password_form(response)
        return form is not None and get_path(form.action) == get_path(self._action)

    def _get_session(
        self, adapter: SiteAdapter, request: HttpRequest, expired_session: CookieJar | None
    ) -> CookieJar:
        with self._lock:
            if self._jar is None or self._jar is expired_session:
                self._jar = None
                self._jar = self._create_session(adapter, request)
            return self._jar

    def _create_spare_session(self, adapter: SiteAdapter, request: HttpRequest) -> CookieJar:
        with self._lock:
            return self._create_session(adapter, request)

    def _create_session(self, adapter: SiteAdapter, request: HttpRequest) -> CookieJar:
        """The caller holds `_lock`."""
        jar = None
        if time.monotonic() >= self._next_login_at:
            jar = self._log_in(adapter, _remove_conditional_headers(request.headers))
        if jar is None:
            detail = f"{self._credential.login_url} rejected the user name or password"
            raise FetchError("auth_required", detail)
        return jar

    def _log_in(self, adapter: SiteAdapter, headers: dict[str, str]) -> CookieJar | None:
        credential, jar = self._credential, CookieJar()
        page_request = HttpRequest(credential.login_url, headers, _MAX_LOGIN_PAGE_BYTES)
        page = _follow_redirects(adapter, page_request, jar)
        form = _find_password_form(page)
        if not form:
            detail = f"{credential.login_url} has no password form (HTTP {page.status})"
            raise FetchError("auth_required", detail)
        if get_origin(form.action) != get_origin(credential.login_url):
            detail = f"the login form posts to another origin: {form.action}"
            raise FetchError("auth_required", detail)
        self._action = form.action
        headers = {**headers, "Referer": page.url, "Origin": get_origin(page.url)}
        login_request = HttpRequest(
            form.action, headers, _MAX_LOGIN_PAGE_BYTES, form=_build_form_data(form, credential)
        )
        landing_page = _follow_redirects(adapter, login_request, jar)
        if landing_page.status in (401, 403) or self._has_login_form(landing_page):
            self._next_login_at = time.monotonic() + _LOGIN_BACKOFF_SECONDS
            return None
        return jar


def _remove_conditional_headers(headers: dict[str, str]) -> dict[str, str]:
    """If-None-Match and If-Modified-Since describe the page, not the login form."""
    return {name: value for name, value in headers.items() if not name.startswith("If-")}


def _follow_redirects(adapter: SiteAdapter, request: HttpRequest, jar: CookieJar) -> HttpResponse:
    """Follows redirects within the origin. A redirected request never resends the form."""
    response = execute_request(adapter, request, jar=jar)
    for _ in range(_MAX_REDIRECTS):
        location = response.location
        if not location or get_origin(location) != get_origin(request.url):
            break
        response = execute_request(adapter, request._replace(url=location, form=None), jar=jar)
    return response


def _find_password_form(response: HttpResponse) -> _Form | None:
    # Larger pages are left to the indexer, whose parsing has limits.
    if response.body.count(b"<") > 5000 or b"password" not in response.body.lower():
        return None
    _, source = decode_body(response.body, response.headers.get("content-type"))
    for element in turbohtml.parse(source, positions=False).iter_elements("form"):
        action = canonicalize_url(element.attr("action") or "", response.url)
        form = _Form(action or "", _read_controls(element))
        if action and _list_controls(form, "password"):
            return form
    return None


def _read_controls(form: turbohtml.Element) -> list[dict[str, str | None]]:
    # A form that starts between the rows of a table is empty, but owns the controls in them.
    container = form if len(form) else form.closest("table") or form
    controls = []
    for element in container.select("input") + container.select("button"):
        control = {name: element.attr(name) for name in _CONTROL_ATTRIBUTES}
        if element.tag == "button":
            control["type"] = control["type"] or "submit"
        controls.append(control)
    return controls


def _list_controls(form: _Form, *types: str) -> list[dict[str, str | None]]:
    named_controls = (control for control in form.controls if control["name"])
    return [control for control in named_controls if (control["type"] or "text").lower() in types]


def _build_form_data(form: _Form, credential: Credential) -> dict[str, str]:
    checked_controls = [
        control
        for control in _list_controls(form, "checkbox", "radio")
        if control["checked"] is not None
    ]
    preset_controls = (
        _list_controls(form, "hidden") + checked_controls + _list_controls(form, "submit")[:1]
    )
    fields = {control["name"]: control["value"] for control in preset_controls}
    username_field = next(
        (control["name"] for control in _list_controls(form, "text", "email")), None
    )
    fields[credential.username_field or username_field] = credential.username
    password_field = _list_controls(form, "password")[0]["name"]
    fields[credential.password_field or password_field] = read_credential_secret(credential)
    return {name: value or "" for name, value in fields.items() if name} | credential.fields
