"""Patterns that compile, but are probably mistakes."""

import pytest

from crawlsight.common.policy.pattern_validation import compile_user_patterns


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("/docs/*", "not a wildcard"),
        ("-a.test/*/old/", "not a wildcard"),
        ("/files/*.pdf$", "not a wildcard"),
        ("https://a.test/#/cart", "match more URLs"),
        ("a.test/app#!/cart", "match more URLs"),
    ],
)
def test_a_probable_mistake_is_rejected_with_its_cause(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        compile_user_patterns(["/fine/", pattern])


@pytest.mark.parametrize(
    "pattern",
    ["contains:/*/", "regexp:/.*/x", "^http://a.test:81/*/x$", "a.test:*/", "a.test/#top"],
)
def test_an_intentional_asterisk_or_fragment_is_accepted(pattern):
    assert compile_user_patterns(["# see /*", pattern]).match_url("http://a.test:81/*/x")
