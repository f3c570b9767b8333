import pytest
from hypothesis import given
from urllib3.util.url import _encode_target

from crawlsight.common.model.urls import (
    canonicalize_url,
    get_request_target,
    get_site,
    parse_user_url,
)
from tests.support.url_strategies import CANONICAL_URLS


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("HTTP://Site.test:80/faq#one", "http://site.test/faq"),
        ("https://site.test:443", "https://site.test/"),
        ("http://site.test:8080/a/./b/../c?", "http://site.test:8080/a/c"),
        ("http://user:pass@site.test/a@b", "http://site.test/a@b"),
        ("http://bücher.test/ü?ü", "http://xn--bcher-kva.test/%C3%BC?%C3%BC"),
        ("http://h/%7e%41%2f/100%/a%20b", "http://h/~A%2F/100%25/a%20b"),
        ("http://h/a?b[]=c|d&e=??", "http://h/a?b%5B%5D=c%7Cd&e=??"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://[::1]:81/", "http://[::1]:81/"),
        ("http://[bad/", None),
    ],
)
def test_canonical_form(href, expected):
    assert canonicalize_url(href) == expected


@given(CANONICAL_URLS)
def test_canonicalization_is_idempotent_and_needs_no_further_escaping(url):
    assert canonicalize_url(url) == url
    assert _encode_target(get_request_target(url)) == get_request_target(url)


@pytest.mark.parametrize(
    ("user_input", "expected"),
    [
        (" example.com ", "http://example.com/"),
        ("localhost:8080/a b", "http://localhost:8080/a%20b"),
        ("example.com:443/x", "https://example.com/x"),
    ],
)
def test_user_input_gets_a_default_scheme(user_input, expected):
    assert parse_user_url(user_input) == expected


def test_a_site_spans_schemes_and_www():
    assert get_site("https://www.example.com/a") == get_site("http://example.com/") == "example.com"
