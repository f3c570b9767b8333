"""Configures opensearch-py's client, and translates its errors."""

import logging
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import certifi
import opensearchpy
from urllib3 import Timeout

from ...common.settings.connections import OpenSearchSettings
from ...common.system.server_access import create_tls_context, diagnose_connection, read_password
from ..interface import SinkUnavailableError

_CONNECT_TIMEOUT_SECONDS = 5
_READ_TIMEOUT_SECONDS = 60
_PROBE_REQUEST = b"HEAD / HTTP/1.0\r\n\r\n"
# What OpenSearch appends after these markers may be the text of a secured page.
_VALUE_PREVIEW_MARKERS = (" Preview of field's value", " The prefix of the first immense term")

# opensearch-py logs each failed attempt with a traceback, and request bodies at DEBUG level.
logging.getLogger("opensearch").setLevel(logging.CRITICAL)


def describe_error(error: Any) -> str:
    """Formats the `error` field of a response, without any preview of a document's value."""
    if not isinstance(error, dict):
        return str(error or "no reason given")[:200]
    reason = str(error.get("reason"))
    for marker in _VALUE_PREVIEW_MARKERS:
        reason = reason.partition(marker)[0]
    return f"{error.get('type')}: {reason[:300]}"


class OpenSearchClient:
    """Follows no redirect, and ignores .netrc and the environment's proxies and CA bundles."""

    def __init__(self, settings: OpenSearchSettings) -> None:
        self._settings = settings
        self.description = f"OpenSearch at {settings.url}"
        self._tls_context = create_tls_context(settings, "opensearch") if settings.tls else None
        url = urlsplit(settings.url)
        # For a URL without a port, opensearch-py would use 9200.
        self._address = url.hostname or "", url.port or (443 if settings.tls else 80)
        self._auth_headers = self._load_auth_headers()
        self._api = opensearchpy.OpenSearch(
            [{"host": self._address[0], "port": self._address[1], "url_prefix": url.path}],
            use_ssl=settings.tls,
            ca_certs=settings.ca_file or certifi.where(),
            client_cert=settings.certificate_file or None,
            client_key=settings.key_file or None,
            http_auth=lambda *_: self._auth_headers,
            timeout=Timeout(connect=_CONNECT_TIMEOUT_SECONDS, read=_READ_TIMEOUT_SECONDS),
            # The runner retries, with backoff and with the store's current records.
            max_retries=0,
        )

    def _load_auth_headers(self) -> dict[str, str]:
        """Encodes the credentials as UTF-8, where opensearch-py would use Latin-1."""
        if not self._settings.username:
            return {}
        credentials = f"{self._settings.username}:{read_password(self._settings, 'opensearch')}"
        return {"Authorization": f"Basic {b64encode(credentials.encode()).decode()}"}

    @contextmanager
    def borrow_api(self) -> Iterator[opensearchpy.OpenSearch]:
        """Raises SinkUnavailableError in place of opensearch-py's exceptions."""
        try:
            yield self._api
        # opensearch-py raises AttributeError for an error body that is a JSON array or scalar.
        except (opensearchpy.OpenSearchException, AttributeError) as error:
            # The original exception may contain a whole response body.
            raise SinkUnavailableError(
                f"{self.description} {self._diagnose_error(error)}"
            ) from None

    def require_json_object(self, response: Any) -> dict[str, Any]:
        """opensearch-py returns an empty or plain-text body as a string."""
        if not isinstance(response, dict):
            raise SinkUnavailableError(
                f"{self.description} returned a response that is not a JSON object"
            )
        return response

    def _diagnose_error(self, error: Exception) -> str:
        if isinstance(error, opensearchpy.ConnectionTimeout):
            return f"cannot be reached: it did not respond in {_READ_TIMEOUT_SECONDS} s"
        if isinstance(error, opensearchpy.ConnectionError):
            cause = diagnose_connection([self._address], _PROBE_REQUEST, self._tls_context)
            return f"cannot be reached: {cause or error.error}"
        if not isinstance(error, opensearchpy.TransportError):
            return "returned a response that is not a JSON object"
        if error.status_code == 401 and self._settings.username:
            self._auth_headers = self._load_auth_headers()  # password_file may have changed.
            username = self._settings.username
            return f"refused the login of {username}: check the username and password"
        if error.status_code == 401:
            return "requires a login: set username, and password_env or password_file"
        body: object = error.info
        reason = describe_error(body.get("error")) if isinstance(body, dict) else "not in JSON"
        return f"answered {error.status_code} ({reason})"

    def close(self) -> None:
        self._api.close()
