"""Deletes every version of a purged URL's documents, bodies, previews and metadata.

No record references a superseded version, but each document and feed batch contains its URLs.
Unlike garbage collection, this needs no grace period, because it deletes only purged URLs' blobs.
"""

import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, compress

import msgspec
import numpy as np
import zstandard
from xxhash import xxh3_64_intdigest

from ..common.model.events import ResultBatch
from ..common.model.feeds import FEED_BATCH_PREFIX
from ..common.model.host import Host
from ..common.policy.preview_formats import get_preview_key
from ..common.runtime.backend import Backend
from ..common.store.interface import Store, Table
from ..common.store.serialization import decompress_blob, unpack_entries
from .blob_gc import GRACE_PERIOD_SECONDS, drain_pipeline, list_blob_keys, mark_referenced_blobs

# An unreferenced blob may be as large as max_download_size.
_BLOBS_PER_READ = 10


class _DocumentReference(msgspec.Struct):
    """The fields of a stored `Document` that reference its URL and its body."""

    url: str
    body_key: str = msgspec.field(default="", name="copy")


class _ReferencedKeys:
    """A set of 64-bit hashes. A bitmap's false positives would leave purged content behind."""

    def __init__(self) -> None:
        self._hashes = array("Q")

    def add_keys(self, keys: Sequence[str]) -> None:
        self._hashes.extend(map(_hash_key, keys))

    def sort_hashes(self) -> None:
        np.frombuffer(self._hashes, np.uint64).sort()

    def select_unreferenced(self, keys: Sequence[str]) -> list[str]:
        """Call `sort_hashes` first."""
        referenced_hashes = np.frombuffer(self._hashes, np.uint64)
        key_hashes = np.fromiter(map(_hash_key, keys), np.uint64, len(keys))
        starts = referenced_hashes.searchsorted(key_hashes, "left")
        ends = referenced_hashes.searchsorted(key_hashes, "right")
        return list(compress(keys, starts == ends))


def delete_purged_blobs(backend: Backend, prefixes: tuple[str, ...]) -> Iterator[bool]:
    """Yields True after each unit of work, and False while it waits."""
    store = backend.store
    put_before = time.time()
    referenced_keys = _ReferencedKeys()
    yield from drain_pipeline(backend)
    referenced_keys.add_keys(list(_list_deferred_keys(store)))
    yield from mark_referenced_blobs(store, referenced_keys.add_keys)
    referenced_keys.sort_hashes()
    for keys in store.scan_blobs():
        for batch in batched(
            referenced_keys.select_unreferenced(keys), _BLOBS_PER_READ, strict=False
        ):
            for key, blob in store.get_blobs(batch).items():
                _delete_if_purged(store, key, blob, prefixes, referenced_keys, put_before)
            # This covers old metadata whose feed batch has been collected.
            store.delete_blobs(batch, put_before - GRACE_PERIOD_SECONDS)
            yield True
        yield True


def _delete_if_purged(
    store: Store,
    key: str,
    blob: bytes,
    prefixes: tuple[str, ...],
    referenced_keys: _ReferencedKeys,
    put_before: float,
) -> None:
    references = [
        reference for reference in _read_references(key, blob) if reference.url.startswith(prefixes)
    ]
    if not references:
        return
    content_keys = [reference.body_key for reference in references if reference.body_key]
    preview_keys = [get_preview_key(content_key) for content_key in content_keys]
    # The content is deleted first, because after a crash only this blob references it.
    store.delete_blobs(referenced_keys.select_unreferenced(content_keys + preview_keys), put_before)
    store.delete_blobs([key], put_before)


def _read_references(key: str, blob: bytes) -> list[_DocumentReference]:
    """Returns [] for a blob that is neither a document nor a feed batch."""
    if key.startswith(FEED_BATCH_PREFIX):
        return [
            _DocumentReference(entry.url, content_key)
            for entry in unpack_entries(blob)
            for content_key in (entry.body_key, entry.metadata_key)
        ]
    with suppress(zstandard.ZstdError, ValueError, msgspec.DecodeError):
        return [msgspec.msgpack.decode(decompress_blob(blob), type=_DocumentReference)]
    return []


def _list_deferred_keys(store: Store) -> Iterator[str]:
    """Yields the keys in results that wait for their host's probe, which no record has yet."""
    for page in store.scan_rows(Table.HOSTS):
        hosts = [msgspec.json.decode(row, type=Host) for row in page.values()]
        row_keys = [
            host.get_deferred_event_key(index)
            for host in hosts
            for index in range(host.deferred_event_count)
        ]
        for row in store.read_rows(Table.URL_LISTS, row_keys).values():
            [encoded_event] = msgspec.json.decode(row, type=list[str])
            for result in msgspec.json.decode(encoded_event, type=ResultBatch).results:
                yield from list_blob_keys(result.metadata)


def _hash_key(key: str) -> int:
    return xxh3_64_intdigest(key.encode())
