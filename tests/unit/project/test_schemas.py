import json
from io import BytesIO

import fastavro
import pytest

from crawlsight.common.bus import codec
from crawlsight.common.model.attempt import Attempt, Rejection
from crawlsight.common.model.changes import Changes, create_change
from crawlsight.common.model.crawl_state import CrawlerState, CrawlState
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.events import Discovery, DiscoveryBatch
from crawlsight.common.model.record import UrlRecord, decode_record
from crawlsight.common.model.scheduling import PendingFetch
from tests.support import avro_schemas


@pytest.mark.parametrize("name", codec.EVENT_TYPES)
def test_the_newest_schema_matches_its_class(name):
    stored_schema = json.loads(avro_schemas.find_newest_file(name).read_text())
    derived_schema = avro_schemas.derive_schema(codec.EVENT_TYPES[name])
    assert avro_schemas.strip_docs(stored_schema) == avro_schemas.strip_docs(derived_schema), (
        "run `make schemas`"
    )


def test_an_event_is_equal_after_encoding_and_decoding():
    record = UrlRecord(
        url="http://h/",
        version=2**60,
        link_rejection=Rejection(reason="nofollow"),
        pending=PendingFetch(),
        attempts=[Attempt(at=1.5)],
        metadata=DocumentMetadata(document_key="d", title="認証"),
    )
    event = Changes(
        records=[create_change(record), create_change(UrlRecord(url="mailto:a"))],
        crawl_state=CrawlState(seed_redirects={"a": "b"}, crawlers={"a": CrawlerState()}),
    )
    assert codec.decode_event(codec.encode_event(event), (Changes,)) == event
    assert decode_record(event.records[0].record) == record


def test_the_header_follows_the_avro_specification():
    # CRC-64-AVRO of the canonical form, computed here bit by bit.
    crc = empty = 0xC15D213AA4D7A795
    for byte in b'"int"':
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (empty & -(crc & 1))
    assert codec.compute_schema_header("int") == b"\xc3\x01" + crc.to_bytes(8, "little")


def test_an_event_of_an_older_schema_reads_with_defaults(monkeypatch):
    old_schema = avro_schemas.derive_schema(DiscoveryBatch)
    del old_schema["fields"][0]["type"]["items"]["fields"][1:]
    old_schema = fastavro.parse_schema(old_schema)
    versions = [
        (codec.compute_schema_header(old_schema), old_schema),
        *codec._load_schema_versions(DiscoveryBatch),
    ]
    monkeypatch.setattr(codec, "_load_schema_versions", lambda event_type: versions)
    body = BytesIO()
    fastavro.schemaless_writer(body, old_schema, {"links": [{"url": "http://h/"}]})
    event = codec.decode_event(
        codec.compute_schema_header(old_schema) + body.getvalue(), (DiscoveryBatch,)
    )
    assert event.links == [Discovery(url="http://h/")]


def test_a_truncated_event_is_undecodable():
    encoded = codec.encode_event(DiscoveryBatch(links=[Discovery(url="http://h/")]))
    for length in range(len(encoded)):
        with pytest.raises(codec.EventDecodeError):
            codec.decode_event(encoded[:length], (DiscoveryBatch,))
