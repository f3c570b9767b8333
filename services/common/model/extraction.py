"""The events by which a frontier has stored responses extracted again, with no fetch."""

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from .attempt import Rejection
from .document_metadata import DocumentMetadata
from .value import Value


class ExtractionTask(Value, kw_only=True):
    """One stored response to extract."""

    url: str
    # The key of the URL's current document, which has the response's headers and its body's key.
    document_key: str
    crawler: str = ""
    depth: int = 0
    is_sitemap: bool = False
    is_from_feed: bool = False
    is_from_connector: bool = False
    # It is secured or withheld, so the result must not quote it.
    is_secured: bool = False
    # The key of the document of its host's soft-404 probe.
    error_page_key: str = ""


class QueueRange(Struct, kw_only=True, frozen=True):
    """The entries `range(start, stop)` of one of a partition's two extraction queues."""

    partition: int
    is_ocr: bool = False
    start: int
    stop: int


class ExtractionBatch(Value, kw_only=True):
    """Tasks for an indexer. The frontier sends it again until it gets the last result."""

    queue_range: QueueRange
    rules_version: int
    sent_at: float
    tasks: list[ExtractionTask]


class ExtractionResult(Value, kw_only=True):
    """The result for one task, or for one member of the archive `container`, which follows it."""

    url: str
    container: str = ""
    # The task's `document_key`. The result is void if the record has another by now.
    old_document_key: str
    digest: str
    # Exactly one of these two is set.
    metadata: DocumentMetadata | None = None
    error: Rejection | None = None
    has_new_links: bool = False
    # `hash_member_url` of each member, if it is an archive.
    member_hashes: list[str] = []
    # The probe that the page was compared with, and its sample. Empty if it is not stored.
    error_page_key: str = ""
    error_page_sample: str = ""


class ExtractionResultBatch(Value, kw_only=True):
    """Results for the records of one partition."""

    partition: int
    results: list[ExtractionResult] = []
    # Set on the last event for an ExtractionBatch.
    finished_range: QueueRange | None = None
    is_ocr: bool = False


def hash_member_url(url: str) -> str:
    """Keeps the result for an archive small, however long its members' URLs are."""
    return xxh3_64_hexdigest(url.encode())
