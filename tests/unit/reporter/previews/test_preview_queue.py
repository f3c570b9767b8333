"""Which changes to a record or to the rules make a preview pending."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from crawlsight.admin import rule_versions
from crawlsight.common.model.attempt import Attempt, Rejection
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.config import loader
from crawlsight.reporter.previews.preview_queue import compute_next_entry

METADATA = DocumentMetadata(document_key="d", body_key="c", content_type="application/pdf")
FIRST_ATTEMPT = Attempt(at=1, change="new")
RECORD = UrlRecord(url="http://example.test/a.pdf", metadata=METADATA, attempts=[FIRST_ATTEMPT])


def create_policy(toml=""):
    settings = loader.parse_configuration(toml, Path()).settings
    return CrawlPolicy(rule_versions.propose_rules(None, settings))


# `expected` has the next states of an entry that was pending, ready and failed.
@pytest.mark.parametrize(
    ("changes", "toml", "expected"),
    [
        ({}, "", "pending ready failed"),
        ({"attempts": [Attempt(at=2, change="unchanged")]}, "", "pending ready failed"),
        ({"attempts": [FIRST_ATTEMPT, Attempt(at=2, change="new")]}, "", "pending pending pending"),
        ({"metadata": replace(METADATA, body_key="other")}, "", "pending pending pending"),
        ({}, "preview_timeout = 99", "pending ready pending"),
        ({}, "previews = false", "cancelled not_started not_started"),
        ({"secured": True}, "", "cancelled not_started not_started"),
        ({"exclusion": Rejection(reason="robots")}, "", "cancelled not_started not_started"),
        ({"metadata": None}, "", "cancelled none none"),
        ({"metadata": replace(METADATA, content_type="text/html")}, "", "none none none"),
    ],
)
def test_each_change_gives_the_expected_state_and_is_idempotent(changes, toml, expected):
    pending_entry = compute_next_entry(None, RECORD, create_policy())
    record, policy = replace(RECORD, **changes), create_policy(toml)
    for state, next_state in zip(["pending", "ready", "failed"], expected.split(), strict=True):
        entry = compute_next_entry(pending_entry._replace(state=state), record, policy)
        assert (entry.state if entry else "none") == next_state
        assert compute_next_entry(entry, record, policy) == entry
        if next_state in ("cancelled", "not_started", "none"):
            assert compute_next_entry(entry, RECORD, create_policy()) == pending_entry
