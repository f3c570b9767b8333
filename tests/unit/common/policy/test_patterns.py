import re
from contextlib import suppress
from unittest.mock import Mock

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.common.model.urls import canonicalize_url
from crawlsight.common.policy.pattern_syntax import PatternError, get_required_substring
from crawlsight.common.policy.patterns import PatternList

# For each pattern: the URLs that match, and the URLs that do not.
CASES = {
    "example.com/": (
        ["https://a.example.com/x", "http://example.com:8080/"],
        ["http://example.com.au/", "http://other.org/r/example.com/", "http://notexample.com/"],
    ),
    "Example.COM": (["http://example.com/x"], ["mailto:a@example.com"]),
    ".example.com/": (["http://a.example.com/"], ["http://example.com/"]),
    "example.com/doc": (["http://example.com/documents"], ["http://example.com/do"]),
    "example.com/doc/": ([], ["http://example.com/a/doc/", "http://example.com/Doc/"]),
    "example.com/a?b=": (["http://example.com/a?b=1"], ["http://example.com/a"]),
    "https://example.com/": (["https://a.example.com/"], ["http://example.com/"]),
    "example.com:80/": (["http://example.com/"], ["https://example.com/"]),
    "example.com:*/": (["http://example.com:81/"], ["http://example.com/"]),
    "[::1]:81/": (["http://[::1]:81/a"], ["http://[::1]/"]),
    "bücher.test/ü x": (["http://xn--bcher-kva.test/%C3%BC%20x"], []),
    "/": (["http://h/", "https://other/x"], []),
    "/doc/": (["http://h/a/doc/x"], ["http://doc/", "http://h/?a=/doc/"]),
    "</>doc": (["http://h/docs"], ["http://h/a/doc"]),
    "^http://h/a": (["http://h/ab"], ["http://g/?http://h/a"]),
    "^http://h/a$": (["http://h/a"], ["http://h/ab"]),
    ".pdf$": (["http://h/a.pdf"], ["http://h/a.pdf?x=1", "http://h/a.PDF", "http://h/apdf"]),
    "contains:?nav=": (["http://h/a?nav=1"], ["http://h/anav=1"]),
    r"regexp:/([^/]*)/\\1/\\1/": (["http://h/a/a/a/x"], ["http://h/a/a/b/x"]),
    r"regexp:\.pdf$": (["http://h/a.pdf"], ["http://h/apdf"]),
    r"regexpCase:\\.PDF$": (["http://h/a.PDF"], ["http://h/a.pdf"]),
    r"regexpIgnoreCase:.*\\/article\\/[0-9]+\\?nav=.*": (["http://h/Article/12?nav=bydate"], []),
    "# example.com/": ([], ["http://example.com/"]),
}


@pytest.mark.parametrize("pattern", CASES)
def test_each_pattern_syntax_matches_the_expected_urls(pattern):
    matching, others = CASES[pattern]
    patterns = PatternList([pattern, "  "])
    assert [url for url in matching + others if patterns.match_url(url)] == matching


def test_a_match_has_the_pattern_and_its_span():
    assert PatternList(["/m"]).match_url("http://m/a/media") == ("/m", (10, 12))


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("regexpIgnoreCare:a", "regexpIgnoreCase:"),
        ("Contains:a", "'contains:'"),
        ("regexp:(", "not a valid regular expression"),
        ("contains:", "nothing after"),
        ("*.pdf", "not a wildcard"),
        (".pdf", "'.pdf$'"),
        ("?nav=", "contains:?nav="),
        ("-", "not a pattern"),
    ],
)
def test_an_invalid_pattern_gets_a_suggestion(pattern, hint):
    with pytest.raises(PatternError, match=re.escape(hint)):
        PatternList([pattern])


LINES = st.lists(
    st.sampled_from([*CASES, *(f"-{line}" for line in CASES if line[0] != "#")]), max_size=6
)
URLS = st.sampled_from([url for matching, others in CASES.values() for url in matching + others])


@given(LINES, URLS, st.randoms())
def test_a_list_needs_one_pattern_and_no_exception_in_any_order(lines, url, random):
    def has_match(is_exception):
        selected = (line for line in lines if line.startswith("-") == is_exception)
        return any(PatternList([line.removeprefix("-")]).match_url(url) for line in selected)

    expected = has_match(is_exception=False) and not has_match(is_exception=True)
    random.shuffle(lines)
    assert bool(PatternList(lines).match_url(url)) == expected


@given(st.text("abé %[|+(", min_size=1).map(lambda text: f"x{text}x"))
def test_plain_text_matches_the_url_that_it_was_copied_from(text):
    url = canonicalize_url(f"http://h.test/{text}")
    for pattern in (f"h.test/{text}", f"/{text}", f"</>{text}", f"contains:{text}", f"{text}$"):
        assert PatternList([pattern]).match_url(url)


@given(st.text("-^$/:.*[(\\a1 ?#<>", max_size=8))
def test_any_line_compiles_or_raises_pattern_error(line):
    try:
        match = PatternList([line]).match_url("http://a/1?a")
    except PatternError as error:
        assert str(error)
    else:
        assert match is None or match.span[0] <= match.span[1]


PATTERN_PARTS = [
    "h.com",
    "/",
    "a",
    "é",
    " ",
    "?",
    "$",
    "^",
    "</>",
    "contains:",
    "http://",
    ":80",
    "#",
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PATTERN_PARTS), max_size=4), st.text("/aé ?$", max_size=4))
def test_a_matching_url_contains_the_required_substring(parts, path):
    pattern, url = "".join(parts), canonicalize_url(f"http://h.com/{path}")
    with suppress(PatternError):
        assert not PatternList([pattern]).match_url(url) or get_required_substring(pattern) in url


@given(LINES, URLS)
def test_a_prefiltered_list_returns_the_same_match_as_a_short_list(lines, url):
    unrelated = [f"{sign}host{n}.test/directory/" for n in range(50) for sign in ("", "-")]
    assert PatternList([*unrelated, *lines]).match_url(url) == PatternList(lines).match_url(url)


@pytest.mark.parametrize("pattern", CASES)
def test_a_pattern_is_found_in_a_long_list(pattern):
    long_list = PatternList([*(f"example.org/{n}" for n in range(50)), pattern])
    assert all(long_list.match_url(url) for url in CASES[pattern][0])


def test_one_spurious_timeout_does_not_decide_a_match(monkeypatch):
    compiled = Mock(wraps=regex.compile("/private/"))
    monkeypatch.setattr(regex, "compile", lambda *args, **options: compiled)
    patterns = PatternList(["regexp:/private/"])
    compiled.search.side_effect = [TimeoutError, None]
    assert patterns.match_url("http://example.com/private-notes/") is None
    assert compiled.search.call_count == 2
