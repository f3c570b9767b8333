"""Extracts stored responses again, and stores the new documents. It makes no request."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from ..common.model.attempt import Attempt, Rejection
from ..common.model.batching import batch_by_size
from ..common.model.document import Document
from ..common.model.events import FetchResponse
from ..common.model.extraction import (
    ExtractionBatch,
    ExtractionResult,
    ExtractionResultBatch,
    ExtractionTask,
    hash_member_url,
)
from ..common.model.feeds import FeedEntry
from ..common.policy import error_pages
from ..common.settings.schema import CrawlerSettings
from ..common.store.interface import Store
from ..common.store.serialization import decompress_blob, unpack_document
from ..common.store.shared_rows import load_policy
from ..extraction.digests import compute_document_digest
from .blob_writer import BlobWriter
from .connectors import copy_connector_fields
from .document_metadata import complete_metadata
from .document_parser import RecordParseFunction, parse_fed_content
from .feed_entries import parse_feed_entry
from .parse_result import ParseResult
from .parsers.sniffing import create_parse_request

# A document, and the compressed body of its response.
type _StoredResponse = tuple[Document, bytes]

_MISSING_RESPONSE = Rejection(reason="conversion_failed", detail="the stored response is missing")
_RESULT_OVERHEAD_BYTES = 1000


class StoredResponseExtractor:
    """The caller must flush the blob writer before it publishes the events."""

    def __init__(self, store: Store, blob_writer: BlobWriter) -> None:
        self._store = store
        self._blob_writer = blob_writer

    def extract_batch(
        self, batch: ExtractionBatch, parse: RecordParseFunction
    ) -> list[ExtractionResultBatch]:
        queue_range = batch.queue_range
        results = self.extract_tasks(batch.tasks, batch.rules_version, parse)
        events = create_extraction_events(queue_range.partition, results)
        events = events or [ExtractionResultBatch(partition=queue_range.partition)]
        for event in events:
            event.is_ocr = queue_range.is_ocr
        events[-1].finished_range = queue_range
        return events

    def extract_tasks(
        self, tasks: Sequence[ExtractionTask], rules_version: int, parse: RecordParseFunction
    ) -> Iterator[ExtractionResult]:
        policy = load_policy(self._store, rules_version)
        keys = {key for task in tasks for key in (task.document_key, task.error_page_key) if key}
        responses = self._load_responses(list(keys))
        samples: dict[tuple[str, str], str] = {}
        for task in tasks:
            settings = policy.get_crawler(task.crawler).settings
            stored = responses.get(task.document_key)
            if not stored:
                yield _create_failure(task, settings, _MISSING_RESPONSE)
            elif task.is_from_feed:
                yield self._extract_fed_content(task, stored, settings, parse)
            else:
                probe = responses.get(task.error_page_key)
                sample_key = task.error_page_key, task.crawler
                if probe and sample_key not in samples:
                    samples[sample_key] = _create_sample(probe, settings, parse)
                yield from self._extract_page(
                    task, stored, settings, parse, samples.get(sample_key)
                )

    def _load_responses(self, document_keys: list[str]) -> dict[str, _StoredResponse]:
        """Omits a key whose document or body is missing."""
        blobs = self._store.get_blobs(document_keys)
        documents = {key: unpack_document(blob) for key, blob in blobs.items()}
        body_keys = {document.body_key for document in documents.values()} - {""}
        bodies = self._store.get_blobs(list(body_keys))
        return {
            key: (document, bodies[document.body_key])
            for key, document in documents.items()
            if document.body_key in bodies
        }

    def _extract_page(
        self,
        task: ExtractionTask,
        stored: _StoredResponse,
        settings: CrawlerSettings,
        parse: RecordParseFunction,
        sample: str | None,
    ) -> Iterator[ExtractionResult]:
        """Yields the results for an archive's members, and then that for the response itself."""
        old_document, body_blob = stored
        headers = old_document.headers
        request = create_parse_request(task.url, decompress_blob(body_blob), headers, settings)
        request.is_sitemap, request.is_seed = task.is_sitemap, not task.depth
        request.is_sitemap_only = task.is_sitemap and not task.crawler
        parsed, *members = parse(request, task.url)
        if parsed.error:
            yield _create_failure(task, settings, parsed.error)
            return
        document = parsed.document
        document.headers, document.body_key = headers, old_document.body_key
        if task.is_from_connector:
            copy_connector_fields(self._store, task.document_key, document)
        digest = parsed.metadata.extraction_digest
        for member in members:
            member_result = self._store_document(task, member, digest, "")
            member_result.container = task.url
            yield member_result
        reused_key = task.document_key if document == old_document else ""
        result = self._store_document(task, parsed, digest, sample or "", reused_key)
        result.member_hashes = [hash_member_url(member.document.url) for member in members]
        result.has_new_links = not _collect_links(document) <= _collect_links(old_document)
        if sample is not None:
            result.error_page_key, result.error_page_sample = task.error_page_key, sample
        yield result

    def _store_document(
        self,
        task: ExtractionTask,
        parsed: ParseResult,
        digest: str,
        sample: str,
        document_key: str = "",
    ) -> ExtractionResult:
        """`document_key` is set if an equal document is stored under it already."""
        result = ExtractionResult(
            url=parsed.document.url,
            old_document_key=task.document_key,
            digest=digest,
            error=parsed.error,
        )
        if parsed.error:
            return result
        document_key = document_key or self._blob_writer.add_document(parsed.document)
        response = FetchResponse(
            url=task.url,
            depth=task.depth,
            attempt=Attempt(at=0.0),
            secured=task.is_secured,
            body=b"",
        )
        result.metadata = complete_metadata(parsed, document_key, response, sample)
        if task.is_secured:
            result.metadata.redact_text()
        return result

    def _extract_fed_content(
        self,
        task: ExtractionTask,
        stored: _StoredResponse,
        settings: CrawlerSettings,
        parse: RecordParseFunction,
    ) -> ExtractionResult:
        old_document, body_blob = stored
        entry = FeedEntry(
            url=task.url,
            is_secured=task.is_secured,
            content_type=old_document.headers.get("content-type", ""),
            body_key=old_document.body_key,
        )
        parse_content = partial(parse_fed_content, parse, task.url)
        feed_result, blobs = parse_feed_entry(entry, body_blob, settings, parse_content)
        metadata, attempt = feed_result.metadata, feed_result.attempt
        if not metadata:
            assert attempt
            error = Rejection(reason=attempt.reason, detail=attempt.detail)
            return _create_failure(task, settings, error)
        self._blob_writer.add_blobs(blobs)
        return ExtractionResult(
            url=task.url,
            old_document_key=task.document_key,
            digest=metadata.extraction_digest,
            metadata=metadata,
        )


def create_extraction_events(
    partition: int, results: Iterator[ExtractionResult]
) -> list[ExtractionResultBatch]:
    batches = batch_by_size(results, lambda result: _RESULT_OVERHEAD_BYTES + 2 * len(result.url))
    return [ExtractionResultBatch(partition=partition, results=batch) for batch in batches]


def _create_failure(
    task: ExtractionTask, settings: CrawlerSettings, error: Rejection
) -> ExtractionResult:
    digest = compute_document_digest(settings, task.url, is_archive=False)
    return ExtractionResult(
        url=task.url, old_document_key=task.document_key, digest=digest, error=error
    )


def _create_sample(
    probe: _StoredResponse, settings: CrawlerSettings, parse: RecordParseFunction
) -> str:
    old_document, body_blob = probe
    url, body = old_document.url, decompress_blob(body_blob)
    document = parse(create_parse_request(url, body, old_document.headers, settings), url)[
        0
    ].document
    return error_pages.create_sample(document) if document.text else ""


def _collect_links(document: Document) -> set[str]:
    return set(chain.from_iterable(document.links.values()))
