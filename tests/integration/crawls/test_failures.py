"""Servers that fail, stall or send Retry-After."""

import gzip
import time
from email.utils import formatdate

import pytest

from tests.support.cli import get_reasons
from tests.support.site import MockResponse, build_page, respond_in_sequence, send_raw_bytes


def stream_response(head, chunk, interval):
    """Returns a route that sends `head`, and then `chunk` every `interval` seconds."""

    def write_response(request):
        request.wfile.write(head)
        for _ in range(3000):
            request.wfile.write(chunk)
            time.sleep(interval)

    return write_response


OK_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
TRUNCATED_GZIP = gzip.compress(build_page(" ".join(map(str, range(3000)))).encode())[:2000]
TRUNCATED_ROUTES = {
    "/length": send_raw_bytes(
        OK_HEAD + b'ETag: "bad"\r\nContent-Length: 4000\r\n\r\n' + b"half " * 40
    ),
    "/chunks": send_raw_bytes(OK_HEAD + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"),
    "/gzip": MockResponse(TRUNCATED_GZIP, headers={"Content-Encoding": "gzip"}),
}


def test_a_truncated_response_is_retried_and_never_replaces_a_good_copy(cli, serve_site):
    site = serve_site(
        {path: build_page(f"whole {path}") for path in TRUNCATED_ROUTES}
    ).add_home_page()
    cli.crawl_site(site)
    site.routes |= TRUNCATED_ROUTES
    records = cli.crawl_site(site)
    assert {records[path]["reason"] for path in TRUNCATED_ROUTES} == {"truncated"}
    assert cli.search_urls("whole", site) == sorted(TRUNCATED_ROUTES)
    assert len(site.get_request_times("/gzip")) == 4
    assert not any("If-None-Match" in request.headers for request in site.request_log)


def test_malformed_but_readable_responses_are_indexed(cli, serve_site):
    two_members = gzip.compress(b"<p>first ") + gzip.compress(b"readable") + b"\0\0"
    routes = {
        "/bad-header": send_raw_bytes(
            b"HTTP/1.1 302 Found\r\nnot a header\r\nLocation: /closed\r\n\r\n"
        ),
        "/members": MockResponse(two_members, headers={"Content-Encoding": "gzip"}),
        "/garbage": send_raw_bytes(b"SSH-2.0-OpenSSH\r\n"),
    }
    site = serve_site(routes).add_home_page()
    site.routes["/closed"] = send_raw_bytes(OK_HEAD + b"\r\nreadable to the close")
    assert cli.crawl_site(site)["/garbage"]["reason"] == "http_error"
    assert cli.search_urls("readable", site) == ["/closed", "/members"]


def test_slow_and_unbounded_responses_hit_the_timeout_or_size_limit(cli, serve_site):
    routes = {
        "/drip": stream_response(OK_HEAD + b"\r\n", b"x", 0.2),
        "/drip-headers": stream_response(OK_HEAD, b"X", 0.2),
        "/silent": stream_response(b"", b"", 0.2),
        "/flood": stream_response(OK_HEAD + b"\r\n", b"x" * 100_000, 0),
        "/radio": stream_response(
            b"HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n", b"x", 0.01
        ),
        "/fine": build_page("fine"),
    }
    site = serve_site(routes).add_home_page()
    cli.write_config('timeout = 0.7\nmax_download_size = "1MB"')
    reasons = get_reasons(cli.crawl_site(site))
    assert [reasons[path] for path in site.routes] == [
        *["timeout"] * 3,
        *["too_large", "file_type", "indexed", "indexed"],
    ]


def test_transient_failures_are_retried_a_bounded_number_of_times(cli, serve_site):
    flaky = respond_in_sequence(
        MockResponse(status=500), send_raw_bytes(OK_HEAD), build_page("steady")
    )
    routes = {
        "/flaky": flaky,
        "/broken": MockResponse(status=500),
        "/teapot": MockResponse(status=418),
    }
    site = serve_site(routes)
    assert cli.crawl_site(site.add_home_page())["/flaky"]["indexed"]
    assert [len(site.get_request_times(path)) for path in ("/broken", "/teapot")] == [3, 1]
    history = cli.get_json_row("why", site / "flaky")["history"]
    assert [attempt["reason"] for attempt in history] == ["http_error", "connection", None]


@pytest.mark.parametrize(
    ("status", "retry_after", "min_pause"),
    [(429, "2", 2), (503, "date", 1), (429, "0.5", 0.5), (429, "nan", 0.25)],
)
def test_retry_after_pauses_the_whole_host(cli, serve_site, status, retry_after, min_pause):
    def send_retry_after(request):
        value = formatdate(time.time() + 2, usegmt=True) if retry_after == "date" else retry_after
        return MockResponse(status=status, headers={"Retry-After": value})

    site = serve_site({"/busy": respond_in_sequence(send_retry_after, build_page("free"))})
    site.routes |= {f"/{n}": MockResponse(build_page(f"word{n}"), delay=0.05) for n in range(12)}
    assert set(get_reasons(cli.crawl_site(site.add_home_page())).values()) == {"indexed"}
    throttled_at = site.get_request_times("/busy")[0]
    # Requests that were already in flight are not counted.
    offsets = [request.started_at - throttled_at for request in site.request_log]
    assert not [offset for offset in offsets if 0.1 < offset < min_pause]


def test_an_unresponsive_host_fails_its_queue_and_blocks_no_other(cli, serve_site):
    def serve_last_page(request):
        failing_site.routes.clear()
        failing_site.fallback = stream_response(b"", b"", 0.2)
        return build_page("last words", *(f"/{n}" for n in range(500)))

    failing_site = serve_site({"/": serve_last_page})
    healthy_site = serve_site({f"/{n}": build_page(f"word{n}") for n in range(50)}).add_home_page()
    cli.write_config("timeout = 1")
    status = cli.get_json_row("crawl", failing_site / "", healthy_site / "")
    assert status["reasons"] == {"indexed": 52, "timeout": 500}
    assert len(failing_site.requested_paths) < 30
    assert healthy_site.request_log[-1].started_at < failing_site.request_log[-1].started_at


def test_consecutive_page_errors_do_not_fail_the_host(cli, serve_site):
    error_routes = {f"/a{n}": MockResponse(status=502) for n in range(30)}
    site = serve_site(
        error_routes | {f"/b{n}": build_page(f"word{n}") for n in range(30)}
    ).add_home_page()
    assert cli.get_json_row("crawl", site / "")["reasons"] == {"indexed": 31, "http_error": 30}


def test_children_of_an_unchanged_or_failing_parent_are_kept_and_revisited(cli, serve_site):
    home_page = MockResponse(build_page("front", "/kid"), headers={"ETag": '"v1"'})
    routes = {
        "/": home_page,
        "/kid": build_page("kid", "/grandkid"),
        "/grandkid": build_page("before"),
    }
    site = serve_site(routes)
    cli.crawl_site(site)
    site.routes["/grandkid"] = build_page("after")
    assert cli.crawl_site(site)["/"]["http_status"] == 304
    assert cli.search_urls("after", site) == ["/grandkid"]
    site.routes["/"] = MockResponse(status=503)
    assert all(record["indexed"] for record in cli.crawl_site(site).values())
