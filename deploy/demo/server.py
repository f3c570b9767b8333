"""A minimal HTTP server on loopback, and builders for its responses."""

import io
import threading
import time
import zipfile
from collections.abc import Callable
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Response(NamedTuple):
    body: str | bytes = ""
    status: int = 200
    headers: dict[str, str] = {}
    # Seconds to sleep before responding.
    delay: float = 0.0


def build_page(title: str, text: str, *links: str, head: str = "") -> Response:
    anchors = "".join(f'<li><a href="{escape(link)}"></a>' for link in ("/", *links))
    prologue = f"<!DOCTYPE html><html lang=en><head><title>{title}</title>{head}</head>"
    body = f"<body><h1>{title}</h1><p>{text}</p><ul>{anchors}</ul></body>"
    return Response(f"{prologue}{body}</html>")


def build_redirect(location: str) -> Response:
    return Response(status=301, headers={"Location": location})


def build_file(body: str | bytes, media_type: str) -> Response:
    return Response(body, headers={"Content-Type": media_type})


def build_zip(members: dict[str, str]) -> Response:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return build_file(buffer.getvalue(), "application/zip")


def start_server(get_response: Callable[[str], Response]) -> str:
    """Serves `get_response(path)` until this process exits. Returns "host:port"."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            response = get_response(self.path)
            body = response.body.encode() if isinstance(response.body, str) else response.body
            time.sleep(response.delay)
            self.send_response(response.status)
            default_headers = {
                "Content-Type": "text/html; charset=utf-8",
                "Content-Length": str(len(body)),
            }
            for name, value in (default_headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            """Ignores the error: the crawler disconnects from slow and oversized responses."""

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"
