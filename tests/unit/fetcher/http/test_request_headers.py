"""The default request headers, and the setting that adds to them."""

from pathlib import Path

import pytest

from crawlsight.config import loader
from tests.support.fetching import Session
from tests.support.site import build_redirect


def test_request_headers_do_not_follow_robots_txt_to_another_host(serve_site):
    other = serve_site()
    site = serve_site(
        {"/robots.txt": build_redirect("/moved"), "/moved": build_redirect(other / "robots.txt")}
    )
    Session(request_headers={"X-Team": "search"}).fetch_response(
        site / "robots.txt", purpose="robots"
    )
    assert [request.headers.get("X-Team") for request in site.request_log + other.request_log] == [
        "search"
    ] * 2 + [None]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (r'X-A = "s3cret\r\nX-B: 1"', "one line of ASCII"),
        (r'X-A = "s3cret\u0000"', "one line of ASCII"),
        ('X-A = "s3cret é"', "one line of ASCII"),
        (r'"X-A: 1\nX-B" = "s3cret"', "not a header name"),
        ('":path" = "/"', "not a header name"),
        ('"" = "1"', "not a header name"),
        ('HOST = "a"', "set by the crawler"),
        ('Transfer-Encoding = "chunked"', "set by the crawler"),
        ('Authorization = "Bearer s3cret"', "credentials"),
        ('cookie = "id=s3cret"', "credentials"),
        ('User-Agent = "a"', "user_agent"),
        ('X-A = "1", x-a = "2"', "twice"),
        (f'X-A = "{"x" * 9000}"', "over 8192"),
        ("X-A = 1", "Expected str"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_request_headers_are_refused(table, expected):
    with pytest.raises(ValueError, match=rf"crawlers\.a\.request_headers.*{expected}") as raised:
        loader.parse_configuration(f"[crawlers.a]\nrequest_headers = {{ {table} }}", Path())
    assert "s3cret" not in str(raised.value)
