import pytest

from crawlsight.common.policy.scope import DefaultScope, get_scope_prefix, has_same_domain


@pytest.mark.parametrize(
    ("path", "expected_prefix"),
    [("/docs", "/docs/"), ("/docs/a.html?x=/y", "/docs/"), ("/3.11", "/3.11/"), ("/?a", "/")],
)
def test_the_scope_prefix_of_a_start_url(path, expected_prefix):
    assert get_scope_prefix(f"http://h{path}") == f"http://h{expected_prefix}"


def test_the_default_scope_is_exactly_the_host_and_port():
    scope = DefaultScope(["http://example.com/docs"], {})
    included = ["http://example.com/docs", "http://example.com/docs?a", "http://example.com/docs/a"]
    excluded = [
        "http://example.com/docs2",
        "http://a.example.com/docs/",
        "http://example.com:81/docs/",
    ]
    assert [url for url in included + excluded if scope.find_prefix(url)] == included


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("example.co.uk", "docs.example.co.uk", True),
        ("example.co.uk", "other.co.uk", False),
        ("a.github.io", "b.github.io", False),
        ("wiki.corp.internal", "docs.corp.internal", True),
        ("127.0.0.1:1", "127.0.0.1:2", True),
        ("127.0.0.1", "127.1.0.1", False),
        ("wiki", "mail", False),
    ],
)
def test_registered_domains(first, second, expected):
    assert has_same_domain(f"http://{first}/", f"https://{second}/") == expected
