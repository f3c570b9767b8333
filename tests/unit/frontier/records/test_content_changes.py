"""Two versions from different extractors differ only if their responses do."""

import pytest

from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.frontier.records.outcomes import has_content_changed

STORED_VERSION = DocumentMetadata(
    document_key="document",
    body_key="bucket/body",
    fingerprint="text",
    extraction_digest="rule2",
    previous_fingerprint="text under rule1",
)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"fingerprint": "other sidebar", "content_fingerprint": "text"}, False),
        ({"fingerprint": "other"}, True),
        ({"fingerprint": "text under rule1"}, True),
        ({"fingerprint": "text under rule1", "extraction_digest": "rule1"}, False),
        ({"fingerprint": "other", "extraction_digest": "rule1"}, True),
        ({"fingerprint": "other", "extraction_digest": "rule3", "body_key": "body"}, False),
        ({"fingerprint": "other", "ocr_state": "pending", "body_key": "body"}, False),
        ({"fingerprint": "other", "ocr_state": "pending"}, True),
    ],
)
def test_a_new_version_is_compared_with_the_stored_one(fields, expected):
    defaults = {"document_key": "new", "body_key": "new body", "extraction_digest": "rule2"}
    assert has_content_changed(STORED_VERSION, DocumentMetadata(**defaults | fields)) is expected
