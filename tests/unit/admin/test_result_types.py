"""Each result type decodes the JSON that its command prints, and encodes exactly that JSON."""

import msgspec
import pytest

from crawlsight.admin import result_types

APPLY_FIELDS = """
    "version": 2, "applied": true, "needs_confirmation": false, "confirmation": "1-0-ab",
    "changes": [{"setting": "follow", "before": null, "after": ["/a"]}], "kept": [],
    "indexed": 3, "removed": 1, "removed_sample": ["https://a.test/b"]"""
PURGE_FIELDS = """
    "prefixes": ["https://a.test/"], "urls": 1, "indexed": 0, "sample": ["https://a.test/"],
    "in_scope": true, "purged": false, "complete": false, "needs_confirmation": true,
    "message": "This would delete 1 URLs" """
FEED_FIELDS = """
    "datasource": "hr", "feed_type": "full", "state": "done", "received_at": "2027-01-01T00:00:00Z",
    "ended_at": null, "added": 1, "deleted": 0, "acls": 0, "groups": null, "bytes": 9,
    "error": null, "warnings": []"""
UNINDEXED_FIELDS = """
    "not_indexed": 1, "not_indexed_sample": [{"url": "x:a", "reason": "empty", "detail": null}]"""


@pytest.mark.parametrize(
    ("result_type", "json_fields"),
    [
        (result_types.ApplyResult, APPLY_FIELDS),
        (result_types.ApplyResult, f'{APPLY_FIELDS}, "running": false'),
        (result_types.RuleEditResult, f'{APPLY_FIELDS}, "tests": [], "forecast": null'),
        (result_types.PurgeResult, PURGE_FIELDS),
        (result_types.PurgeResult, f'{PURGE_FIELDS}, "confirmation": "1-1-ab"'),
        (result_types.FeedResult, FEED_FIELDS),
        (result_types.FeedResult, f"{FEED_FIELDS}, {UNINDEXED_FIELDS}"),
        (
            result_types.CrawlerCommandResult,
            '"action": "pause", "crawlers": ["a"], "prefixes": [], "running": true, "message": ""',
        ),
        (result_types.ConfirmRemovalsResult, '"hosts": [], "removed": 0, "message": ""'),
        (result_types.ReleaseWithheldResult, '"hosts": [], "released": 0, "message": ""'),
        (
            result_types.RecrawlResult,
            """"matched": 0, "requested": false, "running": false, "confirmation": "1-0-ab",
               "sample": [], "message": "0 URLs matched." """,
        ),
        (
            result_types.DeadLetterRow,
            """"topic": "pages", "partition": 3, "at": null, "size": 8, "error": "damaged",
               "replayable": true""",
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_json_round_trips_with_no_field_added_or_lost(result_type, json_fields):
    json_text = f"{{{json_fields}}}"
    result = msgspec.json.decode(json_text, type=result_type)
    assert msgspec.to_builtins(result) == msgspec.json.decode(json_text)
