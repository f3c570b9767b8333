"""Malformed HTML, and the optimizations of the HTML parser and of href resolution."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crawlsight.common.model.document import normalize_whitespace
from crawlsight.common.model.urls import canonicalize_url, create_invalid_url_key
from crawlsight.common.settings.schema import CrawlerSettings
from crawlsight.indexer.href_resolution import resolve_hrefs
from crawlsight.indexer.parsers.base import ParseError
from crawlsight.indexer.parsers.html import parse_html
from tests.support.parsing import parse_response


def parse_page(html):
    return parse_html(html.encode(), "text/html; charset=utf-8", "http://h/", CrawlerSettings())


@pytest.mark.parametrize(
    "html",
    [
        "<title>T</title><link rel=canonical href=c>one <a href=x>two</a>",
        "<HTML><HEAD><TITLE>T</TITLE><LINK REL=Canonical HREF=c></HEAD>one <A HREF=x>two",
        "<head><title>T</title><link rel=canonical href=c></head></html>one<p><a href=x>two",
        "<head><link rel=canonical href=c><div></div><title>T</title></head>one <a href=x>two",
        "<head><noscript><img src=p></noscript><title>T</title><link rel=canonical href=c>"
        "one <a href=x>two",
        "<link rel=canonical href=c><title>T</title><svg><title>i</title></svg>one <a href=x>two",
        "<title>T</title><link rel=canonical href=c><table>one <tr><a href=x>two</table></body>",
        "<title>T</title><link rel=canonical href=c><iframe><p>no</p></iframe>one <a href=x>two",
        "<title>T</title><link rel=canonical href=c><script>'<template>'</script>one "
        "<template><p>no</template><a href=x>two",
    ],
)
def test_malformed_pages_yield_the_same_content(html):
    page = parse_page(html)
    assert (page.title, page.canonical) == ("T", "c")
    assert (normalize_whitespace(page.text), page.hrefs) == ("one two", ["x"])


def test_legacy_markup_is_parsed():
    page = parse_page("<CENTER><title>T</title><B>W</B>ord in&shy;dex</CENTER>")
    assert (page.title, page.text) == ("T", "Word index")
    frames = '<title>T</title><frameset><frame src="a"><noframes><a href="b">b</a></noframes>'
    assert parse_page(frames).hrefs == ["a", "b"]


def test_a_canonical_in_the_body_does_not_count():
    assert parse_page("<body><p>comment <link rel=canonical href=spam>").canonical is None


def test_tags_that_close_with_their_parent_are_not_nesting():
    rows = "<tr><td><font>cell</td></tr>" * 25_000
    assert parse_page(f"<table>{rows}</table><a href=x>end").hrefs == ["x"]


@pytest.mark.parametrize(
    ("opening", "stray"),
    [("<div>", "</i>"), ("<div>", "</p>"), ("<li><dd>", "</i>"), ("<b><div></b>", "</i>")],
)
def test_unmatched_end_tags_in_deep_nesting_lose_nothing(opening, stray):
    page = parse_page(opening * 9000 + stray * 50_000 + "<a href=x>end")
    assert (page.text, page.hrefs) == ("end", ["x"])


@pytest.mark.parametrize(
    ("markup", "repeat_count", "expected_detail"),
    [
        ("<div>", 21_000, "nested over 20000"),
        ("<br>", 3_000_001, "over 3000000 tags"),
        ("<p><b></p>" + "<p>x" * 1000, 250, "unclosed formatting tags"),
        ("<div><template shadowrootmode=open>" + "<br>" * 100, 200, "elements in templates"),
    ],
    ids=["depth", "tags", "formatting", "templates"],
)
def test_a_page_past_a_limit_is_refused(markup, repeat_count, expected_detail):
    with pytest.raises(ParseError) as raised:
        parse_page(markup * repeat_count)
    assert raised.value.reason == "too_large"
    assert expected_detail in raised.value.detail


FRAGMENTS = [
    "<a href=",
    "<p>",
    "</",
    "<!--",
    "googleoff: all-->",
    "<script>",
    '"',
    ">",
    "\0",
    "é",
    "&#",
]


@given(st.lists(st.sampled_from([*FRAGMENTS, "<template>", "<noscript>", "<base href=//[>", "x"])))
def test_any_markup_can_be_parsed(fragments):
    parse_page("".join(fragments)).text.encode()


HREF = st.lists(st.sampled_from([*"/a-_:?# \\", "../", "./", "b.", "http://", "http://h/", "%2e"]))
BASE = st.sampled_from(
    ["http://h/", "http://h/a/b/c?x=/y", "https://h/a/", "http://h/a//b/d", "file:///a/b"]
)


@example([("file:///a/b", ["../../../a", "/a"]), ("http://h/a/", ["http://h//a", "http://h/a"])])
@given(st.lists(st.tuples(BASE, st.lists(HREF.map("".join), max_size=8)), max_size=8))
def test_the_href_cache_never_changes_a_result(pages):
    for base, hrefs in pages:
        hrefs_without_fragments = [href.partition("#")[0] for href in hrefs]
        expected = dict.fromkeys(
            canonicalize_url(href, base) or create_invalid_url_key(href)
            for href in hrefs_without_fragments
        )
        assert resolve_hrefs(hrefs, base) == list(expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Loading", True),
        ("Loading the dashboard…", True),
        ("One moment, please wait", True),
        ("You need to enable JavaScript to run this app.", True),
        ("JavaScript is required.", True),
        ("<h1>Loading dock</h1><p>Open from 9 to 5.", False),
        ("<h1>JavaScript</h1><a href=/closures>Closures</a>", False),
    ],
)
def test_short_main_content_is_a_script_shell_only_if_it_is_a_placeholder(content, expected):
    html = f"<nav><a href=/>Home</a></nav><main>{content}</main><script src=a.js></script>"
    result = parse_response(html.encode(), headers={"content-type": "text/html"})
    assert result.metadata.is_script_shell is expected


def test_a_page_header_with_its_own_heading_distinguishes_pages():
    content = parse_page(
        "<header><nav><a href=/>Home</a></nav><h2>Room 12</h2><p>Phone 555</p></header>"
        "<main><p>This room can be booked by all members of the staff.</p></main>"
    )
    distinctive_text = normalize_whitespace(content.get_distinctive_text())
    assert "Room 12 Phone 555" in distinctive_text and "Home" not in distinctive_text
