"""Builds the documents of the records that pass the access check."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from ...common.model.document import Document
from ...common.model.feeds import choose_title
from ...common.model.record import UrlRecord, decode_record
from ...common.policy.disclosure import may_disclose_text
from ...common.store.documents import StoredContent, load_stored_content
from ...common.store.interface import Store, Table
from ...common.store.serialization import decompress_blob
from ...extraction.text_markdown import render_text_markdown
from ..projection.snapshot import ProjectionSnapshot
from ..reports.permissions import Permissions
from ..reports.url_rows import format_rfc3339
from .document_rows import DocumentRow, describe_document_acls

_HASH_LENGTH = 32


def has_document(record: UrlRecord, *, include_secured: bool) -> bool:
    is_indexed = record.indexed and record.metadata is not None and not record.exclusion
    return is_indexed and may_disclose_text(record, is_authorized=include_secured)


class DocumentLoader:
    def __init__(self, snapshot: ProjectionSnapshot, store: Store, *, include_secured: bool):
        """The caller checks the rights that include_secured needs."""
        self._policy = snapshot.policy
        self._permissions = Permissions(snapshot)
        self._store = store
        self._include_secured = include_secured

    def load_documents(self, records: Sequence[UrlRecord]) -> Iterator[DocumentRow]:
        """Keeps the order of `records`, and omits those that have no document."""
        records = [
            each for each in records if has_document(each, include_secured=self._include_secured)
        ]
        content = load_stored_content(self._store, records, self._policy)
        body_keys = {
            record.url: content.documents[record.url].body_key
            for record in records
            if record.url in content.documents and _is_html(record)
        }
        bodies = self._store.get_blobs(list(filter(None, body_keys.values())))
        for record in records:
            if record.url in content.documents:
                yield self._build_row(record, content, bodies.get(body_keys.get(record.url, "")))
            else:
                yield from self._load_newer_document(record)

    def _load_newer_document(self, record: UrlRecord) -> Iterator[DocumentRow]:
        """A blob can be superseded and garbage-collected while a long export runs."""
        for row in self._store.read_rows(Table.URLS, [record.url]).values():
            current_record = decode_record(row)
            # The snapshot's access lists do not apply to a newer text.
            if current_record.version > record.version and not current_record.secured:
                yield from self.load_documents([current_record])

    def _build_row(
        self, record: UrlRecord, content: StoredContent, packed_body: bytes | None
    ) -> DocumentRow:
        assert record.metadata
        document = content.documents[record.url]
        source_metadata = content.feed_metadata.get(record.url, {}) | document.metadata
        title = choose_title(document, source_metadata)
        acls = []
        if record.secured:
            acls = describe_document_acls(self._permissions.get_acl_chain(record))
        return DocumentRow(
            url=record.url,
            version=record.version,
            content_hash=_compute_content_hash(title, document),
            title=title or None,
            description=document.description or None,
            text=document.text,
            markdown=self._render_markdown(record, document, packed_body),
            headings=document.headings,
            metadata=document.page_metadata | source_metadata,
            language=record.metadata.language or None,
            content_type=record.metadata.content_type or None,
            last_modified=format_rfc3339(record.metadata.modified_at),
            last_crawled=format_rfc3339(record.outcome.at if record.outcome else 0.0),
            collections=self._policy.list_collections(record.url),
            display_url=record.display_url or None,
            secured=record.secured,
            acl=acls,
            denied_to_all=record.secured and not acls,
            noarchive=document.no_archive,
            max_snippet_length=document.max_snippet_length,
            snippet_text=document.get_restricted_snippet_text(),
        )

    def _render_markdown(
        self, record: UrlRecord, document: Document, packed_body: bytes | None
    ) -> str:
        assert record.metadata
        media_type = record.metadata.content_type
        markdown = document.markdown
        if packed_body and not markdown:
            # Imported here, because listing the commands loads every report.
            from ...extraction.html_limits import HtmlTooLargeError
            from ...extraction.markdown import render_markdown

            settings = self._policy.get_crawler(record.crawler).settings
            content_type = document.headers.get("content-type")
            body = decompress_blob(packed_body)
            # Version 0.1 had other limits, so it may have stored such a page.
            with suppress(HtmlTooLargeError):
                markdown = render_markdown(body, content_type, record.url, settings)
        return markdown or render_text_markdown(document.text, media_type, record.url)


def _is_html(record: UrlRecord) -> bool:
    return record.metadata is not None and "html" in record.metadata.content_type


def _compute_content_hash(title: str, document: Document) -> str:
    content = msgspec.msgpack.encode((title, document.description, document.text))
    return hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]
