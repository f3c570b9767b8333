import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.indexer.parsers.base import ParseError
from crawlsight.indexer.parsers.sitemaps import Sitemap, SitemapEntry, parse_sitemap

URL = "http://a.test/p?a=1&b=2"
ESCAPED = escape(URL)
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def build_urlset(*locations, extra=""):
    urls = "".join(f"<url><loc>{location}</loc>{extra}</url>" for location in locations)
    return f'{DECLARATION}<urlset xmlns="{NAMESPACE}">{urls}</urlset>'


def parse_source(source, allow_text=False):
    return parse_sitemap(source.encode() if isinstance(source, str) else source, 10_000, allow_text)


def list_hrefs(source):
    return [entry.href for entry in parse_source(source).entries]


WELL_FORMED = {
    "urlset": build_urlset(ESCAPED),
    "gzip": gzip.compress(build_urlset(ESCAPED).encode()),
    "gzip twice": gzip.compress(gzip.compress(build_urlset(ESCAPED).encode())),
    "gzip and a comment": gzip.compress(build_urlset(ESCAPED).encode()) + b"<!-- cached -->",
    "byte-order mark": "\ufeff" + build_urlset(ESCAPED),
    "UTF-16": build_urlset(ESCAPED).encode("utf-16"),
    "CDATA": build_urlset(f"\n <![CDATA[ {URL} ]]>\n"),
    "comment": build_urlset(f"<!-- c -->{ESCAPED}"),
    "no namespace": f"<urlset><url><loc>{ESCAPED}</loc></url><url/></urlset>",
    "prefix": f'<s:urlset xmlns:s="x"><s:url><s:loc>{ESCAPED}</s:loc></s:url></s:urlset>',
    "image": build_urlset(
        ESCAPED,
        extra='<i:image xmlns:i="i"><i:loc>/i</i:loc></i:image><v:loc xmlns:v="v">/v</v:loc>',
    ),
    "RSS": f"<rss><channel><link>/</link><item><link>{ESCAPED}</link></item></channel></rss>",
    "RSS guid": f"<rss><item><guid>{ESCAPED}</guid></item><item><guid>7</guid></item></rss>",
    "Atom 0.3": '<feed xmlns="http://purl.org/atom/ns#"><link href="/"/><entry>'
    f'<link rel="edit" href="/e"/><link rel="alternate" href="{ESCAPED}"/></entry></feed>',
    "Atom 1.0": '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="http://a.test/">'
    '<entry><link href="p?a=1&amp;b=2"/></entry></feed>',
}
ILL_FORMED = {
    "leading space": "\ufeff\n  " + build_urlset(ESCAPED),
    "script warning": "<br /><b>Notice</b>: oops\n" + build_urlset(ESCAPED),
    "trailing junk": build_urlset(ESCAPED) + "<script>x</script>",
    "bare ampersand": build_urlset(URL),
    "bare ampersand in an attribute": f'<feed><entry><link href="{URL}"/></entry></feed>',
    "HTML entity": f"<rss><item><title>caf&eacute;</title><link>{ESCAPED}</link></item></rss>",
    "mismatched tag": f"<rss><item><title><b>x</i></title><link>{ESCAPED}</link></item></rss>",
    "CDATA beside damage": build_urlset(f"<![CDATA[{URL}]]>", extra="<x>&\x01</x>"),
    "undeclared extension": build_urlset(ESCAPED, extra="<image:loc>/i</image:loc>"),
    "undeclared prefix": f"<s:urlset><s:url><s:loc>{ESCAPED}</s:loc></s:url></s:urlset>",
    "truncated": build_urlset(ESCAPED, "http://a.test/long")[:-23],
}


@pytest.mark.parametrize("form", WELL_FORMED)
def test_well_formed(form):
    assert parse_source(WELL_FORMED[form]) == Sitemap([SitemapEntry(URL)])


@pytest.mark.parametrize("form", ILL_FORMED)
def test_ill_formed_is_read_with_a_warning(form):
    sitemap = parse_source(ILL_FORMED[form])
    assert sitemap.entries == [SitemapEntry(URL)]
    assert sitemap.warning


def test_a_sitemap_index_is_recognized():
    source = "<sitemapindex><sitemap><loc>/a.xml</loc></sitemap></sitemapindex>"
    assert parse_source(source) == Sitemap([SitemapEntry("/a.xml")], is_index=True)


def test_parameter_named_like_an_entity():
    assert list_hrefs(build_urlset("/?a&copy=1&reg&x;y", "/caf&eacute;")) == [
        "/?a&copy=1&reg&x;y",
        "/café",
    ]


def test_declared_legacy_encoding():
    assert list_hrefs(build_urlset("/дом").replace("UTF-8", "koi8-r").encode("koi8-r")) == ["/дом"]


@pytest.mark.parametrize(
    ("lastmod", "expected"),
    [
        ("2024", 1704067200),
        ("2024-01", 1704067200),
        (" 2024-01-01 ", 1704067200),
        ("2024-01-01T02:00+02:00", 1704067200),
        ("2024-01-01T00:00:00.5Z", 1704067200.5),
        ("Mon, 01 Jan 2024 00:00:00 GMT", 1704067200),
        ("0000-00-00", None),
        ("yesterday", None),
    ],
)
def test_lastmod_is_parsed(lastmod, expected):
    assert (
        parse_source(build_urlset("/", extra=f"<lastmod>{lastmod}</lastmod>"))
        .entries[0]
        .modified_at
        == expected
    )


def test_text_only_when_allowed():
    source = f"\ufeff{URL}\r\n\r\n https://a.test/two \n/relative\n"
    assert parse_source(source) is None
    sitemap = parse_source(source, allow_text=True)
    assert sitemap.entries == [SitemapEntry(URL), SitemapEntry("https://a.test/two")]
    assert sitemap.warning


@pytest.mark.parametrize(
    "source",
    ["", "Not found", f"<html>{build_urlset('/')}", "<feedback/>", f"See\n{URL}\nfor more"],
)
def test_not_a_sitemap(source):
    assert parse_source(source, allow_text=True) is None


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_too_large(layers):
    body = build_urlset(*["/page"] * 1000).encode()
    for _ in range(layers):
        body = gzip.compress(body)
    with pytest.raises(ParseError, match="too_large"):
        parse_source(body)


def test_entities_are_not_resolved(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hidden")
    doctype = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{secret.as_uri()}"><!ENTITY f "x">]>'
    assert list_hrefs(build_urlset("/&e;&f;").replace(DECLARATION, doctype)) == ["/&e;&f;"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab=&?/é", min_size=1), min_size=1, max_size=5), st.integers(0, 400))
def test_truncation_never_yields_a_wrong_url(paths, removed_bytes):
    sitemap = parse_source(build_urlset(*paths).encode()[: -removed_bytes or None])
    actual_hrefs = [entry.href for entry in sitemap.entries] if sitemap else []
    assert actual_hrefs == (paths[: len(actual_hrefs)] if removed_bytes else paths)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 150), st.binary(max_size=6))
def test_mutated_sitemap_never_raises(position, replacement):
    body = build_urlset(ESCAPED, extra="<lastmod>2024-01-01</lastmod>").encode()
    parse_source(body[: position + 2] + replacement + body[position + 4 :], allow_text=True)
