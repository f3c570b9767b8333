"""A 400 from a real node is attributed to the page only if the index accepts an ordinary page."""

import pytest

from crawlsight.common.bus.interface import OPENSEARCH_GROUP
from crawlsight.common.bus.topics import Topic
from crawlsight.sinks import rejections
from tests.support.cli import wait_until

TEXT_FIELD = {"type": "text", "analyzer": "words"}


def step_until_logged(runner, caplog, message):
    wait_until(lambda: runner.run_step() or message in caplog.text, timeout=30)


@pytest.mark.parametrize("setting", ["index.default_pipeline", "index.final_pipeline"])
def test_a_missing_pipeline_deletes_nothing_and_is_retried(frontier, index, caplog, setting):
    with frontier.open_runner() as runner:
        frontier.save_pages({"a": "one", "b": "two", "secured": "three"})
        assert frontier.run_until_caught_up(runner)
        index.send_request("PUT", "/_settings", **{setting: "missing"})
        frontier.save_pages({"a": "changed", "new": "four"})
        step_until_logged(runner, caplog, "[missing] does not exist")
        assert index.read_texts() == {"a": "one", "b": "two", "secured": "three"}

        # Deletions need no pipeline, so they do not wait for it.
        frontier.save_pages({"secured": "three"}, secured=True)
        wait_until(lambda: runner.run_step() or "secured" not in index.read_texts(), timeout=30)
        assert (
            frontier.backend.bus.get_consumer_lag([Topic.CHANGES], OPENSEARCH_GROUP).message_count
            == 2
        )

        index.send_request("PUT", "/_settings", **{setting: None})
        assert frontier.run_until_caught_up(runner)
        assert index.read_texts() == {"a": "changed", "b": "two", "new": "four"}


def test_a_mapping_that_rejects_every_page_deletes_nothing(frontier, index, caplog):
    with frontier.open_runner() as runner:
        frontier.save_pages({"a": "one"})
        assert frontier.run_until_caught_up(runner)
        text_field = TEXT_FIELD | {"fields": {"number": {"type": "long"}}}
        index.send_request("PUT", "/_mapping", properties={"text": text_field})
        frontier.save_pages({"a": "changed"})
        step_until_logged(runner, caplog, "mapper_parsing_exception")
        assert index.read_texts() == {"a": "one"}
        assert not frontier.run_until_caught_up(runner, stall_timeout=0.1)


@pytest.mark.parametrize("max_urls", [100, 1])
def test_a_rejected_page_returns_once_the_index_accepts_it(frontier, index, monkeypatch, max_urls):
    monkeypatch.setattr(rejections, "MAX_REJECTED_URLS", max_urls)
    long_text = "word " * 10_000

    def set_keyword_options(**options):
        text_field = TEXT_FIELD | {"fields": {"whole": {"type": "keyword", **options}}}
        index.send_request("PUT", "/_mapping", properties={"text": text_field})

    with frontier.open_runner() as runner:
        assert frontier.run_until_caught_up(runner)
        set_keyword_options()
        frontier.save_pages({"short": "one", "long": long_text, "longer": long_text * 2})
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"short": "one"}
    set_keyword_options(ignore_above=100)
    with frontier.open_runner() as runner:
        assert frontier.run_until_caught_up(runner) and index.read_texts().keys() == {
            "short",
            "long",
            "longer",
        }
    assert rejections.load_rejected_urls(frontier.backend.store, OPENSEARCH_GROUP) == set()
