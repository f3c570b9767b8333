"""Stores a feed, and optionally waits until its documents are in the search index."""

import math
from collections.abc import Callable
from contextlib import closing, suppress

from msgspec.structs import asdict

from ..common.bus.topics import Topic
from ..common.errors import CrawlsightError, NotInitializedError
from ..common.model.feeds import Feed
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.runtime.backend import Backend
from ..common.settings.schema import Settings
from ..common.store.shared_rows import load_crawl_state, load_datasource
from ..feeds.ingestion import FeedIngester, FeedRejectedError
from ..reporter.reports.feeds import FeedProblem, describe_feed
from .apply import apply_edit, load_stored_rules
from .coordinator_client import CoordinatorClient, PendingCommand
from .fetch_completion import wait_for_fetches
from .request_types import FeedRequest
from .result_types import FeedResult
from .rule_versions import create_file_edit

_SAMPLE_SIZE = 5


def submit_feed(
    coordinator: CoordinatorClient,
    request: FeedRequest,
    *,
    load_initial_settings: Callable[[], Settings | None] = lambda: None,
) -> FeedResult:
    """Returns once the feed is durable, or with request.wait once it is searchable.

    A store without rules gets the result of load_initial_settings, or else the defaults.
    """
    stored_rules = load_stored_rules(coordinator.deployment)
    initial_edit = create_file_edit(None if stored_rules else load_initial_settings())
    policy = CrawlPolicy(stored_rules or initial_edit(None, None))
    with closing(FeedIngester(coordinator.deployment, policy)) as ingester:
        ingester.feed.is_awaited = request.wait
        try:
            ingester.parse_feed(request.xml_chunks, request.form_fields)
        except FeedRejectedError:
            if request.wait and stored_rules:
                process_stored_feeds(coordinator)
            raise
        if not stored_rules:
            apply_edit(coordinator, initial_edit, yes=True)
        ingester.commit_feed()
        if request.wait:
            return _wait_until_indexed(coordinator, ingester)
        return _build_result(ingester.feed)


def count_waiting_feeds(coordinator: CoordinatorClient) -> int:
    """The count includes any other command that the coordinator has not read."""
    with suppress(NotInitializedError), coordinator.deployment.open_backend() as backend:
        unread_count = backend.bus.get_consumer_lag([Topic.COMMANDS], "frontier").message_count
        crawl_state = load_crawl_state(backend.store)
        return unread_count + crawl_state.last_received_feed - crawl_state.last_finished_feed
    return 0


def process_stored_feeds(coordinator: CoordinatorClient) -> None:
    """Waits until all stored feeds are applied, and starts services if none are running."""
    with coordinator.open_command() as pending:
        _wait_for_stored_feeds(pending)


def _build_result(feed: Feed) -> FeedResult:
    return FeedResult(**asdict(describe_feed(feed)))


def _wait_until_indexed(coordinator: CoordinatorClient, ingester: FeedIngester) -> FeedResult:
    is_url_feed = ingester.feed.is_url_feed
    with coordinator.open_command(allow_fetches=is_url_feed) as pending:
        _wait_for_stored_feeds(pending)
        if is_url_feed and pending.has_local_reports:
            added_urls = (entry.url for entry in ingester.iter_entries() if entry.action == "add")
            try:
                wait_for_fetches(pending, added_urls)
            except CrawlsightError as error:
                message = f"The feed is stored; do not send it again. {error}"
                raise CrawlsightError(message) from None
        feed = _reload_feed(pending.backend, ingester.feed)
        result = _build_result(feed)
        if pending.has_local_reports:
            result.not_indexed, result.not_indexed_sample = _find_unindexed(coordinator, ingester)
    if feed.error:
        raise CrawlsightError(f"The feed failed: {feed.error}. Send it again.")
    return result


def _wait_for_stored_feeds(pending: PendingCommand) -> None:
    bus, store = pending.backend
    initial_lag = bus.get_consumer_lag([Topic.COMMANDS], "frontier")

    def are_commands_consumed() -> bool:
        return bus.get_consumer_lag([Topic.COMMANDS], "frontier").has_caught_up_with(initial_lag)

    pending.always_starts_services = True
    pending.wait_until(are_commands_consumed, math.inf)
    pending.acknowledged_state = load_crawl_state(store)
    last_feed = pending.acknowledged_state.last_received_feed
    pending.wait_until(
        lambda: pending.load_visible_state().last_finished_feed >= last_feed, math.inf
    )


def _reload_feed(backend: Backend, feed: Feed) -> Feed:
    """Returns the datasource's copy of `feed`, which has its final state."""
    datasource = load_datasource(backend.store, feed.datasource)
    matches = (stored for stored in datasource.feeds if stored.request_id == feed.request_id)
    return next(matches, feed)


def _find_unindexed(
    coordinator: CoordinatorClient, ingester: FeedIngester
) -> tuple[int, list[FeedProblem]]:
    """Returns the number of the feed's documents that are not indexed, and a sample of them."""
    document_count = 0
    sample: list[FeedProblem] = []
    with coordinator.open_snapshot() as snapshot:
        has_unindexed = any(
            not url_class.is_indexed and url_class.reason != "deleted"
            for url_class in snapshot.url_classes
            if url_class.datasource == ingester.feed.datasource
        )
        if not has_unindexed:
            return 0, []
        for entry in ingester.iter_entries():
            record = snapshot.get_record(entry.url) if entry.action == "add" else None
            if not record or record.indexed:
                continue
            document_count += 1
            if document_count <= _SAMPLE_SIZE:
                detail = record.detail or None
                sample.append(FeedProblem(url=record.url, reason=record.reason, detail=detail))
    return document_count, sample
