"""Sends a request with the CA file, proxy and credential that apply to its URL, and no others."""

import threading
from base64 import b64encode
from http.cookiejar import CookieJar
from typing import TYPE_CHECKING

from cachetools import FIFOCache
from requests.auth import AuthBase, HTTPDigestAuth

from ...common.model.urls import get_origin
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.settings.schema import CrawlerSettings, Credential
from .adapter import SiteAdapter
from .exchange import HttpRequest, HttpResponse, execute_request
from .secrets import build_proxy_url, read_credential_secret

if TYPE_CHECKING:
    from .form_login import FormLogin

_MAX_COOKIE_REALMS = 1000


class HttpClient:
    """A fetcher has one for each version of the rules, and its threads share it."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        self._lock = threading.Lock()
        self._adapters: dict[tuple[object, ...], SiteAdapter] = {}
        self._form_logins: dict[str, FormLogin] = {}
        self._digest_auths: dict[tuple[str, str], HTTPDigestAuth] = {}
        # Holds only the cookies that ended a redirect cycle. Storing others would let one page,
        # such as a language switch, change every page that is fetched after it.
        self._redirect_cookies: FIFOCache[tuple[str, str], CookieJar] = FIFOCache(
            _MAX_COOKIE_REALMS
        )

    def get_realm(self, url: str) -> tuple[str, str]:
        """A cookie's scope is one origin and one credential, because any cookie may be a login."""
        credential = self._find_credential(url)
        return get_origin(url), credential.url_prefix if credential else ""

    def store_cookies(self, url: str, jar: CookieJar) -> None:
        with self._lock:
            self._redirect_cookies[self.get_realm(url)] = jar

    def send_request(
        self, request: HttpRequest, settings: CrawlerSettings, jar: CookieJar | None = None
    ) -> HttpResponse:
        credential = self._find_credential(request.url)
        adapter = self._get_adapter(settings, credential)
        if jar is None and self._redirect_cookies:
            jar = self._copy_stored_cookies(request.url)
        if not credential or credential.type == "certificate":
            return execute_request(adapter, request, jar=jar)
        if credential.type == "form":
            return self._get_form_login(credential).send_request(adapter, request)
        secret = read_credential_secret(credential)
        if credential.type in ("digest", "ntlm"):
            return execute_request(
                adapter, request, self._get_challenge_auth(credential, secret), jar
            )
        headers = request.headers | _build_auth_header(credential, secret)
        return execute_request(adapter, request._replace(headers=headers), jar=jar)

    def _copy_stored_cookies(self, url: str) -> CookieJar | None:
        with self._lock:
            stored_jar = self._redirect_cookies.get(self.get_realm(url))
        if not stored_jar:
            return None
        jar = CookieJar()
        for cookie in list(stored_jar):
            jar.set_cookie(cookie)
        return jar

    def _find_credential(self, url: str) -> Credential | None:
        credentials = self._policy.settings.credentials
        if not credentials:
            return None
        credential = self._policy.find_credential(url)
        if not credential and url == f"{get_origin(url)}/robots.txt":
            # A server requests a client certificate in the handshake, before it knows the path.
            for candidate in credentials:
                is_same_origin = get_origin(candidate.url_prefix) == get_origin(url)
                if is_same_origin and candidate.type == "certificate":
                    return candidate
        return credential

    def _get_adapter(self, settings: CrawlerSettings, credential: Credential | None) -> SiteAdapter:
        """Certificates and NTLM authenticate a connection, so other URLs must not reuse it."""
        identity = ntlm_prefix = None
        if credential and credential.type == "certificate":
            identity = credential.certificate_file, credential.key_file
        elif credential and credential.type == "ntlm":
            ntlm_prefix = credential.url_prefix
        key = settings.ca_file, settings.proxy, identity, ntlm_prefix
        with self._lock:
            if key not in self._adapters:
                # HTTP/2 allows neither connection-level authentication nor TLS renegotiation.
                self._adapters[key] = SiteAdapter(
                    settings.ca_file,
                    build_proxy_url(settings),
                    identity,
                    use_http2=not (identity or ntlm_prefix),
                )
            return self._adapters[key]

    def _get_form_login(self, credential: Credential) -> FormLogin:
        # Imports an HTML parser, which most fetchers never need.
        from .form_login import FormLogin

        return self._form_logins.setdefault(
            credential.url_prefix, FormLogin(credential, self._policy)
        )

    def _get_challenge_auth(self, credential: Credential, password: str) -> AuthBase:
        if credential.type == "digest":
            # Cached, so that only a thread's first request needs a challenge.
            new_auth = HTTPDigestAuth(credential.username, password)
            return self._digest_auths.setdefault((credential.url_prefix, password), new_auth)
        from .ntlm import NtlmAuth  # Slow to import.

        return NtlmAuth(credential.username, password)


def _build_auth_header(credential: Credential, secret: str) -> dict[str, str]:
    if credential.type == "basic":
        encoded_pair = b64encode(f"{credential.username}:{secret}".encode()).decode()
        return {"Authorization": f"Basic {encoded_pair}"}
    # Sent as UTF-8 bytes, so that no encoding error can quote the secret.
    token = secret.strip().encode().decode("latin-1")
    if credential.type == "bearer":
        return {"Authorization": f"Bearer {token}"}
    return {credential.header: token}
