"""The XML parser of content feeds and URL feeds."""

import base64
import re
import zlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.feeds import FeedEntry
from crawlsight.common.policy.feeds.grammar import MalformedFeedError
from crawlsight.common.store.serialization import decompress_blob, unpack_metadata
from crawlsight.feeds.feed_parser import MAX_TAG_BYTES, FeedParser
from crawlsight.feeds.spool import FeedSpool
from tests.support.feeds import (
    DOCTYPE,
    create_acl_element,
    create_element,
    create_feed,
    create_feed_record,
)

URL = "smb://files/a.txt"
MAX_CONTENT_BYTES = 1000
MANUAL_PAGE = Path(__file__).parents[3] / "docs/feeds.md"
SAMPLE = create_feed(
    create_acl_element(
        "permit group CORP\\staff", url="smb://files/", inheritance_type="child-overrides"
    ),
    create_feed_record(
        URL,
        "café\nmenu",
        create_acl_element("deny user bob", inherit_from="smb://files/"),
        {"by": "Zoë"},
    ),
    create_feed_record("http://h/b", action="delete"),
    create_feed_record(
        "http://h/c", "c", authmethod="ntlm", last_modified="Tue, 15 Nov 1994 12:45:26 GMT"
    ),
)


class ParsedEntry(NamedTuple):
    entry: FeedEntry
    body: bytes
    metadata: dict


def parse_feed(xml, chunk_size=1 << 16):
    """Returns the header, and a ParsedEntry by URL."""
    data = xml if isinstance(xml, bytes) else xml.encode()
    with closing(FeedSpool()) as spool:
        parser = FeedParser(spool, MAX_CONTENT_BYTES)
        for offset in range(0, len(data), chunk_size):
            parser.parse_chunk(data[offset : offset + chunk_size])
        parser.close()
        return parser.header, {
            entry.url: ParsedEntry(
                entry,
                entry.body_key and decompress_blob(spool.get_blob(entry.body_key)),
                entry.metadata_key and unpack_metadata(spool.get_blob(entry.metadata_key)),
            )
            for entry in spool.iter_entries(str, is_url_feed=False)
        }


def parse_entries(*elements, chunk_size=1 << 16):
    _, entries = parse_feed(create_feed(*elements), chunk_size)
    return entries


def test_a_feed_is_parsed():
    header, entries = parse_feed(SAMPLE)
    assert header == {"datasource": "docs", "feedtype": "incremental"}
    entry, body, metadata = entries[URL]
    assert (body.decode(), metadata, entry.is_secured) == ("café\nmenu", {"by": ["Zoë"]}, True)
    assert entry.acl.inherit_from == "smb://files/"
    [staff] = entries["smb://files/"].entry.acl.principals
    assert (staff.namespace, staff.domain, staff.name) == ("Default", "CORP", "staff")
    assert entries["http://h/b"].entry.action == "delete"
    ntlm_entry = entries["http://h/c"].entry
    assert (ntlm_entry.is_secured, ntlm_entry.modified_at) == (True, 784903526)


def uppercase_names(xml):
    names = r"</?(?!\?)[a-z]+|\b(?:scope|access|action|authmethod|inheritance-type)=\"[^\"]*\""
    return re.sub(names, lambda match: match[0].upper(), xml)


EQUIVALENT_FILES = {
    "crlf": SAMPLE.replace("\n", "\r\n").encode(),
    "cr": SAMPLE.replace("\n", "\r").encode(),
    "bom": SAMPLE.encode("utf-8-sig"),
    "utf-16": SAMPLE.replace("UTF-8", "UTF-16").encode("utf-16"),
    "windows": SAMPLE.replace("UTF-8", "windows-1252").encode("cp1252"),
    "blank lines": "\ufeff\n \r\n" + SAMPLE.replace(">\n", ">\n\n\t") + "\n\n",
    "letter case": uppercase_names(SAMPLE),
    "spaces": re.sub(r'( (?:url|scope|access|inherit-from)=")([^"]*)', r"\1 \2 ", SAMPLE)
    .replace(">bob<", ">\n bob <")
    .replace(">docs<", "> docs <"),
    "no declaration": SAMPLE.partition(DOCTYPE)[2],
    "comments": SAMPLE.replace(DOCTYPE, f"<!-- <made> by hand -->{DOCTYPE}"),
}


@pytest.mark.parametrize("xml", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_encoding_and_formatting_do_not_change_the_result(xml):
    assert parse_feed(xml) == parse_feed(SAMPLE)


@given(st.binary(min_size=1, max_size=900), st.booleans(), st.integers(1, 300), st.booleans())
def test_encoded_content_is_decoded_at_any_chunk_size(body, is_compressed, chunk_size, is_padded):
    text = base64.encodebytes(zlib.compress(body) if is_compressed else body).decode()
    encoding = "base64compressed" if is_compressed else "base64binary"
    content = create_element(
        "content", text if is_padded else text.replace("=", ""), encoding=encoding
    )
    # The comment moves the record past the prolog, which the parser buffers whole.
    comment = "<!--" + " " * 5000 + "-->"
    record = create_element("record", content, url=URL)
    assert parse_entries(comment, record, chunk_size=chunk_size)[URL].body == body


def test_encoded_metadata_is_decoded_and_its_acl_is_extracted():
    meta_xml = create_element("meta", encoding="base64binary", name="Ynk=", content="Wm/Dqw==")
    meta_xml += create_element("meta", name="google:aclgroups", content="eng")
    record = create_element("record", create_element("metadata", meta_xml), url=URL)
    entry, _, metadata = parse_entries(record)[URL]
    assert metadata == {"by": ["Zoë"]}
    [principal] = entry.acl.principals
    assert entry.is_secured and (principal.scope, principal.name) == ("group", "eng")


def test_content_that_decompresses_to_over_the_limit_is_dropped():
    compressed_zeros = base64.b64encode(zlib.compress(bytes(50_000_000))).decode()
    content = create_element("content", compressed_zeros, encoding="base64compressed")
    entry, body, _ = parse_entries(create_element("record", content, url=URL))[URL]
    assert entry.size == MAX_CONTENT_BYTES + 1 and not body


def test_entries_for_one_url_are_merged_and_fragments_distinguish_documents():
    elements = [
        create_feed_record(URL, "old", create_acl_element("permit user amy")),
        create_feed_record(URL, meta={"k": "v"}),
        create_feed_record("x:/a#1", "one"),
        create_feed_record("x:/a#2", "two"),
        create_feed_record("x:/a#2", action="delete"),
    ]
    entries = parse_entries(*elements)
    assert entries[URL][1:] == (b"old", {"k": ["v"]}) and entries[URL].entry.acl
    assert entries["x:/a%231"].body == b"one" and entries["x:/a%232"].entry.action == "delete"


def test_a_feed_that_is_truncated_anywhere_is_rejected():
    complete_xml = SAMPLE.encode().rstrip()
    for length in range(len(complete_xml)):
        with pytest.raises(MalformedFeedError, match=r"^line \d+: "):
            parse_feed(complete_xml[:length])


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        (f'<record url="{URL}" authmetod="ntlm"/>', "did you mean authmethod?"),
        (f'<record url="{URL}" authmethod="kerberos"/>', "'kerberos' is not a value of authmethod"),
        (f'<record url="{URL}"><acls/></record>', "did you mean acl?"),
        (f'<record url="{URL}"><principal/></record>', "<principal> belongs in <acl>"),
        (f'<acl url="{URL}"><principal scope="user">a</principal></acl>', "has no access"),
        (f'<acl url="{URL}">alice</acl>', "unexpected text in <acl>"),
        ("<record/>", "<record> has no url"),
        ('<record url="a.txt"/>', "'a.txt' is not an absolute URL"),
        ('<record url="http://h/?a&b"/>', "write & as &amp;"),
        ('<record url="http://h/caf&eacute;"/>', "undefined entity"),
        (f'<record url="{URL}"><content><p>a</p></content></record>', "CDATA"),
        (f'<record url="{URL}"><content encoding="base64binary">a*b!</content></record>', "base64"),
        (
            f'<record url="{URL}"><content encoding="base64compressed">eJw=</content></record>',
            "truncated",
        ),
        (f'<record url="{URL}"><metadata></record>', "mismatched tag"),
    ],
)
def test_an_error_has_its_cause_and_line_number(element, cause):
    with pytest.raises(MalformedFeedError, match=f"^line 8: .*{re.escape(cause)}"):
        parse_feed("\n" + create_feed(create_feed_record(URL, "fine"), element))


def test_entities_oversized_tags_and_a_missing_group_are_rejected():
    doctype = '<!DOCTYPE gsafeed [<!ENTITY x SYSTEM "file:///etc/hostname">]>'
    for xml, cause in [
        (SAMPLE.replace(DOCTYPE, doctype), "entity &x; is not allowed"),
        (SAMPLE.replace("<group>", f"<!--{' ' * 2 * MAX_TAG_BYTES}--><group>"), "a tag or comment"),
        (re.sub("<group.*</group>", "", SAMPLE, flags=re.S), "no <group>"),
        (SAMPLE.encode("cp1252"), "encoding that it declares"),
    ]:
        with pytest.raises(MalformedFeedError, match=cause):
            parse_feed(xml, chunk_size=1 << 20)


def test_the_manuals_example_is_a_feed():
    example = re.search(r"```xml\n(.*?)```", MANUAL_PAGE.read_text(), re.S)
    _, entries = parse_feed(example[1])
    assert entries["smb://files/hr/leave.txt"].metadata == {"title": ["Leave policy"]}


def test_an_acl_in_elements_and_in_metadata_is_merged_completely():
    acl_metadata = {"google:aclinheritfrom": "smb://files/", "google:acldenyusers": "CORP \\ bob"}
    record = create_feed_record(URL, "a", create_acl_element("permit user amy"), acl_metadata)
    [(entry, _, _)] = parse_entries(record).values()
    assert entry.acl.inherit_from == "smb://files/"
    names = [(principal.domain, principal.name) for principal in entry.acl.principals]
    assert names == [("", "amy"), ("CORP", "bob")]
    two_metadata_elements = create_element("metadata", overwrite_acls="false") + create_element(
        "metadata"
    )
    assert parse_entries(create_feed_record(URL, "a", two_metadata_elements))[URL].entry.keeps_acl


def test_a_password_is_dropped_from_a_url_of_any_scheme():
    record = create_feed_record("smb://amy:pw@h/a:b@c", displayurl="ftp://amy:p@w@h/")
    [(entry, _, _)] = parse_entries(record).values()
    assert (entry.url, entry.display_url) == ("smb://amy@h/a:b@c", "ftp://amy@h/")


@pytest.mark.parametrize("chunk_size", [1000, 4097, 1 << 16])
@pytest.mark.parametrize("tag_size", [5000, 70_000, MAX_TAG_BYTES * 3 // 4, MAX_TAG_BYTES - 100])
def test_a_long_tag_within_the_limit_is_parsed_at_any_chunk_size(tag_size, chunk_size):
    xml = SAMPLE.replace("</group>", f"<!--{' ' * tag_size}--></group>")
    assert parse_feed(xml, chunk_size) == parse_feed(SAMPLE)
