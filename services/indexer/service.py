"""The indexer service: stores responses and feed entries as documents, then publishes results."""

import time
from collections import defaultdict
from functools import partial

from ..common.bus.routing import EventConsumer, publish_events
from ..common.bus.topics import GROUP_TOPICS, Topic, compute_partition
from ..common.model.events import ResponseBatch, ResultBatch
from ..common.model.extraction import ExtractionBatch, ExtractionResultBatch
from ..common.model.feeds import FeedBatch, FeedReceipt, FeedResult, FeedResultBatch
from ..common.model.urls import get_site
from ..common.runtime.backend import Backend
from ..common.runtime.service_loop import IDLE_SECONDS
from ..common.settings.schema import DEFAULT_CRAWLER
from ..common.store.shared_rows import load_policy
from .blob_writer import BlobWriter
from .document_parser import DocumentParser, parse_fed_content
from .feed_entries import parse_feed_entry
from .ocr.worker import OcrWorker
from .response_processor import ResponseProcessor
from .result_events import create_result_events
from .stored_responses import StoredResponseExtractor, create_extraction_events

# Small leases share a round trip to the store and the bus, which takes longer than parsing them.
_FLUSH_INTERVAL_SECONDS = 0.03


class Indexer:
    def __init__(self, backend: Backend) -> None:
        self._bus, self._store = backend
        self.consumer = EventConsumer(self._bus, GROUP_TOPICS["indexer"], "indexer")
        self._parser = DocumentParser(self._store)
        self._ocr_worker = OcrWorker(self._store)
        self._blob_writer = BlobWriter(self._store)
        self._response_processor = ResponseProcessor(self._store, self._blob_writer)
        self._extractor = StoredResponseExtractor(self._store, self._blob_writer)
        self._pending_events: list[ResultBatch | ExtractionResultBatch] = []

    def run_step(self) -> None:
        events = self.consumer.poll_events(IDLE_SECONDS)
        flush_at = time.monotonic() + _FLUSH_INTERVAL_SECONDS
        for _, event in events:
            if isinstance(event, FeedBatch):
                self._process_feed_batch(event)
            elif isinstance(event, ResponseBatch):
                self._process_response_batch(event)
            elif isinstance(event, ExtractionBatch):
                self._process_extraction_batch(event)
            if time.monotonic() >= flush_at:
                self._flush_results()
                flush_at = time.monotonic() + _FLUSH_INTERVAL_SECONDS
        self._pending_events += self._ocr_worker.collect_results()
        self._flush_results()
        self.consumer.commit_offsets()

    def close(self) -> None:
        self._ocr_worker.close()
        self._parser.close()
        self.consumer.close()

    def _flush_results(self) -> None:
        self._blob_writer.flush_blobs()
        publish_events(self._bus, self._pending_events)
        self._pending_events = []

    def _process_response_batch(self, batch: ResponseBatch) -> None:
        parse = partial(self._parser.parse_body, sent_at=batch.sent_at)
        # Only documents from the same extractor show whether a page has changed. So an outdated
        # one is extracted again, and the frontier applies that before the new response.
        tasks = [
            response.outdated_document
            for response in batch.responses
            if response.outdated_document and (response.body or response.body_key)
        ]
        for task in tasks:
            results = self._extractor.extract_tasks([task], batch.context.rules_version, parse)
            self._pending_events += create_extraction_events(
                self._find_partition(task.url), results
            )
        outputs = self._response_processor.process_batch(batch, parse)
        self._pending_events += create_result_events(batch, outputs)

    def _process_extraction_batch(self, batch: ExtractionBatch) -> None:
        if batch.queue_range.is_ocr:
            self._ocr_worker.submit_batch(batch)
        else:
            parse = partial(self._parser.parse_body, sent_at=batch.sent_at)
            self._pending_events += self._extractor.extract_batch(batch, parse)

    def _find_partition(self, url: str) -> int:
        return compute_partition(get_site(url), self._bus.get_partition_count(Topic.RESULTS))

    def _process_feed_batch(self, batch: FeedBatch) -> None:
        policy = load_policy(self._store, batch.rules_version)
        settings = policy.get_crawler(DEFAULT_CRAWLER).settings
        body_keys = [entry.body_key for entry in batch.entries if entry.body_key]
        body_blobs = self._store.get_blobs(body_keys)
        parse = partial(self._parser.parse_body, sent_at=batch.sent_at)
        results_by_partition: dict[int, list[FeedResult]] = defaultdict(list)
        for entry in batch.entries:
            result = FeedResult(entry=entry)
            if entry.action == "add" and not batch.feed.is_url_feed:
                body_blob = body_blobs.get(entry.body_key)
                parse_content = partial(parse_fed_content, parse, entry.url)
                result, blobs = parse_feed_entry(entry, body_blob, settings, parse_content)
                self._blob_writer.add_blobs(blobs)
            results_by_partition[self._find_partition(entry.url)].append(result)
        self._blob_writer.flush_blobs()
        result_batches = [
            FeedResultBatch(feed=batch.feed, results=results)
            for results in results_by_partition.values()
        ]
        publish_events(self._bus, result_batches)
        receipt = FeedReceipt(feed_number=batch.feed.number, batch_index=batch.batch_index)
        publish_events(self._bus, [receipt])
