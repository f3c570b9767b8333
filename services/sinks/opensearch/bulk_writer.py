"""Writes documents with the bulk API, and tells a rejected page from an unusable index.

opensearch-py's bulk helpers neither split a request after a 413 nor prefix each request with an
operation, so this module builds the requests.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from opensearchpy import TransportError

from ..interface import PartialWriteError, SinkUnavailableError, WriteResult
from .client import OpenSearchClient, describe_error
from .documents import FIELDS

log = logging.getLogger(__name__)

# A bulk request creates a missing index, without the mapping, unless one of its operations
# requires an alias. This operation does, and has no other effect: no document has its id.
_PREVENT_AUTO_CREATE = b'{"update":{"_id":"none","require_alias":true}}\n{"doc":{}}\n'
# The probe passes through pipelines and the mapping like a page. Its condition then fails with a
# conflict, as no document has that id, so it is never stored.
_PROBE_ACTION = b'{"index":{"_id":"none","if_seq_no":0,"if_primary_term":1}}\n'
_PROBE_DOCUMENT = {
    **dict.fromkeys(FIELDS, "example"),
    "url": "https://example.com/",
    "size": 1,
    "last_modified": 0,
    "last_crawled": 0,
    "secured": False,
}
_RESPONSE_FILTER = "error,items.*.status,items.*.error"

BulkItem = dict[str, Any]


class BulkOperation(NamedTuple):
    url: str
    version: int
    # The document as JSON, or None for a deletion.
    source: bytes | None = None

    def to_ndjson(self) -> bytes:
        action = {
            # A URL can be longer than the 512 bytes that an id may have.
            "_id": sha256(self.url.encode()).hexdigest(),
            "version": self.version,
            # An equal version must be accepted, as settings change a document but not its record.
            "version_type": "external_gte",
        }
        if self.source is None:
            return msgspec.json.encode({"delete": action}) + b"\n"
        return b"%b\n%b\n" % (msgspec.json.encode({"index": action}), self.source)


class BulkWriter:
    def __init__(self, client: OpenSearchClient, index_name: str, max_request_bytes: int) -> None:
        self._client = client
        self._index_name = index_name
        self._max_batch_bytes = max_request_bytes - len(_PREVENT_AUTO_CREATE)

    def write_operations(self, operations: Iterable[BulkOperation]) -> Iterator[WriteResult]:
        batch: list[BulkOperation] = []
        payloads: list[bytes] = []
        batch_bytes = 0
        for operation in operations:
            payload = operation.to_ndjson()
            if batch and batch_bytes + len(payload) > self._max_batch_bytes:
                yield from self._write_batch(batch, payloads)
                batch, payloads, batch_bytes = [], [], 0
            batch.append(operation)
            payloads.append(payload)
            batch_bytes += len(payload)
        if batch:
            yield from self._write_batch(batch, payloads)

    def _write_batch(
        self, batch: Sequence[BulkOperation], payloads: Sequence[bytes]
    ) -> Iterator[WriteResult]:
        can_shrink = len(batch) > 1 or batch[0].source is not None
        items = self._send_bulk_request(payloads, can_shrink=can_shrink)
        if items:
            yield from self._process_items(batch, items)
        elif len(batch) > 1:
            middle = len(batch) // 2
            yield from self._write_batch(batch[:middle], payloads[:middle])
            yield from self._write_batch(batch[middle:], payloads[middle:])
        else:
            yield from self._delete_rejected([(batch[0], "it is too large for one request")])

    def _send_bulk_request(
        self, payloads: Sequence[bytes], *, can_shrink: bool = False
    ) -> list[BulkItem]:
        """Returns one item for each payload. With `can_shrink`, a 413 response returns []."""
        body = b"".join([_PREVENT_AUTO_CREATE, *payloads])
        with self._client.borrow_api() as api:
            try:
                response = api.bulk(body=body, index=self._index_name, filter_path=_RESPONSE_FILTER)
            except TransportError as error:
                if can_shrink and error.status_code == HTTPStatus.CONTENT_TOO_LARGE:
                    return []
                raise
        # Each entry maps the operation's type to its item. The first is _PREVENT_AUTO_CREATE's.
        entries = self._client.require_json_object(response).get("items", [])[1:]
        items = [item for entry in entries for item in entry.values()]
        if len(items) != len(payloads):
            raise SinkUnavailableError(
                f"{self._client.description} answered for {len(items)} of {len(payloads)} pages"
            )
        return items

    def _process_items(
        self, batch: Sequence[BulkOperation], items: Sequence[BulkItem]
    ) -> Iterator[WriteResult]:
        rejections = []
        last_failure = ""
        probe_index = cache(self._probe_index)
        for operation, item in zip(batch, items, strict=True):
            if _has_succeeded(item):
                yield WriteResult(operation.url)
                continue
            reason = describe_error(item["error"])
            is_bad_page = operation.source is not None and item["status"] == HTTPStatus.BAD_REQUEST
            if is_bad_page and _is_page_specific(item, probe_index()):
                rejections.append((operation, reason))
            else:
                last_failure = f"{item['status']} ({reason})"
        yield from self._delete_rejected(rejections)
        if last_failure:
            raise PartialWriteError(f"{self._client.description} answered {last_failure}")

    def _probe_index(self) -> BulkItem:
        """Returns the bulk item for an ordinary page."""
        payload = _PROBE_ACTION + msgspec.json.encode(_PROBE_DOCUMENT) + b"\n"
        [item] = self._send_bulk_request([payload])
        return item

    def _delete_rejected(
        self, rejections: Sequence[tuple[BulkOperation, str]]
    ) -> Iterator[WriteResult]:
        """Otherwise the index would keep serving an older version of each rejected page."""
        for operation, reason in rejections:
            log.warning("OpenSearch rejected %s: %s", operation.url, reason)
        deletions = (operation._replace(source=None) for operation, _ in rejections)
        for result in self.write_operations(deletions):
            yield result._replace(is_rejected=True)


def _has_succeeded(item: BulkItem) -> bool:
    """A conflict means that the index has a newer version."""
    return not item.get("error") or item["status"] == HTTPStatus.CONFLICT


def _is_page_specific(item: BulkItem, probe_item: BulkItem) -> bool:
    """A missing pipeline, a closed index or a broken mapping fails the probe in the same way."""
    if _has_succeeded(probe_item):
        return True
    has_same_error = probe_item["error"]["type"] == item["error"]["type"]
    return probe_item["status"] == HTTPStatus.BAD_REQUEST and not has_same_error
