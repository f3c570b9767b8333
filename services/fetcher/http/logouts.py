"""Fetches URLs whose name suggests a logout, without putting the crawl's session at risk."""

import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http.cookiejar import CookieJar

from ...common.model.urls import get_origin
from .exchange import HttpResponse

_LOGOUT_WORD = re.compile(r"(?<![a-z])(?:log|sign)[-_]?o(?:ut|ff)(?![a-z])", re.IGNORECASE)
# The whole last segment of the path, or a whole name or value in the query.
_LOGOUT_ACTION = r"(?:(?:log|sign)[-_]?out|log[-_]?off)"
_LOGOUT_ENDPOINT = re.compile(
    rf"/{_LOGOUT_ACTION}(?:\.(?!html?\b|pdf\b)\w+)?/?(?:[?;]|$)|[?&=]{_LOGOUT_ACTION}(?:[=&]|$)",
    re.IGNORECASE,
)
_MAX_KNOWN_LOGOUTS = 1000


def is_logout_candidate(url: str) -> bool:
    return _LOGOUT_WORD.search(url, len(get_origin(url))) is not None


class LogoutTester:
    """Distinguishes `/hr/sign-off-policy` from `/do_logout` by testing with a spare session."""

    def __init__(self, is_logged_out: Callable[[HttpResponse], bool]) -> None:
        self._is_logged_out = is_logged_out
        # Thread-safe: a thread removes a session while it uses it.
        self._spare_sessions: deque[CookieJar] = deque()
        self._logout_prefixes: deque[str] = deque(maxlen=_MAX_KNOWN_LOGOUTS)

    def fetch_candidate(
        self,
        url: str,
        send_request: Callable[[CookieJar | None], HttpResponse],
        log_in: Callable[[], CookieJar],
    ) -> HttpResponse:
        """If `url` is a logout, returns the response to a request without a session."""
        logout_word = _LOGOUT_WORD.search(url, len(get_origin(url)))
        assert logout_word
        prefix = url[: logout_word.end()]
        if _LOGOUT_ENDPOINT.search(url) or prefix in self._logout_prefixes:
            return send_request(None)
        session = None
        with suppress(IndexError):
            session = self._spare_sessions.pop()
        # The spare session may have expired, so only a new one proves a logout.
        response = (
            self._fetch_and_verify_session(send_request, session) if session is not None else None
        )
        response = response or self._fetch_and_verify_session(send_request, log_in())
        if response:
            return response
        self._logout_prefixes.append(prefix)
        return send_request(None)

    def _fetch_and_verify_session(
        self, send_request: Callable[[CookieJar | None], HttpResponse], session: CookieJar
    ) -> HttpResponse | None:
        """Returns None unless `session` is still valid after the first request."""
        response = send_request(session)
        if self._is_logged_out(response) or self._is_logged_out(send_request(session)):
            return None
        self._spare_sessions.append(session)
        return response
