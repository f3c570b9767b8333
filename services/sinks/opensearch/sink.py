"""The sink that maintains one OpenSearch index."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from opensearchpy import NotFoundError

from ...common.settings.connections import OpenSearchSettings
from ..interface import Destination, Sink, SinkOperation, SinkUnavailableError, WriteResult
from .bulk_writer import BulkOperation, BulkWriter
from .client import OpenSearchClient
from .documents import ANALYSIS, DOCUMENT_FORMAT, FIELDS, build_source

log = logging.getLogger(__name__)

_SEARCH_PAGE_SIZE = 1000


class OpenSearchSink(Sink):
    settings_type = OpenSearchSettings

    def __init__(self, settings: OpenSearchSettings, store_id: str) -> None:
        self.include_secured = settings.include_secured
        self._index_name = settings.index
        self._max_text_length = settings.max_text_length
        self._owner_metadata = {"crawlsight_store": store_id}
        self._client = OpenSearchClient(settings)
        self._bulk_writer = BulkWriter(self._client, settings.index, settings.bulk_size)

    def prepare_destination(self, store_checkpoint: int) -> Destination:
        """Replaces an index that is ahead of the store, as its versions would reject all writes."""
        index_uuid, index_checkpoint = self._ensure_index(store_checkpoint)
        if index_checkpoint > store_checkpoint:
            log.warning("The index %s is newer than the store, so it is replaced", self._index_name)
            with self._client.borrow_api() as api:
                api.indices.delete(index=self._index_name)
            index_uuid, _ = self._ensure_index(store_checkpoint)
        return Destination(index_uuid, DOCUMENT_FORMAT, (self._max_text_length,))

    def _ensure_index(self, initial_checkpoint: int) -> tuple[str, int]:
        """Creates the index if it is missing. Returns its UUID and its checkpoint."""
        with self._client.borrow_api() as api:
            try:
                response = api.indices.get(index=self._index_name)
            except NotFoundError:
                metadata = self._owner_metadata | {"checkpoint": initial_checkpoint}
                mappings = {"_meta": metadata, "dynamic": False, "properties": FIELDS}
                definition = {"settings": {"analysis": ANALYSIS}, "mappings": mappings}
                api.indices.create(index=self._index_name, body=definition)
                response = api.indices.get(index=self._index_name)
        match list(self._client.require_json_object(response).values()):
            case [{"mappings": {"_meta": metadata} as mappings, "settings": settings}]:
                if self._owner_metadata.items() <= metadata.items():
                    self._add_missing_fields(mappings.get("properties", {}))
                    return str(settings["index"]["uuid"]), int(metadata.get("checkpoint", 0))
        # Another store's versions are not comparable, and its documents must not be deleted.
        raise SinkUnavailableError(
            f"{self._client.description} has an index {self._index_name} that this crawl did not "
            "create: delete it, or set opensearch.index to another name"
        )

    def _add_missing_fields(self, mapped_fields: dict[str, object]) -> None:
        """An index that an earlier version created would store a new field without indexing it."""
        missing_fields = {name: FIELDS[name] for name in FIELDS.keys() - mapped_fields.keys()}
        if missing_fields:
            self._update_mapping({"properties": missing_fields})

    def save_checkpoint(self, checkpoint: int) -> None:
        self._update_mapping({"_meta": self._owner_metadata | {"checkpoint": checkpoint}})

    def _update_mapping(self, mapping: dict[str, object]) -> None:
        with self._client.borrow_api() as api:
            response = api.indices.put_mapping(index=self._index_name, body=mapping)
        self._client.require_json_object(response)

    def find_versions(self, prefixes: Sequence[str]) -> dict[str, int]:
        query = {
            "query": {"bool": {"should": [{"prefix": {"url": prefix}} for prefix in prefixes]}},
            "sort": ["url"],
            "size": _SEARCH_PAGE_SIZE,
            "version": True,
            "_source": False,
        }
        versions: dict[str, int] = {}
        with self._client.borrow_api() as api:
            self._client.require_json_object(api.indices.refresh(index=self._index_name))
            while True:
                response = api.search(index=self._index_name, body=query)
                hits = self._client.require_json_object(response)["hits"]["hits"]
                versions |= {hit["sort"][0]: hit["_version"] for hit in hits}
                if len(hits) < _SEARCH_PAGE_SIZE:
                    return versions
                query["search_after"] = hits[-1]["sort"]

    def write_operations(self, operations: Iterable[SinkOperation]) -> Iterator[WriteResult]:
        return self._bulk_writer.write_operations(map(self._encode_operation, operations))

    def _encode_operation(self, operation: SinkOperation) -> BulkOperation:
        source = None
        if operation.page:
            source = msgspec.json.encode(build_source(operation.page, self._max_text_length))
        return BulkOperation(operation.url, operation.version, source)

    def close(self) -> None:
        self._client.close()
