"""A mock web site on loopback, which logs its requests."""

import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise


@dataclass(slots=True)
class MockResponse:
    body: bytes | str = b""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    headers: dict | list = field(default_factory=dict)
    # Seconds to sleep before responding.
    delay: float = 0.0


@dataclass
class LoggedRequest:
    path: str
    headers: dict
    started_at: float
    ended_at: float = 0.0


def build_page(text, *links, head="", title=None):
    anchors = " ".join(f'<a href="{link}">link</a>' for link in links)
    title = f"<title>{title}</title>" if title else ""
    return f"<!DOCTYPE html><html><head>{title}{head}</head><body><p>{text}</p>{anchors}</body>"


def build_redirect(location, status=302, **headers):
    """An underscore in the name of one of `headers` becomes a hyphen."""
    extra_headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return MockResponse(status=status, headers={"Location": location, **extra_headers})


def build_text_response(body, **options):
    return MockResponse(body, content_type="text/plain", **options)


def send_raw_bytes(data):
    """Returns a route that writes `data` unmodified, and closes the connection."""
    return lambda request: request.wfile.write(data) and None


def respond_in_sequence(*responses):
    """Returns a route that serves each of `responses` once, and then repeats the last."""
    remaining = list(responses)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class Site:
    """`routes` maps a raw path to HTML, a MockResponse, or a function of the request.

    A function that returns None has written its own bytes, and the connection then closes.
    """

    def __init__(self, routes=None, fallback=None, tls=None, address="127.0.0.1", port=0):
        self.routes = routes or {}
        self.fallback = fallback or MockResponse("missing", 404)
        self.request_log = []
        self._server = _Server((address, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.host = f"{address}:{self._server.server_port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __truediv__(self, path):
        return f"{self.origin}/{path.removeprefix('/')}"

    def add_home_page(self, *links):
        """Adds the route /, which links to `links`, or by default to every existing route."""
        links = links or [path for path in self.routes if path not in ("/", "/robots.txt")]
        self.routes["/"] = build_page("front", *links)
        return self

    @property
    def requested_paths(self):
        """Excludes the host probes: robots.txt, the sitemap and the soft-404 probe."""
        paths = [request.path for request in self.request_log]
        probe_paths = ("/robots.txt", "/sitemap.xml")
        return [
            path for path in paths if path not in probe_paths and "crawlsight-probe" not in path
        ]

    def get_request_times(self, path):
        return [request.started_at for request in self.request_log if request.path == path]

    @property
    def request_intervals(self):
        start_times = sorted(request.started_at for request in self.request_log)
        return [later - earlier for earlier, later in pairwise(start_times)]

    @property
    def max_concurrent_requests(self):
        return max(
            sum(
                other.started_at <= request.started_at < other.ended_at
                for other in self.request_log
            )
            for request in self.request_log
        )

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Ignores the error: the crawler closes some connections deliberately."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        self.path = self.requestline.split()[1]  # The base class collapses leading slashes.
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = LoggedRequest(self.path, dict(self.headers), time.monotonic())
        site.request_log.append(request)
        response = site.routes.get(self.path, site.fallback)
        while callable(response):
            response = response(self)
        if response is None:
            self.close_connection = True
            return
        response = response if isinstance(response, MockResponse) else MockResponse(response)
        time.sleep(response.delay)
        request.ended_at = time.monotonic()
        self._send_mock_response(response)

    do_POST = do_GET

    def _send_mock_response(self, response):
        headers = (
            response.headers.items() if isinstance(response.headers, dict) else response.headers
        )
        body = response.body.encode() if isinstance(response.body, str) else response.body
        etag = dict(headers).get("ETag")
        is_not_modified = etag and self.headers.get("If-None-Match") == etag
        self.send_response(304 if is_not_modified else response.status)
        for name, value in headers:
            self.send_header(name, value)
        if response.content_type:
            self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if not is_not_modified:
            self.wfile.write(body)

    def log_message(self, *_):
        pass
