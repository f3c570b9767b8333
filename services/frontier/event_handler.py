"""Passes each of a partition's events to the component that applies it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..common.model.events import (
    CanonicalResolutionBatch,
    Discovery,
    DiscoveryBatch,
    Event,
    Inspection,
    ReachableUrls,
    ResultBatch,
)
from ..common.model.extraction import ExtractionResultBatch
from ..common.model.feeds import FeedResultBatch
from ..common.model.urls import canonicalize_url, create_invalid_url_key
from .records.canonical_resolution import CanonicalResolver
from .records.duplicates import format_group_key
from .records.extraction_results import ExtractionResults
from .records.feed_results import FeedResultHandler
from .records.links import LinkDiscovery
from .records.reachability import ReachabilityMarker
from .records.recrawls import ManualRecrawls
from .records.traps import TrapDetector, list_template_keys
from .scheduler.extraction_dispatcher import ExtractionDispatcher
from .scheduler.inspections import Inspections
from .scheduler.result_handler import ResultHandler
from .state.acl_table import AclTable
from .state.context import StepContext
from .state.record_table import RecordTable
from .state.tables import DuplicateGroup
from .state.write_back_cache import WriteBackCache


@dataclass(slots=True)
class EventHandler:
    context: StepContext
    records: RecordTable
    acls: AclTable
    duplicate_groups: WriteBackCache[DuplicateGroup]
    traps: TrapDetector
    links: LinkDiscovery
    recrawls: ManualRecrawls
    canonical_resolver: CanonicalResolver
    marker: ReachabilityMarker
    feed_results: FeedResultHandler
    inspections: Inspections
    results: ResultHandler
    extraction_results: ExtractionResults
    extraction_dispatchers: Sequence[ExtractionDispatcher]

    def apply_events(self, events: Sequence[Event]) -> None:
        self._prefetch_rows(events)
        for event in events:
            match event:
                case ResultBatch():
                    self.results.apply_batch(event)
                case DiscoveryBatch():
                    for link in event.links:
                        self._apply_link(link)
                case FeedResultBatch():
                    self.feed_results.apply_batch(event)
                case ExtractionResultBatch():
                    self._apply_extraction_results(event)
                case ReachableUrls():
                    self.marker.mark_urls(event)
                case Inspection():
                    self.inspections.add_request(event)
                case CanonicalResolutionBatch():
                    self.canonical_resolver.apply_resolutions(event.resolutions)

    def _apply_extraction_results(self, event: ExtractionResultBatch) -> None:
        self.extraction_results.apply_batch(event)
        if event.finished_range:
            for dispatcher in self.extraction_dispatchers:
                dispatcher.finish_batch(event.finished_range)

    def _apply_link(self, link: Discovery) -> None:
        if link.kind == "asked":
            url = self.context.policy.rewrite_url(link.url)
            if self.records.is_owned(url):
                self.recrawls.recrawl_url(url, link.date or self.context.now)
                return
        self.links.discover_link(link)

    def _prefetch_rows(self, events: Sequence[Event]) -> None:
        """Makes one read for each table instead of one for each row. Canonicalizes the links."""
        urls: list[str] = []
        fetched_urls: list[str] = []
        group_keys: list[str] = []
        template_keys: list[str] = []
        for event in events:
            if isinstance(event, DiscoveryBatch):
                # Any Kafka client may write to this topic.
                for link in event.links:
                    link.url = (
                        canonicalize_url(link.url) or create_invalid_url_key(link.url) or "%20"
                    )
                urls += [url for link in event.links for url in (link.url, link.referrer) if url]
            elif isinstance(event, CanonicalResolutionBatch):
                urls += [resolution.url for resolution in event.resolutions]
            elif isinstance(event, ExtractionResultBatch):
                urls += [url for item in event.results for url in (item.url, item.container) if url]
                group_keys += [
                    format_group_key(item.url, item.metadata.fingerprint, item.metadata.secured)
                    for item in event.results
                    if item.metadata
                ]
            elif isinstance(event, ResultBatch):
                urls += [url for outlinks in event.outlinks for url in outlinks.urls]
                for result in event.results:
                    url, metadata = result.url, result.metadata
                    fetched_urls.append(url)
                    if metadata:
                        key = format_group_key(url, metadata.fingerprint, metadata.secured)
                        group_keys.append(key)
                        template_keys += list_template_keys(url, metadata.template_fingerprint)
        owned_fetched_urls = list(filter(self.records.is_owned, fetched_urls))
        owned_urls = [*filter(self.records.is_owned, urls), *owned_fetched_urls]
        self.records.prefetch_rows(owned_urls)
        self.acls.prefetch_acls(owned_urls)
        self.duplicate_groups.prefetch_rows(group_keys)
        self.traps.prefetch_counts(template_keys, owned_fetched_urls)
