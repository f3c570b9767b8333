"""Loads cached copies and previews, for the records that pass the access check."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from ...common.model.document import Document
from ...common.model.record import UrlRecord
from ...common.policy.disclosure import may_serve_copy
from ...common.policy.preview_formats import list_preview_keys
from ...common.store.documents import load_stored_content
from ...common.store.interface import Store
from ...common.store.serialization import decompress_blob
from ..projection.snapshot import ProjectionSnapshot

_BATCH_SIZE = 100
_MAX_BATCH_BYTES = 8_000_000


class CachedCopy(NamedTuple):
    record: UrlRecord
    document: Document
    body: bytes


def has_public_copy(snapshot: ProjectionSnapshot, record: UrlRecord) -> bool:
    has_body = bool(record.metadata and record.metadata.body_key)
    has_copy = has_body and record.source in ("web", "feed")
    return has_copy and may_serve_copy(record) and not _has_restricted_member(snapshot, record)


def _has_restricted_member(snapshot: ProjectionSnapshot, archive: UrlRecord) -> bool:
    """An archive's copy contains every member, including those that the rules exclude."""
    if not archive.archive_member_count:
        return False
    rows = snapshot.execute_query(
        """SELECT 1 FROM urls CROSS JOIN classes ON classes.id = class
           WHERE url > ?1 || '!/' AND url < ?1 || '!0' AND (
               is_secured OR reason IN ('do_not_crawl', 'noindex')
               OR url IN (SELECT url FROM no_archive)
           ) LIMIT 1""",
        [archive.url],
    )
    return rows.fetchone() is not None


def load_cached_copies(
    snapshot: ProjectionSnapshot, store: Store, records: Iterable[UrlRecord]
) -> Iterator[CachedCopy]:
    """Yields the last successful response of each public page that has one."""
    public_records = (record for record in records if has_public_copy(snapshot, record))
    for batch in batched(public_records, _BATCH_SIZE, strict=False):
        batch_bytes = sum(record.metadata.size for record in batch if record.metadata)
        if batch_bytes <= _MAX_BATCH_BYTES:
            yield from _load_batch(store, batch)
            continue
        for record in batch:
            yield from _load_batch(store, [record])


def _load_batch(store: Store, records: Sequence[UrlRecord]) -> Iterator[CachedCopy]:
    pages = _load_archivable_pages(store, records)
    body_keys = {record.url: record.metadata.body_key for record, _ in pages if record.metadata}
    bodies = store.get_blobs(list(body_keys.values()))
    for record, document in pages:
        compressed_body = bodies.get(body_keys[record.url])
        if compressed_body:
            yield CachedCopy(record, document, decompress_blob(compressed_body))


def load_preview_image(store: Store, record: UrlRecord) -> bytes | None:
    """Returns the PNG of a file's first page, which may stay stored after access to it ends."""
    if not may_serve_copy(record) or not _load_archivable_pages(store, [record]):
        return None
    return next(iter(store.get_blobs(list_preview_keys(record.metadata)).values()), None)


def _load_archivable_pages(
    store: Store, records: Sequence[UrlRecord]
) -> list[tuple[UrlRecord, Document]]:
    """Omits the records whose document is missing or has a noarchive directive."""
    documents = load_stored_content(store, records).documents
    pages = [(record, documents[record.url]) for record in records if record.url in documents]
    return [(record, document) for record, document in pages if not document.no_archive]
