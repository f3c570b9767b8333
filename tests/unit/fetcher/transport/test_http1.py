"""HTTP/1.1 framing: every response belongs to its own URL, and unusual ones are still parsed."""

import os
import socket
import struct
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.store.serialization import decompress_blob
from crawlsight.fetcher.transport.reader import Reader
from tests.support.fetching import Session, send_after_interim
from tests.support.site import MockResponse, send_raw_bytes

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    "interim",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\nX-Robots-Tag: none\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 199 \r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nContent-Length: 7\r\n\r\n",
        b"\r\n",
    ],
)
def test_interim_responses_are_skipped_on_a_reused_connection(serve_site, interim):
    client_ports = set()

    def handle_request(request):
        client_ports.add(request.client_address[1])
        return send_after_interim(interim, f"text of {request.path}")

    site, session = serve_site(fallback=handle_request), Session()
    for path in ("/a", "/b", "/c"):
        assert session.fetch_body(site / path) == f"text of {path}".encode()
    assert "x-robots-tag" not in session.fetch_response(site / "d").headers
    assert len(client_ports) == 1


EXTRA_RESPONSE = OK + b"Content-Length: 6\r\n\r\nsecret"


@pytest.mark.parametrize(
    "response",
    [
        OK + b"Content-Length: 2\r\n\r\nok" + EXTRA_RESPONSE,
        CHUNKED + b"2\r\nok\r\n0\r\n\r\n" + EXTRA_RESPONSE,
        b"HTTP/1.1 304 Not Modified\r\n\r\n" + EXTRA_RESPONSE,
        b"HTTP/1.1 204 No Content\r\nContent-Length: 70\r\n\r\n",
        b"HTTP/1.1 101 Switching Protocols\r\n\r\n",
        OK + b"Connection: close\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.1 404 Not Found\r\nContent-Length: 900000\r\n\r\n" + b"x" * 200_000,
    ],
    ids=lambda response: repr(response[9:70]),
)
def test_a_connection_with_unread_bytes_is_not_reused(serve_site, response):
    def handle_request(request):
        request.wfile.write(response)
        if request.rfile.readline():
            request.wfile.write(EXTRA_RESPONSE)

    site, session = serve_site({"/first": handle_request, "/second": "second"}), Session()
    session.fetch_response(site / "first")
    assert session.fetch_body(site / "second") == b"second"


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_request_is_repeated_if_the_server_closes_a_reused_connection(serve_site, is_reset):
    def handle_request(request):
        request.wfile.write(OK + b"Content-Length: 2\r\n\r\nok")
        request.rfile.readline()
        if is_reset:
            request.connection.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
            os.close(request.connection.detach())

    site, session = serve_site(fallback=handle_request), Session()
    assert [session.fetch_body(site / path) for path in "abc"] == [b"ok"] * 3
    assert site.requested_paths == ["/a", "/b", "/c"]


def test_late_bytes_of_a_response_do_not_fail_the_next_url(serve_site):
    def handle_request(request):
        request.wfile.write(OK + b"Content-Length: 2\r\n\r\nok")
        request.rfile.readline()
        request.wfile.write(b"</html>\n" + EXTRA_RESPONSE)

    site, session = serve_site({"/first": handle_request, "/second": "second"}), Session()
    assert [session.fetch_body(site / path) for path in site.routes] == [b"ok", b"second"]


@pytest.mark.parametrize(
    "head",
    [
        b"".join(b"X-Header-%d: value\r\n" % n for n in range(110)),
        b"".join(b"Set-Cookie: c%d=1\r\n" % n for n in range(5000)),
        b"Content-Security-Policy: " + b"x" * 100_000 + b"\r\n",
        b"not a header\r\n",
        b": no name\r\nX-Nul: a\0b\r\nX-Return: a\rb\r\nBad Name : \xff\r\n",
        b"X-Folded: a\r\n\tb\r\n",
        b"Content-Length: many\r\n",
        b"Content-Length: 4\r\nContent-Length: 4, 4\r\n",
        b"Transfer-Encoding: utf-8\r\nContent-Encoding: none\r\n",
        b"Location: /a\nLocation: /b\n",
    ],
    ids=lambda head: repr(head[:25]),
)
def test_unusual_headers_do_not_hide_later_ones(serve_site, head):
    site = serve_site({"/": send_raw_bytes(b"HTTP/1.1 200\r\n" + head + b"ETag: last\r\n\r\nbody")})
    response = Session().fetch_response(site / "")
    assert response.headers["etag"] == "last"
    assert decompress_blob(response.body) == b"body" and len(site.request_log) == 1


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (OK + b"X: y\r\n" * 50_000 + b"\r\n", "http_error"),
        (b"HTTP/1.1 102 Processing\r\n\r\n" * 20_000, "http_error"),
        (b"HTTP/1.1 20 OK\r\n\r\n", "http_error"),
        (b"<html>no status line", "http_error"),
        (b"", "connection"),
        (OK + b"Content-Le", "connection"),
        (b"HTTP/1.1 103 Early Hints\r\n\r\n", "connection"),
        (b"HTTP/1.1 404 Not Found\r\n", "not_found"),
        (b"HTTP/1.1 404 Not Found\r\nContent-Length: 99\r\n\r\ncut", "not_found"),
        (OK + b"Content-Length: 2\r\nContent-Length: 4\r\n\r\nbody", "truncated"),
        (b"HTTP/1.1 206 Partial Content\r\n\r\npart", "truncated"),
        (CHUNKED + b"2\r\nlonger\r\n0\r\n\r\n", "truncated"),
        (CHUNKED + b"-2\r\nok\r\n0\r\n\r\n", "truncated"),
        (CHUNKED + b"2;name=value\r\nok\r\n0\r\nX-Trailer: 1\r\n\r\n", ""),
        (CHUNKED + b"2\r\nok\r\n0\r\n", ""),
        (OK + b"Content-Length: 99999999999\r\n\r\n", "too_large"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_each_malformed_response_gets_its_reason(serve_site, response, expected):
    site = serve_site({"/": send_raw_bytes(response)})
    assert Session().fetch_reason(site / "") == expected


def test_the_url_is_sent_as_it_is(serve_site):
    site, target = serve_site(), "//a/%2E%2E/b;c=%2F?q=%7B%25&q=?"
    Session().fetch_response(site.origin + target)
    assert site.requested_paths == [target] and site.request_log[0].headers["Host"] == site.host


def test_a_stored_validator_cannot_inject_a_header(serve_site):
    site = serve_site()
    Session().fetch_response(site / "", etag='"a"\r\nX-Injected: 1')
    assert "X-Injected" not in site.request_log[0].headers


def test_robots_txt_redirects_only_to_http_and_https(serve_site, tmp_path):
    (tmp_path / "rules").write_text("Disallow: /")
    site = serve_site(
        fallback=MockResponse(status=302, headers={"Location": (tmp_path / "rules").as_uri()})
    )
    response = Session().fetch_response(site / "robots.txt", purpose="robots")
    assert (response.attempt.reason, response.body) == ("redirect", b"")


@given(st.lists(st.text("a\n", min_size=1, max_size=5).map(str.encode)), st.integers(1, 8))
def test_lines_do_not_depend_on_how_the_input_is_split(chunks, max_size):
    remaining_chunks = iter(chunks)
    reader, reference = Reader(lambda: next(remaining_chunks, b"")), BytesIO(b"".join(chunks))
    while expected := reference.readline(max_size):
        assert reader.read_line(max_size) == expected
    assert reader.read_line(max_size) == b""
