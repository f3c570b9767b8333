"""XML and JSON of no known vocabulary."""

import pytest

from tests.support.parsing import parse_response


def test_json_values_keep_their_keys_and_spelling():
    body = b'{"title": "Parts", "items": [{"price": 1.50, "url": "http://h/2", "x": null}, true]}'
    document = parse_response(body, "/a.json").document
    assert document.text == "title: Parts\nitems\nprice: 1.50\nurl: http://h/2\ntrue"
    assert (document.title, document.links) == ("Parts", {})


def test_xml_blocks_are_lines_and_inline_elements_are_not():
    body = (
        '<?xml version="1.0" encoding="koi8-r"?><a><title>Дом</title><p id="7">w<b>or</b>d</p></a>'
    )
    document = parse_response(body.encode("koi8-r"), "/a.xml").document
    assert (document.title, document.text) == ("Дом", "Дом\n7\nword")


def test_xml_entities_are_not_expanded(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hidden")
    prolog = f'<!DOCTYPE d [<!ENTITY i "inner"><!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    body = f'<?xml version="1.0"?>{prolog}<d k="&i;">one &i;&e; two &amp;</d>'.encode()
    assert parse_response(body, "/a.xml").document.text == "one  two &"


@pytest.mark.parametrize(
    ("path", "body", "reason", "detail"),
    [
        ("/a.json", b'{"a": secret}', "conversion_failed", "malformed at line 1, column 7"),
        ("/a.xml", b"<d>\n<secret></d>", "conversion_failed", "malformed at line 2"),
        ("/a.json", b"[" * 300 + b"]" * 300, "too_large", "256 levels"),
        ("/a.json", b"[" * 1_000_000, "too_large", "256 levels"),
        ("/a.xml", b"<d>" * 100_000, "too_large", "256 levels"),
        ("/a.json", b'{"config": {}, "docs": ["secret"]}', "unsupported_type", "search index"),
        ("/search-index.json", b'["secret"]', "unsupported_type", "search index"),
        ("/site.manifest.json", b'{"name": "secret"}', "unsupported_type", "manifest"),
        (
            "/a.xml",
            b"<OpenSearchDescription>secret</OpenSearchDescription>",
            "unsupported_type",
            "",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_rejected_file(path, body, reason, detail):
    error = parse_response(body, path).error
    assert error.reason == reason
    assert detail in error.detail
    assert "secret" not in error.detail
