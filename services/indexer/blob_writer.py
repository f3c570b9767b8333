"""Assigns the keys of each page's blobs, and batches their writes to the store.

The first version of a page's document and body goes in a bucket with those of neighbouring pages,
which makes them much cheaper to write and read. They keep their keys while the page is unchanged.
Later versions go in no bucket, so a bucket never grows and has few blobs to delete.
"""

from collections.abc import Mapping

from xxhash import xxh3_64_hexdigest

from ..common.model.document import Document
from ..common.model.events import FetchResponse, LeaseContext
from ..common.store.interface import BUCKET_SEPARATOR, PAGES_PER_BUCKET, Store
from ..common.store.serialization import compute_blob_key, compute_document_key, pack_document

_MAX_BUFFERED_BYTES = 32_000_000


class BlobWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._blobs: dict[str, bytes] = {}
        self._buffered_bytes = 0
        self._bucket = ""
        self._bucket_capacity = 0

    def add_page(self, document: Document, response: FetchResponse, context: LeaseContext) -> str:
        """Adds `document` and `response.body`. Returns the document's key."""
        document.body_key = compute_blob_key(response.body)
        content_key = compute_document_key(document)
        previous_key = response.document_key
        if not previous_key:
            bucket = self._allocate_bucket(response, context)
        elif previous_key.endswith(content_key):
            bucket = previous_key.removesuffix(content_key)
        else:
            bucket = ""
        document.body_key = bucket + document.body_key
        document_key = bucket + content_key
        self.add_blobs({document.body_key: response.body, document_key: pack_document(document)})
        return document_key

    def _allocate_bucket(self, response: FetchResponse, context: LeaseContext) -> str:
        if not self._bucket_capacity:
            # Derived only from the event, so that a replay produces the same keys.
            seed = f"{context.lease_id} {response.url}".encode()
            self._bucket = xxh3_64_hexdigest(seed)[:10] + BUCKET_SEPARATOR
            self._bucket_capacity = PAGES_PER_BUCKET
        self._bucket_capacity -= 1
        return self._bucket

    def close_bucket(self) -> None:
        """Call after each event."""
        self._bucket_capacity = 0

    def add_document(self, document: Document) -> str:
        """Adds `document` outside any bucket, and returns its key."""
        document_key = compute_document_key(document)
        self.add_blobs({document_key: pack_document(document)})
        return document_key

    def add_blobs(self, blobs: Mapping[str, bytes]) -> None:
        self._blobs |= blobs
        self._buffered_bytes += sum(map(len, blobs.values()))
        if self._buffered_bytes > _MAX_BUFFERED_BYTES:
            self.flush_blobs()

    def flush_blobs(self) -> None:
        if self._blobs:
            self._store.put_blobs(self._blobs)
        self._blobs, self._buffered_bytes = {}, 0
        self.close_bucket()
