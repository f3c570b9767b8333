"""The text, links and metadata that the HTML parser reads from a page."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.timestamps import parse_date
from crawlsight.common.settings.schema import CrawlerSettings, ExtractionRule
from crawlsight.extraction.page_metadata import MAX_NAME_COUNT, MAX_VALUE_LENGTH
from crawlsight.extraction.rules import compute_extraction_digest
from crawlsight.indexer.parsers.sniffing import create_parse_request
from crawlsight.indexer.parsing import parse_body

URL = "http://h/docs/a"
PROSE = "Submit each receipt within thirty days, and keep a copy for the auditors."


def parse_page(html, *rules, content_type="text/html; charset=utf-8"):
    settings = CrawlerSettings(extraction=list(rules))
    request = create_parse_request(URL, html.encode(), {"content-type": content_type}, settings)
    return parse_body(request)[0]


@pytest.mark.parametrize(
    ("html", "expected_text"),
    [
        ("<span>W</span>are<x-y>house</x-y> H<sub>2</sub>O", "Warehouse H2O"),
        ("<ol><li>a<li>b<ul><li>c</ul></ol><blockquote>d</blockquote>", "a\nb\nc\nd"),
        ("<table><caption>t<tr><th>a<th>long<tr><td>c<td>d</table>", "t\na long\nc d"),
        ("a<center>b</center><form>c</form><legend>d</legend>e<br>f", "a\nb\nc\nd\ne\nf"),
        ("<table><tr><td>" * 100 + "deep", "deep"),
        ("Paris<sup><a href=#n>1</a></sup> 10<sup>3</sup> 1<sup>st</sup>", "Paris 1 10 3 1st"),
        ("<h1>Title<a href='#t'>¶</a></h1>a<button>Go</button>b", "Title\na b"),
        ("<a href='#m'>Skip to content</a><h2>A<span>[<a href=e>edit</a>]</span></h2>", "A"),
        ("<template>inert</template>a<noscript>Enable JavaScript</noscript>", "a"),
        ("<noscript><p>static copy</p></noscript>", "static copy"),
        ("a<iframe srcdoc='<title>t</title><p>embedded'></iframe>", "a\nembedded"),
        (
            "<x-a><template shadowrootmode=closed>1 <slot name=s>no</slot> <slot name=t>3</slot>"
            " <slot></slot></template>4<b slot=s>2</b></x-a>",
            "1 2 3 4",
        ),
        (
            "<h3><button>Leave rules</button></h3><button>Who pays?</button>",
            "Leave rules\nWho pays?",
        ),
        ("<select><option>red<option>blue</select>", "red\nblue"),
        ("<span title='2027-01-08 10:00'>3 min.</span>", "2027-01-08 10:00"),
    ],
    ids=lambda value: value[:24],
)
def test_the_text_is_what_a_browser_shows(html, expected_text):
    assert parse_page(html).document.text == expected_text


def test_a_self_closing_script_hides_nothing_in_xhtml():
    html = '<html><head><script src="a"/></head><body>one<br/>two</body></html>'
    assert parse_page(html, content_type="application/xhtml+xml").document.text == "one\ntwo"


def test_controls_and_menus_are_boilerplate():
    html = f"""<nav><a href=/a>Home</a><a href=/b>About</a></nav>
        <main>{PROSE}<select><option>red<option>blue</select><button>Order</button></main>"""
    document = parse_page(html).document
    assert (document.text, document.content_method) == (PROSE, "landmark")
    assert document.boilerplate_text.split() == ["red", "blue", "Order", "Home", "About"]
    assert document.get_distinctive_text() == f"{PROSE}\nred\nblue\nOrder"


def test_each_hyperlink_and_embedded_document_is_a_link_with_its_text():
    html = """<link rel=next href=/next title=Onward><link rel=stylesheet href=/style>
        <link rel=alternate type=application/rss+xml href=/feed></head>
        <link rel=canonical href=/canonical><body>
        <nav><a href=/a#top></a><a href=/a><b>Al</b>pha\n one</a><a href=/a>other</a></nav>
        <a href=/image><img alt=Logo></a><a rel=nofollow href=/ad>Advert</a>
        <area href=/area alt=North><embed src=/embed><object data=/object></object>
        <svg><a xlink:href=/svg></a></svg><template><a href=/inert>x</a></template>
        <div><template shadowrootmode=open><a href=/shadow>Inner</a></template></div>
        <iframe src=/frame srcdoc="<a href=/srcdoc></a>"></iframe>"""
    document = parse_page(html).document
    paths = ["next", "a", "image", "area", "embed", "object", "svg", "shadow", "frame", "srcdoc"]
    assert document.links == {
        "link": [f"http://h/{path}" for path in paths],
        "nofollow": ["http://h/ad"],
        "canonical": ["http://h/canonical"],
    }
    anchor_texts = {url.removeprefix("http://h/"): t for url, t in document.anchor_texts.items()}
    assert anchor_texts == {
        "next": "Onward",
        "a": "Alpha one",
        "image": "Logo",
        "ad": "Advert",
        "area": "North",
        "shadow": "Inner",
    }


@pytest.mark.parametrize(
    ("refresh", "expected_target"), [("0; url=b", "http://h/base/b"), ("0", "")]
)
def test_a_refresh_target_is_relative_to_the_base(refresh, expected_target):
    html = f"<base href=/base/><meta http-equiv=refresh content='{refresh}'>"
    assert parse_page(html).redirect_to == expected_target


def test_metadata_is_flattened_without_machine_values():
    article = {"@type": "Article", "author": [{"name": "Ann"}, {"name": "Bo\ud800"}], "pages": 3}
    html = f"""<meta name=Description content=" Leave  rules "><meta name=csrf-token content=abc>
        <meta name=build content=5f4dcc3b5aa765d61d8327deb882cf99><meta name=viewport content=a>
        <meta property=article:modified_time content=2026-03-04T05:06:07Z>
        <script type=application/ld+json>{json.dumps({"@graph": [article]})}</script>
        <script type=application/ld+json>{"9" * 5000}</script><h1>One</h1><h2>Two<br>lines</h2>"""
    result = parse_page(html)
    assert result.document.page_metadata == {
        "description": ["Leave rules"],
        "article:modified_time": ["2026-03-04T05:06:07Z"],
        "schema:type": ["Article"],
        "schema:author.name": ["Ann", "Bo"],
        "schema:pages": ["3"],
    }
    assert result.document.description == "Leave rules"
    assert result.document.headings == ["One", "Two lines"]
    assert result.metadata.modified_at == parse_date("2026-03-04T05:06:07Z")


def test_metadata_is_bounded():
    tags = "".join(f"<meta name=n{index} content=v>" for index in range(500))
    metadata = parse_page(f"<meta name=long content='{'x' * 5000}'>{tags}").document.page_metadata
    assert (len(metadata), len(metadata["long"][0])) == (MAX_NAME_COUNT, MAX_VALUE_LENGTH)


def test_googleoff_applies_to_every_field():
    html = """<!--googleoff: all--><meta name=description content=secret>
        <meta name=robots content=noarchive><nav>secret</nav><h1>secret</h1>
        <a href=/a>secret<img alt=secret></a><!--googleon: all--><p>public"""
    document = parse_page(html).document
    assert "secret" not in repr(document)
    assert (document.text, document.no_archive) == ("public", True)
    assert document.links["link"] == ["http://h/a"]


@pytest.mark.parametrize(
    ("html", "expected_snippet"),
    [
        ("a<span data-nosnippet>b</span>c", "a c"),
        ("a <!--googleoff: snippet--><p>b</p><!--googleon: snippet--> c", "a\nc"),
        ("<div data-nosnippet><main>a</main></div>", ""),
    ],
)
def test_a_snippet_omits_marked_text(html, expected_snippet):
    assert parse_page(html).document.snippet_text == expected_snippet


RULE_PAGE = f"""<meta name=product content=Anvil><main>{PROSE}</main>
    <div class=body>Chosen <p class=related>Teaser</p></div><p class=owner>Ann <b>Lee</b></p>"""


def test_a_rule_selects_the_content_and_fields():
    fields = {"owner": ".owner", "item": "meta[name=product]@content", "absent": ".absent"}
    rule = ExtractionRule(
        url_pattern="h/docs/",
        content_selector=".body",
        exclude_selectors=[".related"],
        fields=fields,
    )
    document = parse_page(RULE_PAGE, rule).document
    assert (document.text, document.content_method) == ("Chosen", "selector")
    assert PROSE in document.boilerplate_text and "Teaser" in document.boilerplate_text
    assert document.page_metadata == {"product": ["Anvil"], "owner": ["Ann Lee"], "item": ["Anvil"]}


@pytest.mark.parametrize(("pattern", "selector"), [("h/docs/", "#absent"), ("h/blog/", ".body")])
def test_extraction_is_automatic_if_the_rule_matches_nothing(pattern, selector):
    rule = ExtractionRule(url_pattern=pattern, content_selector=selector)
    assert parse_page(RULE_PAGE, rule).document == parse_page(RULE_PAGE).document


def test_the_digest_depends_only_on_the_rule_that_applies():
    digests = [
        compute_extraction_digest(CrawlerSettings(extraction=rules), URL)
        for rules in (
            [],
            [ExtractionRule(url_pattern="h/blog/", content_selector="p")],
            [ExtractionRule(url_pattern="h/docs/", content_selector="p")],
        )
    ]
    assert digests[0] == digests[1] != digests[2]


TAGS = "p div nav main aside td table li a button select svg noscript h1 footer center sup".split()  # noqa: SIM905


@given(st.lists(st.tuples(st.sampled_from(["<{}>", "</{}>"]), st.sampled_from(TAGS)), max_size=25))
def test_each_word_is_in_the_text_or_the_boilerplate(tags):
    words = [f"w{index}" for index in range(len(tags))]
    pieces = [f"{form.format(tag)} {word} " for (form, tag), word in zip(tags, words, strict=True)]
    document = parse_page("<body>" + "".join(pieces)).document
    assert sorted(f"{document.text} {document.boilerplate_text}".split()) == sorted(words)
