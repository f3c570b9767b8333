"""Mail files, and the limits that all attachments share with archives."""

import pytest
from compressed_rtf import compress

from tests.support.documents import build_docx, build_zip
from tests.support.formats import build_eml, build_msg
from tests.support.parsing import parse_response

HEADER_TEXT = "Grüße\nFrom: office@example.test\n"


def parse_eml(body, **settings):
    return parse_response(body, "/a.eml", **settings)


@pytest.mark.parametrize(
    ("charset", "text"), [("utf-8", "κόσμος"), ("koi8-r", "Привет"), ("iso-2022-jp", "日本語")]
)
@pytest.mark.parametrize("is_html", [False, True])
def test_eml_body_in_its_charset(charset, text, is_html):
    html = f"<p>{text}" if is_html else None
    result = parse_eml(build_eml(text, html=html, charset=charset))
    assert (result.document.title, result.document.text) == ("Grüße", HEADER_TEXT + text)
    assert result.metadata.modified_at == 1709634030
    assert "hidden" not in repr(result)


@pytest.mark.parametrize(
    ("path", "content_type", "expected"),
    [
        ("/a", "message/rfc822", "message/rfc822"),
        ("/a.eml", "text/plain", "message/rfc822"),
        ("/a.mht", "message/rfc822", "multipart/related"),
        ("/a.txt", "text/plain", "text/plain"),
    ],
)
def test_mail_is_identified_by_type_or_name(path, content_type, expected):
    result = parse_response(build_eml("text"), path, {"content-type": content_type})
    assert result.metadata.content_type == expected


def test_html_body_gives_markdown_and_links_without_googleoff_text():
    html = (
        '<style>p{}</style><h2>Agenda</h2><ul><li><a href="https://example.test/">item</a></ul>'
        "<!--googleoff: index--><p>secret</p><!--googleon: index-->"
    )
    document = parse_eml(build_eml("plain", html=html)).document
    assert document.text == HEADER_TEXT + "Agenda\nitem"
    assert document.markdown.endswith("## Agenda\n\n- [item](https://example.test/)")
    assert document.links == {"link": ["https://example.test/"]}


@pytest.mark.parametrize(
    "streams",
    [
        {"__substg1.0_1000001F": "café".encode("utf-16-le")},
        {"__substg1.0_1000001E": "café".encode("cp1252")},
        {"__substg1.0_10130102": "<p>café".encode()},
        {"__substg1.0_10090102": compress(rb"{\rtf1\ansi caf\'e9\par}")},
    ],
    ids=["unicode", "code_page", "html", "rtf"],
)
def test_msg_body(streams):
    result = parse_response(build_msg(streams))
    assert result.document.text == HEADER_TEXT + "café"
    assert result.metadata.content_type == "application/vnd.ms-outlook"
    assert result.metadata.modified_at == 1709634030


def test_msg_attachments_include_messages():
    attached_file = {"__substg1.0_3707001E": b"a.docx", "__substg1.0_37010102": build_docx("memo")}
    message = {"__properties_version1.0": bytes(24), "__substg1.0_1000001E": b"forwarded"}
    body = build_msg(
        {
            "__attach_version1.0_#00000000": attached_file,
            "__attach_version1.0_#00000001": {"__substg1.0_3701000D": message},
        }
    )
    assert parse_response(body).document.text == HEADER_TEXT + "a.docx\nmemo\nforwarded"


@pytest.mark.parametrize(
    ("settings", "expected_text", "expected_warning"),
    [
        ({}, "a.txt first b.zip second third", ""),
        ({"max_archive_depth": 0}, "", "max_archive_depth = 0"),
        ({"max_archive_depth": 1}, "a.txt first", "max_archive_depth = 1"),
        ({"max_archive_members": 1}, "a.txt first", "max_archive_members"),
        ({"max_archive_members": 3}, "a.txt first", "max_archive_members"),
        ({"max_archive_size": 5000}, "a.txt first", "unpacks to more than"),
    ],
)
def test_attachments_share_the_archive_limits(settings, expected_text, expected_warning):
    archive = build_zip({"b.txt": "second", "c.txt": "third" + " " * 5000})
    result = parse_eml(build_eml("", [("a.txt", b"first"), ("b.zip", archive)]), **settings)
    assert result.document.text.split() == (HEADER_TEXT + expected_text).split()
    assert expected_warning in result.metadata.extraction_warning
    assert bool(expected_warning) == bool(result.metadata.extraction_warning)


def test_an_attached_page_keeps_its_robots_directives():
    attachments = [
        ("a.html", b"<meta name=robots content=noindex><p>unindexed"),
        ("b.html", b"<meta name=robots content=nosnippet><p>unquoted"),
    ]
    document = parse_eml(build_eml("body", attachments)).document
    assert document.text == HEADER_TEXT + "body\nb.html\nunquoted"
    assert document.get_snippet_source() == HEADER_TEXT + "body"


def build_html(directive):
    return f'<meta name=robots content="{directive}"><p>restricted <a href="http://h/a">link</a>'


@pytest.mark.parametrize("is_attachment", [False, True])
@pytest.mark.parametrize("directive", ["all", "noindex", "noarchive", "nosnippet", "nofollow"])
def test_an_html_part_obeys_its_robots_meta_tag(directive, is_attachment):
    html = build_html(directive)
    fields = {"attachments": [("a.html", html.encode())]} if is_attachment else {"html": html}
    result = parse_eml(build_eml("body", **fields))
    document = result.document
    assert not result.rejection
    assert ("restricted" in repr(document)) is (directive != "noindex")
    assert ("restricted" in document.get_snippet_source()) is (
        directive not in ("noindex", "nosnippet")
    )
    assert document.no_archive is (directive in ("noindex", "noarchive"))
    assert ("link" in document.links) is (directive not in ("noindex", "nofollow"))


def test_a_saved_page_with_noindex_is_not_indexed():
    body = f"Subject: Saved\nContent-Type: text/html\n\n{build_html('noindex')}"
    assert parse_response(body.encode(), "/a.mht").rejection.reason == "noindex"
