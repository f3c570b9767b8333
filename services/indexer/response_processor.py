"""Turns each fetched response into stored documents, and results and outlinks for the frontier."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.events import FetchResponse, FetchResult, LeaseContext, Outlinks, ResponseBatch
from ..common.policy import error_pages
from ..common.policy.html_parsing import decode_body
from ..common.settings.schema import CrawlerSettings
from ..common.store.interface import Store
from ..common.store.serialization import compute_blob_key, decompress_blob
from ..common.store.shared_rows import load_policy
from .blob_writer import BlobWriter
from .connectors import (
    ConnectorResponse,
    adjust_metadata,
    copy_connector_fields,
    has_connector_headers,
)
from .document_metadata import complete_metadata
from .outlinks import list_outlinks
from .parse_result import ParseFunction, ParseResult
from .parsers.base import ParseRequest
from .parsers.registry import load_parser_table
from .parsers.sniffing import create_parse_request
from .revalidation import ROBOTS_HEADER, apply_robots_header
from .seen_links import SeenLinkCache

type Output = FetchResult | Outlinks


class ResponseProcessor:
    def __init__(self, store: Store, blob_writer: BlobWriter) -> None:
        self._store = store
        self._blob_writer = blob_writer
        self._seen_links = SeenLinkCache()
        self._binary_types = load_parser_table().binary_types

    def process_batch(self, batch: ResponseBatch, parse: ParseFunction) -> list[Output]:
        """The caller must flush the blob writer before it publishes the outputs."""
        self._seen_links.begin_event(batch.context)
        outputs: list[Output] = []
        for response in batch.responses:
            outputs += self._process_response(response, batch.context, parse)
        self._blob_writer.close_bucket()
        return outputs

    def _process_response(
        self, response: FetchResponse, context: LeaseContext, parse: ParseFunction
    ) -> Iterator[Output]:
        result = FetchResult(
            url=response.url,
            purpose=response.purpose,
            attempt=response.attempt,
            retry_after=response.retry_after,
        )
        connector = None
        if has_connector_headers(response):
            connector = ConnectorResponse(response, load_policy(self._store, context.rules_version))
            result.connector = connector.update
        keeps_content = connector.keeps_content if connector else result.attempt.http_status == 304
        if keeps_content and ROBOTS_HEADER in response.headers:
            robots_token = self._get_settings(response, context).robots_token
            response = apply_robots_header(self._store, response, robots_token)
        if not (response.body or response.body_key):
            yield result
            if connector:
                yield from connector.update_document(self._store, self._blob_writer)
            return

        def parse_with_connector_fields(request: ParseRequest) -> list[ParseResult]:
            parse_results = parse(request)
            document = parse_results[0].document
            if keeps_content:
                copy_connector_fields(self._store, response.document_key, document)
            if connector:
                connector.add_to_document(document)
            return parse_results

        yield from self._process_body(response, result, context, parse_with_connector_fields)

    def _process_body(
        self,
        response: FetchResponse,
        result: FetchResult,
        context: LeaseContext,
        parse: ParseFunction,
    ) -> Iterator[Output]:
        blob = response.body or self._store.get_blobs([response.body_key]).get(response.body_key)
        if not blob:
            # Garbage-collected while the event was a dead letter. The URL is fetched again.
            return
        body = decompress_blob(blob)
        if response.purpose == "robots":
            yield replace(result, robots_txt=decode_robots_txt(body))
            return

        started_at = time.monotonic()
        parsed, *members = parse(self._create_request(response, body, context))
        result.conversion_ms = int((time.monotonic() - started_at) * 1000)
        if response.purpose == "probe":
            if parsed.document.text:
                result.metadata = self._store_probe(parsed.document, response)
            yield result
            return
        outputs = self._process_document(parsed, result, response, context)
        if response.purpose == "inspect":
            yield next(outputs)  # A live check reads the links from the stored document.
            return
        yield from outputs
        for member in members:
            member_result = FetchResult(
                url=member.document.url,
                attempt=replace(response.attempt, download_ms=0),
                container=response.url,
                container_fingerprint=parsed.metadata.fingerprint,
            )
            yield from self._process_document(member, member_result, response, context)

    def _get_settings(self, response: FetchResponse, context: LeaseContext) -> CrawlerSettings:
        policy = load_policy(self._store, context.rules_version)
        return policy.get_crawler(response.crawler).settings

    def _create_request(
        self, response: FetchResponse, body: bytes, context: LeaseContext
    ) -> ParseRequest:
        settings = self._get_settings(response, context)
        request = create_parse_request(response.url, body, response.headers, settings)
        is_sitemap_probe = response.purpose == "guess"
        request.is_sitemap = is_sitemap_probe or response.purpose == "sitemap"
        request.is_sitemap_only = is_sitemap_probe or (request.is_sitemap and not response.crawler)
        request.is_seed = not response.depth
        return request

    def _process_document(
        self,
        parsed: ParseResult,
        result: FetchResult,
        response: FetchResponse,
        context: LeaseContext,
    ) -> Iterator[Output]:
        """Yields `result`, then the document's outlinks."""
        attempt = result.attempt
        if parsed.error:
            attempt.reason, attempt.detail = parsed.error.reason, parsed.error.detail
            attempt.cause = parsed.error.cause
            attempt.content_type, attempt.size = parsed.metadata.content_type, parsed.metadata.size
            if response.body_key:
                # Associates the fetcher's blob with its URL, so that a purge finds it.
                placeholder = Document(url=response.url, body_key=response.body_key)
                self._blob_writer.add_document(placeholder)
            yield result
            return
        document_key = self._store_document(parsed, response, context)
        metadata = complete_metadata(parsed, document_key, response, context.error_page_sample)
        result.metadata = metadata
        if result.connector:
            adjust_metadata(metadata, result.connector, attempt.http_status)
        if response.is_record_secured:
            metadata.redact_text()
        if parsed.redirect_to:
            attempt.reason, attempt.detail = "redirect", "meta refresh"
            attempt.redirect_to = parsed.redirect_to
        yield result
        yield from list_outlinks(self._seen_links, parsed.document, metadata, response, context)

    def _store_probe(self, document: Document, response: FetchResponse) -> DocumentMetadata:
        """The response is stored so that a later extractor can take its sample again."""
        body_key = response.body_key or compute_blob_key(response.body)
        if response.body:
            self._blob_writer.add_blobs({body_key: response.body})
        stub = Document(url=response.url, headers=response.headers, body_key=body_key)
        return DocumentMetadata(
            document_key=self._blob_writer.add_document(stub),
            body_key=body_key,
            template_fingerprint=error_pages.create_sample(document),
        )

    def _store_document(
        self, parsed: ParseResult, response: FetchResponse, context: LeaseContext
    ) -> str:
        """Returns the document's key."""
        document = parsed.document
        if document.url == response.url:
            document.headers, document.body_key = response.headers, response.body_key
            if response.body and parsed.metadata.content_type not in self._binary_types:
                return self._blob_writer.add_page(document, response, context)
            if response.body:
                # Keyed by content alone, so that identical files share a body and its preview.
                document.body_key = compute_blob_key(response.body)
                self._blob_writer.add_blobs({document.body_key: response.body})
        return self._blob_writer.add_document(document)


def decode_robots_txt(body: bytes) -> str:
    """Decodes as UTF-8 whatever the Content-Type, unless `body` has a byte-order mark."""
    return decode_body(body, "text/plain; charset=utf-8")[1]
