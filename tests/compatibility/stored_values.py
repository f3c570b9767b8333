"""Decodes a store's rows and blobs to plain data in which every field is explicit.

The release's interpreter and the tests both run this module, each with its own `crawlsight`.
"""

from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Struct, structs

from crawlsight.common.model.crawl_state import CrawlState
from crawlsight.common.model.document_metadata import Removal
from crawlsight.common.model.events import FetchResult
from crawlsight.common.model.feeds import Acl, Datasource, Feed
from crawlsight.common.model.host import Host
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.model.run import Run
from crawlsight.common.model.stage_latency import StageLatency
from crawlsight.common.settings.schema import Rules
from crawlsight.common.store import serialization
from crawlsight.common.store.interface import Table
from crawlsight.frontier.state.checkpoint import PartitionCheckpoint
from crawlsight.frontier.state.tables import DuplicateGroup
from crawlsight.reporter.purge_progress import PURGE_PROGRESS_KEY, PurgeProgress
from crawlsight.sinks.progress import Backfill

# For each table, the row type by key prefix. The first prefix that matches applies.
ROW_TYPES = {
    "urls": {"": UrlRecord},
    "hosts": {"": Host},
    "queue": {"": list[str]},
    "robots": {"": str},
    "twins": {"": DuplicateGroup},
    "rosters": {"": list[str]},
    "shapes": {"": int},
    "inspections": {"": FetchResult},
    "removals": {"": Removal},
    "marks": {"": int},
    "ranks": {"": list[int]},
    "ledgers": {"waits ": StageLatency | None, "": PartitionCheckpoint},
    "runs": {"plan": CrawlState, "identity": str, "": Run},
    "rules": {"": Rules},
    "sinks": {
        "opensearch": Backfill,
        "reclaimed": float,
        "checkpoint ": int,
        "rejected ": list[str],
        PURGE_PROGRESS_KEY: PurgeProgress,
    },
    "acls": {"": Acl},
    "feeds": {"": Feed},
    "datasources": {"": Datasource},
}
# A key does not name its blob's format, so the first decoder that succeeds applies.
BLOB_DECODERS = {
    "document": serialization.unpack_document,
    "entries": serialization.unpack_entries,
    "metadata": serialization.unpack_metadata,
    "body": serialization.decompress_blob,
}


def read_store(store):
    """Returns the decoded values by table name, or "blobs", and then by key."""
    values = {table_name: read_table(store, table_name) for table_name in ROW_TYPES}
    blob_keys = [key for page in store.scan_blobs() for key in page]
    values["blobs"] = {key: decode_blob(blob) for key, blob in store.get_blobs(blob_keys).items()}
    return values


def read_table(store, table_name):
    return {
        key: msgspec.json.decode(row, type=get_row_type(table_name, key))
        for page in store.scan_rows(Table(table_name))
        for key, row in page.items()
    }


def get_row_type(table_name, key):
    row_types = ROW_TYPES[table_name].items()
    return next(row_type for prefix, row_type in row_types if key.startswith(prefix))


def decode_blob(blob):
    for format_name, decode in BLOB_DECODERS.items():
        with suppress(Exception):
            return {format_name: decode(blob)}
    return {"raw": blob}


def expand_value(value):
    """Uses each field's stored name, so a Python name may change if the stored one is pinned."""
    if isinstance(value, Struct):
        return {
            field.encode_name: expand_value(getattr(value, field.name))
            for field in structs.fields(value)
        }
    if isinstance(value, dict):
        return {key: expand_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_value(item) for item in value]
    if isinstance(value, bytes):
        return f"sha256:{sha256(value).hexdigest()}"
    return value
