"""Holds the pages that were fetched before their host's probe returned, and then classifies them.

No record changes until then, so a soft 404 never enters the index or replaces a good document,
and its links are checked as they would have been if the probe had returned first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import json
from msgspec.structs import replace

from ...common.model.events import FetchResult, Outlinks, ResultBatch
from ...common.model.host import Host
from ...common.model.value import encode_json
from ...common.policy import error_pages
from ..records.fetch_results import FetchResults, is_result_current
from ..records.links import LinkDiscovery
from ..records.traps import TrapDetector
from ..state import host_health
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.record_table import RecordTable
from ..state.stored_documents import StoredDocuments
from ..state.url_lists import UrlLists
from .probes import HostProbes

# A host with this many deferred events gets no more page leases until its probe returns.
MAX_EVENTS_PER_HOST = 20
# Older results are fetched again: no record names their blobs, which are collected after an hour.
_MAX_AGE_SECONDS = 1800.0


@dataclass(slots=True)
class DeferredResults:
    context: StepContext
    records: RecordTable
    # Each event is the only element of a row in this table.
    url_lists: UrlLists
    queues: HostQueues
    documents: StoredDocuments
    traps: TrapDetector
    links: LinkDiscovery
    fetch_results: FetchResults
    probes: HostProbes

    def must_defer(self, host: Host, crawler: str) -> bool:
        is_down = host_health.find_outage(host, self.context) is not None
        return self.probes.is_soft_404_probe_pending(host, crawler) and not is_down

    def defer_event(self, host: Host, event: ResultBatch) -> None:
        """Stores the event, and follows at once the links that no classification could exclude."""
        results_by_url = {result.url: result for result in event.results}
        for record in self.records.list_rows(results_by_url):
            if record.pending:
                priority = record.pending.priority
                queue = self.probes.get_probe_queue(host, event.context.crawler, priority)
                self.queues.append_url(host, queue, record.url)
        deferred_outlinks = []
        for outlinks in event.outlinks:
            if not self._follow_outlinks_early(outlinks, results_by_url.get(outlinks.page_url)):
                deferred_outlinks.append(outlinks)
        if event.results or deferred_outlinks:
            deferred_event = replace(event, outlinks=deferred_outlinks)
            self._store_event(host, host.deferred_event_count, deferred_event)
            host.deferred_event_count += 1

    def discard_purged_results(self, host: Host) -> None:
        for index, event in enumerate(self._load_events(host)):
            self._store_event(host, index, event)

    def release_events(self, host: Host) -> None:
        """Applies the deferred events, if the probe has returned or the host is down."""
        is_down = host_health.find_outage(host, self.context) is not None
        urls = self.probes.remove_finished_queues(host, is_host_down=is_down)
        old_pending_fetches = [(record, record.pending) for record in self.records.list_rows(urls)]
        events = self._load_events(host)
        if not any(self.must_defer(host, event.context.crawler) for event in events):
            self._delete_events(host)
            for event in events:
                if self._is_event_current(event):
                    self._apply_event(host, event)
        for record, pending in old_pending_fetches:
            if pending and record.pending is pending:
                self.queues.enqueue_record(record)

    def mark_soft_404s(self, host: Host, results: Sequence[FetchResult]) -> None:
        if not host.error_page_sample:
            return
        candidates = {
            result.url: result.metadata
            for result in results
            if result.metadata and not result.container
            if result.metadata.noindex_reason in ("", "soft_404")
        }
        documents = self.documents.load_documents(candidates.values())
        for url, metadata in candidates.items():
            record, document = self.records.get_row(url), documents.get(metadata.document_key)
            if not record or not document:
                continue
            if error_pages.matches_sample(document, record.depth, host.error_page_sample):
                metadata.set_noindex(error_pages.SAMPLE_MATCH)

    def _follow_outlinks_early(self, outlinks: Outlinks, result: FetchResult | None) -> bool:
        """True if the links need not be followed again. A depth other than 0 may still decrease."""
        page = self.records.get_row(outlinks.page_url)
        if not page or not result or not result.metadata:
            return False
        if self.traps.may_reject_links(page, outlinks.urls):
            return False
        # Links inherit a page's security, which its record has only once the result is applied.
        if page.secured or result.metadata.secured or result.connector:
            return False
        self.links.follow_outlinks(outlinks)
        return page.depth == 0

    def _apply_event(self, host: Host, event: ResultBatch) -> None:
        self.mark_soft_404s(host, event.results)
        for result in event.results:
            record = self.records.get_row(result.url)
            if result.container:
                self.fetch_results.apply_member_result(result)
            elif record and is_result_current(record, event.context.lease_id):
                self.fetch_results.apply_result(record, result)
        for outlinks in event.outlinks:
            self.links.follow_outlinks(outlinks)

    def _is_event_current(self, event: ResultBatch) -> bool:
        crawler_state = self.context.crawl_state.get_crawler_state(event.context.crawler)
        if event.context.round < crawler_state.generation:
            return False
        min_attempt_time = self.context.now - _MAX_AGE_SECONDS
        return all(result.attempt.at > min_attempt_time for result in event.results)

    def _store_event(self, host: Host, index: int, event: ResultBatch) -> None:
        """Omits the results of purged pages, which have no record."""
        results = [
            result
            for result in event.results
            if self.records.get_row(result.container or result.url)
        ]
        encoded_event = encode_json(replace(event, results=results))
        self.url_lists.put_row(host.get_deferred_event_key(index), [encoded_event])

    def _load_events(self, host: Host) -> list[ResultBatch]:
        keys = [host.get_deferred_event_key(index) for index in range(host.deferred_event_count)]
        rows = self.url_lists.list_rows(keys)
        return [json.decode(encoded, type=ResultBatch) for row in rows for encoded in row]

    def _delete_events(self, host: Host) -> None:
        for index in range(host.deferred_event_count):
            self.url_lists.put_row(host.get_deferred_event_key(index), None)
        host.deferred_event_count = 0
