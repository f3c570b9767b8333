"""A crawl that a release left unfinished gives the same reports, and runs to completion."""

import pytest

from crawlsight.common.bus.topics import GROUP_TOPICS
from crawlsight.common.policy.disclosure import is_withheld

from . import recorded_commands, scenario
from .comparison import assert_compatible
from .stored_values import expand_value, read_store, read_table

TEN_YEARS = 10 * 365 * 86_400
# These depend on the current time or on when the reports were built.
TIME_DEPENDENT_FIELDS = {
    "windows",
    "not_before",
    "next_crawl",
    "as_of",
    "samples",
    "rate",
    "seconds",
    "limited_by",
}
# Wording and ranking may improve.
ADVISORY_FIELDS = {"explanation", "fix", "question", "waiting_for", "score"}
# Rebuilt reports show a stored preview as pending until a service runs; see check_resumed_crawl.
IGNORED_FIELDS = TIME_DEPENDENT_FIELDS | ADVISORY_FIELDS | {"preview_status"}
# Version 0.1 dropped this page for a canonical with other content. The next crawl indexes it.
RECOVERED_OUTCOMES = {
    f"{scenario.DOCS}/print": ["crawled", "indexed", True, False, None, "printing"],
}


def normalize_result(result):
    """Keys the lists to which a later release may add, or whose order it may change."""
    if isinstance(result, dict):
        return {key: normalize_result(item) for key, item in result.items()}
    if not isinstance(result, list):
        return result
    rows = [normalize_result(row) for row in result]
    if rows and isinstance(rows[0], dict):
        if "step" in rows[0]:
            return {row["step"]: row for row in rows}
        if "score" in rows[0]:
            return sorted(rows, key=lambda row: row["url"])
    return rows


def check_results(expected, actual):
    assert_compatible(normalize_result(expected), normalize_result(actual), IGNORED_FIELDS)


def remove_file_name_titles(outcomes):
    """Version 0.1 gave a file without a title none. A new extraction gives it its name."""
    return {
        url: [*fields, None if title == url.rpartition("/")[2] else title]
        for url, (*fields, title) in outcomes.items()
    }


def check_resumed_crawl(cli, deployment, recording):
    with scenario.serve_sites() as (docs, _, _):
        resumed = recorded_commands.resume_crawl(cli)
    expected = recording["resumed"]
    assert resumed["state"] == "complete"
    expected_outcomes = remove_file_name_titles(expected["outcomes"] | RECOVERED_OUTCOMES)
    assert remove_file_name_titles(resumed["outcomes"]) == expected_outcomes
    assert set(expected["summary_fields"]) <= set(resumed["summary_fields"])

    # Only unconsumed messages lead to these three.
    for url in (
        scenario.PENDING_RECRAWL_URL,
        scenario.PENDING_DISCOVERY_URL,
        scenario.PENDING_FEED_URL,
    ):
        assert resumed["outcomes"][url][:3] == ["crawled", "indexed", True]
    assert [hit["url"] for hit in cli.get_json_rows("search", "narwhal")] == [
        scenario.PENDING_FEED_URL
    ]
    assert cli.get_json_row("why", f"{scenario.DOCS}/tides.pdf")["preview_status"] == "ready"
    assert cli.get_json_rows("dead-letters") == recording["commands"]["dead-letters"]
    with deployment.open_backend() as backend:
        assert backend.bus.get_consumer_lag(GROUP_TOPICS["indexer"], "indexer").message_count == 0
    # The generation continued. A new one would fetch the start URL again.
    assert "/" not in docs.requested_paths
    return docs.requested_paths


def test_the_crawl_opens_reports_and_resumes(any_cli, restore):
    deployment, recording = restore(any_cli, "crawl")
    with deployment.open_backend() as backend:
        assert_compatible(recording["values"], expand_value(read_store(backend.store)))
    check_results(recording["commands"], recorded_commands.run_query_commands(any_cli))
    check_results(recording["routes"], recorded_commands.run_query_routes(any_cli))
    check_resumed_crawl(any_cli, deployment, recording)


def test_apply_extracts_every_stored_response_again_without_a_request(any_cli, restore):
    deployment, _ = restore(any_cli, "crawl")
    with deployment.open_backend() as backend:
        old_records = read_table(backend.store, "urls")
    any_cli.get_json_row("status")
    with scenario.serve_sites() as sites:
        any_cli.run_command("apply")
    with deployment.open_backend() as backend:
        new_records = read_table(backend.store, "urls")

    assert [site.request_log for site in sites] == [[], [], []]
    stored_urls = [url for url, record in old_records.items() if record.metadata]
    assert {old_records[url].source for url in stored_urls} >= {"web", "feed", "archive"}
    for url in stored_urls:
        old, new = old_records[url], new_records[url]
        assert new.metadata.extraction_digest and not old.metadata.extraction_digest, url
        assert (new.attempts, new.removal_state) == (old.attempts, old.removal_state), url
        assert new.secured >= old.secured and is_withheld(new) >= is_withheld(old), url
        assert new.metadata.noindex_reason == old.metadata.noindex_reason, url


@pytest.mark.parametrize("clock_offset", [TEN_YEARS, -TEN_YEARS])
def test_the_crawl_resumes_at_another_time(cli, restore, clock_offset):
    deployment, recording = restore(cli, "crawl")
    cli.set_clock_offset(clock_offset)
    check_results(recording["commands"], recorded_commands.run_query_commands(cli))
    fetched_paths = check_resumed_crawl(cli, deployment, recording)
    # Their results were waiting on the bus.
    assert not set(fetched_paths) & set(scenario.CHAPTER_PATHS)


def test_commands_that_change_the_crawl_keep_their_json_fields(cli, restore):
    _, recording = restore(cli, "crawl")
    with scenario.serve_sites():
        action_fields = recorded_commands.list_action_fields(cli)
    for command, expected_fields in recording["action_fields"].items():
        assert set(expected_fields) <= set(action_fields[command]), command
