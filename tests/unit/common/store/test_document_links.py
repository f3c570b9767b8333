"""A stored document's links are read without its text, in the released layout too."""

import random

import msgspec
import pytest
import zstandard

from crawlsight.common.model.document import Document
from crawlsight.common.store.serialization import (
    compress_blob,
    pack_document,
    unpack_document,
    unpack_links,
)

TEXT = " ".join(map(str, random.Random(0).choices(range(2000), k=5000)))
LINKS = {
    "none": {},
    "few": {"link": ["http://h/a", "http://h/é"], "nofollow": ["http://h/b"]},
    "several_zstd_blocks": {"listed": [f"http://h/{index}" for index in range(50_000)]},
}

pytestmark = pytest.mark.parametrize("links", LINKS.values(), ids=LINKS)


def test_a_packed_document_keeps_every_field(links):
    document = Document(url="http://h/", title="t", text=TEXT, links=links, headers={"a": "b"})
    blob = pack_document(document)
    assert unpack_document(blob) == document
    assert unpack_links(blob) == links


def test_the_block_with_the_text_is_not_decompressed(links):
    blob = pack_document(Document(url="http://h/", text=TEXT, links=links))
    damaged_blob = blob[:-4000] + b"\xff" * 4000
    with pytest.raises(zstandard.ZstdError):
        unpack_document(damaged_blob)
    assert unpack_links(damaged_blob) == links


def test_the_released_layout_is_read(links):
    document = Document(url="http://h/", text=TEXT, links=links)
    assert unpack_links(compress_blob(msgspec.msgpack.encode(document))) == links


@pytest.mark.parametrize("field_count", [1, 20])
def test_new_document_fields_do_not_affect_the_links(links, field_count):
    new_fields = [(f"field{index}", int, 0) for index in range(field_count)]
    document_type = msgspec.defstruct("LaterDocument", new_fields, bases=(Document,), kw_only=True)
    values = {name: 1 for name, _, _ in new_fields}
    blob = pack_document(document_type(url="http://h/", text=TEXT, links=links, **values))
    assert unpack_links(blob[:-4000]) == links
