"""Fetches http and https URLs, and maps each HTTP status to a reason."""

from collections.abc import Mapping, Set
from http.cookiejar import CookieJar

from ...common.model.events import FetchResponse, FetchTask
from ...common.model.urls import WEB_SCHEMES, get_hostname, get_origin
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.feeds.connector_headers import CONNECTOR_HEADERS
from ...common.policy.robots import MAX_ROBOTS_BYTES
from ...common.policy.session_ids import remove_session_parameter
from ...common.settings.schema import CrawlerSettings
from ...common.store.serialization import compress_blob
from ..errors import FetchError
from ..transport.context import FetchContext
from ..transport.decoding import ACCEPT_ENCODING
from .client import HttpClient
from .exchange import REDIRECT_STATUSES, HttpRequest, HttpResponse
from .retry_after import MAX_RETRY_AFTER_SECONDS, parse_retry_after

_MAX_ROBOTS_REDIRECTS = 5
_DEFAULT_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": ACCEPT_ENCODING,
    # The first item is a real language, because some servers fail on a bare "*".
    "Accept-Language": "en, *;q=0.5",
}


class HttpHandler:
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._client = HttpClient(policy)

    def fetch_url(self, task: FetchTask, context: FetchContext, response: FetchResponse) -> None:
        settings = self._policy.get_crawler(task.crawler).settings
        try:
            with context.run_fetch(settings.timeout, self._policy.settings.address_load):
                if task.purpose == "robots":
                    http_response = self._fetch_robots(task.url, settings)
                else:
                    http_response = self._fetch_page(task, settings)
                _record_outcome(http_response, task, response)
        except FetchError as error:
            error.headers = _select_headers(error.headers, CONNECTOR_HEADERS)
            raise

    def _fetch_page(self, task: FetchTask, settings: CrawlerSettings) -> HttpResponse:
        headers = _build_headers(settings, is_own_host=True)
        allow_any_type = self._policy.matches_download_anyway(task.url, task.crawler)
        request = HttpRequest(
            task.url, headers, settings.max_download_size, allow_any_type=allow_any_type
        )
        if task.redirect_cycle and self._is_cycle_in_one_realm(task):
            if task.url in task.redirect_cycle:
                return self._follow_redirect_cycle(task, request, settings)
            return self._fetch_after_cookie_redirect(task, request, settings)
        if task.etag:
            headers["If-None-Match"] = task.etag
        if task.last_modified:
            headers["If-Modified-Since"] = task.last_modified
        return self._client.send_request(request, settings)

    def _fetch_robots(self, robots_url: str, settings: CrawlerSettings) -> HttpResponse:
        """The site controls the redirects, so request_headers are sent only to its own origins."""
        own_origins = get_origin(robots_url), f"https://{get_hostname(robots_url)}"
        url = robots_url
        for _ in range(1 + _MAX_ROBOTS_REDIRECTS):
            headers = _build_headers(settings, is_own_host=get_origin(url) in own_origins)
            request = HttpRequest(url, headers, MAX_ROBOTS_BYTES, allow_truncation=True)
            response = self._client.send_request(request, settings)
            url = response.location or ""
            if not url.startswith(WEB_SCHEMES):
                break
        return response

    def _is_cycle_in_one_realm(self, task: FetchTask) -> bool:
        task_realm = self._client.get_realm(task.url)
        return all(self._client.get_realm(url) == task_realm for url in task.redirect_cycle)

    def _fetch_after_cookie_redirect(
        self, task: FetchTask, request: HttpRequest, settings: CrawlerSettings
    ) -> HttpResponse:
        """Sends `request` with the cookies of `redirect_cycle[0]`, which the frontier admitted."""
        jar = CookieJar()
        self._client.send_request(request._replace(url=task.redirect_cycle[0]), settings, jar)
        response = self._client.send_request(request, settings, jar)
        if response.status < 300:
            self._client.store_cookies(task.url, jar)
        return response

    def _follow_redirect_cycle(
        self, task: FetchTask, request: HttpRequest, settings: CrawlerSettings
    ) -> HttpResponse:
        """Follows the cycle twice with cookies. The frontier has admitted each of its URLs."""
        cycle, jar = task.redirect_cycle, CookieJar()
        task_response = response = self._client.send_request(request, settings, jar)
        for _ in range(2 * len(cycle)):
            location = response.location
            if not location:
                if response.status < 300:
                    self._client.store_cookies(task.url, jar)
                return task_response
            cycle_url = self._policy.rewrite_url(location)
            if cycle_url not in cycle:
                cycle_url = remove_session_parameter(cycle_url)
            if cycle_url not in cycle:
                return task_response
            # A URL on an alias host counts as part of the cycle, but the lease is not for its host.
            url = location if get_origin(location) == get_origin(cycle_url) else cycle_url
            response = self._client.send_request(request._replace(url=url), settings, jar)
            if cycle_url == task.url:
                # From this header the indexer reads any session ID that the redirect added.
                headers = response.headers | {"content-location": url}
                task_response = response._replace(headers=headers)
        if not response.location:
            return task_response
        task_index = cycle.index(task.url)
        detail = " -> ".join([*cycle[task_index:], *cycle[: task_index + 1]])
        raise FetchError("redirect_loop", detail[:2000], task_response.status)


def _build_headers(settings: CrawlerSettings, *, is_own_host: bool) -> dict[str, str]:
    """When the request is prepared, a later name replaces an earlier one, ignoring case."""
    request_headers = settings.request_headers if is_own_host else {}
    return {"User-Agent": settings.user_agent, **_DEFAULT_HEADERS, **request_headers}


def _select_headers(headers: Mapping[str, str], names: Set[str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name in names}


def _record_outcome(http_response: HttpResponse, task: FetchTask, response: FetchResponse) -> None:
    attempt = response.attempt
    status, headers = http_response.status, http_response.headers
    attempt.http_status = status
    if 200 <= status < 300:
        response.headers, response.body = headers, compress_blob(http_response.body)
        return
    if status == 304 and (task.etag or task.last_modified):
        response.headers = _select_headers(headers, {"x-robots-tag", *CONNECTOR_HEADERS})
        return
    attempt.reason, attempt.detail = "http_error", f"HTTP {status} {http_response.phrase}".strip()
    location = http_response.location
    if location:
        attempt.reason, attempt.redirect_to = "redirect", location
        attempt.sets_cookie = http_response.sets_cookie
        response.headers = _select_headers(headers, CONNECTOR_HEADERS)
    elif status in REDIRECT_STATUSES:
        attempt.detail += " without a valid Location"
    elif status in (404, 410):
        attempt.reason = "not_found"
    elif status in (401, 403, 407):
        attempt.reason = "auth_required"
    elif attempt.is_throttled:
        retry_after = parse_retry_after(headers)
        response.retry_after = min(retry_after, MAX_RETRY_AFTER_SECONDS)
        if retry_after > MAX_RETRY_AFTER_SECONDS:
            attempt.detail += f"; Retry-After: {headers['retry-after'][:50]} is capped at one day"
