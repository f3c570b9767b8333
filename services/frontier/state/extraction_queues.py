"""A partition's two queues of stored responses: to extract again, and to read by OCR.

An entry is only a hint. The record says whether the work is still due.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...common.model.extraction import ExtractionTask
from ...common.model.record import UrlRecord
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.disclosure import may_disclose_text
from ...extraction.digests import is_digest_current
from ...extraction.ocr_support import is_ocr_installed
from .checkpoint import PartitionCheckpoint, QueueBounds
from .context import StepContext
from .url_lists import URLS_PER_CHUNK, UrlLists

_DISCARDED_PER_STEP = 100_000


def is_document_outdated(policy: CrawlPolicy, record: UrlRecord) -> bool:
    """Whether another extractor or rule made its document. A member goes with its archive."""
    metadata = record.metadata
    if not metadata or not metadata.body_key or record.source == "archive":
        return False
    settings = policy.get_crawler(record.crawler).settings
    if is_digest_current(metadata.extraction_digest, settings, record.url):
        return False
    return not is_digest_current(metadata.failed_digest, settings, record.url)


def is_ocr_due(record: UrlRecord) -> bool:
    metadata = record.metadata
    if not metadata or metadata.ocr_state != "pending" or record.source == "archive":
        return False
    return not record.is_inactive and metadata.noindex_reason != "noindex" and is_ocr_installed()


def create_extraction_task(record: UrlRecord, error_page_key: str) -> ExtractionTask:
    assert record.metadata
    return ExtractionTask(
        url=record.url,
        document_key=record.metadata.document_key,
        crawler=record.crawler,
        depth=record.depth,
        is_sitemap=record.is_sitemap,
        is_from_feed=record.source == "feed",
        is_from_connector=record.connector is not None,
        is_secured=not may_disclose_text(record),
        error_page_key=error_page_key,
    )


@dataclass(slots=True)
class ExtractionQueue:
    bounds: QueueBounds
    url_lists: UrlLists
    list_name: str

    def append_url(self, url: str) -> None:
        self.bounds.tail = self.url_lists.append_url(self.list_name, self.bounds.tail, url)

    def read_urls(self, start: int, max_count: int) -> list[str]:
        stop = min(start + max_count, self.bounds.tail)
        return self.url_lists.read_urls(self.list_name, start, stop)

    def advance_head(self, head: int) -> None:
        """Deletes the entries before `head`. An empty queue keeps no row."""
        bounds = self.bounds
        if head <= bounds.head:
            return
        if head == bounds.tail:
            head = bounds.tail = head + -head % URLS_PER_CHUNK
        self.url_lists.delete_consumed_chunks(self.list_name, bounds.head, head)
        bounds.head = head


class ExtractionQueues:
    def __init__(
        self, context: StepContext, checkpoint: PartitionCheckpoint, url_lists: UrlLists
    ) -> None:
        self._context = context
        number = url_lists.partition_number
        self.extraction = ExtractionQueue(
            checkpoint.extraction_queue, url_lists, f"extractions {number}"
        )
        self.ocr = ExtractionQueue(checkpoint.ocr_queue, url_lists, f"ocr {number}")

    def enqueue_if_due(self, record: UrlRecord) -> None:
        """An outdated scan enters the OCR queue when its new document is stored."""
        if is_document_outdated(self._context.policy, record):
            self.extraction.append_url(record.url)
        elif is_ocr_due(record):
            self.ocr.append_url(record.url)

    def discard_entries(self) -> Iterator[None]:
        """For a scan that then enqueues every due record. Yields at the end of each step."""
        for queue in self.extraction, self.ocr:
            bounds = queue.bounds
            while bounds.length:
                queue.advance_head(min(bounds.head + _DISCARDED_PER_STEP, bounds.tail))
                yield
