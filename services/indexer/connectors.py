"""Applies a connector's response headers to the document that the indexer stores."""

from ..common.model.batching import batch_by_size
from ..common.model.document import Document, LinkKind
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.events import ConnectorUpdate, FetchResponse, Outlinks
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.policy.feeds.connector_headers import CONNECTOR_HEADERS, parse_headers
from ..common.policy.feeds.url_keys import get_storage_key
from ..common.policy.robots_directives import parse_directives
from ..common.store.interface import Store
from ..common.store.serialization import unpack_document
from .blob_writer import BlobWriter
from .revalidation import ROBOTS_HEADER


def has_connector_headers(response: FetchResponse) -> bool:
    return not response.headers.keys().isdisjoint(CONNECTOR_HEADERS)


class ConnectorResponse:
    """Removes the connector headers from `response`, so that no blob or export holds an ACL."""

    def __init__(self, response: FetchResponse, policy: CrawlPolicy) -> None:
        headers, attempt = response.headers, response.attempt
        self._response = response
        self._parsed = parse_headers(response.url, headers, is_partial=attempt.http_status == 304)
        self.update = self._parsed.update
        acl = self.update.acl
        if acl and acl.inherit_from:
            acl.inherit_from = policy.rewrite_url(get_storage_key(acl.inherit_from))
        robots_token = policy.get_crawler(response.crawler).settings.robots_token
        directives = parse_directives(headers.get(ROBOTS_HEADER, ""), [], robots_token)
        self._link_kind: LinkKind = "nofollow" if directives.nofollow else "link"
        is_unchanged = attempt.http_status == 304 or self._parsed.skips_content
        self.keeps_content = is_unchanged and bool(response.document_key) and not attempt.reason

        response.headers = {
            name: headers[name] for name in headers if name not in CONNECTOR_HEADERS
        }
        response.is_record_secured |= bool(self.update.is_secured or self.update.acl)
        if self.keeps_content:
            response.body, response.body_key = b"", ""
            response.headers.pop("content-type", None)

    def add_to_document(self, document: Document) -> None:
        if self._parsed.metadata is not None:
            document.metadata = self._parsed.metadata
        _add_links(document, self._link_kind, self._parsed.anchor_urls)

    def update_document(self, store: Store, blob_writer: BlobWriter) -> list[Outlinks]:
        """For a response without a body. Returns the links from its headers."""
        document_key = self._response.document_key
        blob = store.get_blobs([document_key]).get(document_key) if self.keeps_content else None
        if not blob:
            return []
        document = unpack_document(blob)
        self.add_to_document(document)
        if document != unpack_document(blob):
            self.update.old_document_key = document_key
            self.update.new_document_key = blob_writer.add_document(document)
            self.update.outlink_count = sum(map(len, document.links.values()))
        url_batches = batch_by_size(self._parsed.anchor_urls, len)
        return [
            Outlinks(page_url=document.url, kind=self._link_kind, urls=urls) for urls in url_batches
        ]


def copy_connector_fields(store: Store, document_key: str, document: Document) -> None:
    """For a `document` that was parsed again from its stored body, which lacks the headers."""
    for blob in store.get_blobs([document_key]).values():
        stored_document = unpack_document(blob)
        document.metadata = stored_document.metadata
        if stored_document.links.keys() <= {"link"} and "nofollow" not in document.links:
            _add_links(document, "link", stored_document.links.get("link", []))


def adjust_metadata(metadata: DocumentMetadata, update: ConnectorUpdate, http_status: int) -> None:
    if metadata.noindex_reason == "no_text" and update.has_metadata:
        metadata.set_noindex(None)
    if http_status == 204 and not metadata.size:
        # The connector has content that was never stored, so the next fetch must be unconditional.
        metadata.clear_validators()


def _add_links(document: Document, kind: LinkKind, urls: list[str]) -> None:
    if urls:
        document.links[kind] = list(dict.fromkeys([*document.links.get(kind, ()), *urls]))
