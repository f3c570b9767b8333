"""Buffers a feed on disk until it is completely parsed, and merges the entries of each URL."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from ..common.model.feeds import Acl, FeedEntry, MetadataFields
from ..common.policy.feeds.url_keys import get_storage_key
from ..common.store.serialization import compress_blob, compute_blob_key, pack_metadata

_decode_entry = msgspec.msgpack.Decoder(FeedEntry).decode
# Returns (key, is_alias, rowid, entry), by key and then in feed order. If the parameter is true, a
# secured URL that the crawl rewrites gets a second row under the rewritten URL.
_SELECT_ENTRIES = """
    SELECT get_key(url, is_record), FALSE, rowid, entry FROM entries
    UNION ALL SELECT rewrite_url(url), TRUE, rowid, entry FROM entries
    WHERE ? AND is_secured AND url NOT LIKE '%#%' AND rewrite_url(url) != url
    ORDER BY 1, 3"""


class FeedSpool:
    """Uses a temporary SQLite database, which leaves no file after a crash. Not thread-safe."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            """PRAGMA page_size = 16384; PRAGMA cache_size = -16000; PRAGMA journal_mode = OFF;
               CREATE TABLE entries (url TEXT, is_record INT, is_secured INT, entry BLOB);
               CREATE TABLE blobs (key TEXT PRIMARY KEY, value BLOB);"""
        )

    def add_entry(
        self,
        entry: FeedEntry,
        body: bytes | bytearray = b"",
        metadata: MetadataFields | None = None,
    ) -> None:
        if body:
            entry.body_key = self._put_blob(compress_blob(body))
        if metadata:
            entry.metadata_key = self._put_blob(pack_metadata(metadata))
        is_secured = entry.is_secured or entry.acl is not None
        row = entry.url, bool(entry.action), is_secured, msgspec.msgpack.encode(entry)
        self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", row)

    def _put_blob(self, blob: bytes) -> str:
        key = compute_blob_key(blob)
        self._database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", [key, blob])
        return key

    def get_blob(self, key: str) -> bytes:
        [(value,)] = self._database.execute("SELECT value FROM blobs WHERE key = ?", [key])
        return bytes(value)

    def iter_entries(
        self, rewrite_url: Callable[[str], str], *, is_url_feed: bool
    ) -> Iterator[FeedEntry]:
        """Yields one entry for each URL. In a URL feed, URLs are rewritten and content is dropped.

        A content feed's URLs are not rewritten, because they may identify feed documents. If one is
        secured, its rewritten URL gets an alias ACL.
        """

        def get_key(url: str, is_record: bool = False) -> str:
            if not is_url_feed:
                return get_storage_key(url)
            return rewrite_url(url.partition("#")[0] if is_record else get_storage_key(url))

        self._database.create_function("get_key", 2, get_key, deterministic=True)
        self._database.create_function("rewrite_url", 1, rewrite_url, deterministic=True)
        rows = self._database.execute(_SELECT_ENTRIES, [not is_url_feed])
        for key, key_rows in groupby(rows, itemgetter(0)):
            entry = _merge_rows(key, key_rows, is_url_feed=is_url_feed)
            if entry.acl and entry.acl.inherit_from:
                entry.acl.inherit_from = get_key(entry.acl.inherit_from)
            yield entry

    def close(self) -> None:
        self._database.close()


def _merge_rows(
    key: str, rows: Iterable[tuple[str, bool, int, bytes]], *, is_url_feed: bool
) -> FeedEntry:
    """Merges the rows of _SELECT_ENTRIES for `key` into one entry, whose URL is `key`."""
    merged: FeedEntry | None = None
    alias_acl = None
    for _, is_alias, _, encoded_entry in rows:
        entry = _decode_entry(encoded_entry)
        if is_url_feed:
            entry.size = 0
            entry.body_key = ""
        if is_alias:
            is_inline = bool(entry.action)
            alias_acl = Acl(url=key, inherit_from=entry.url, is_alias=True, is_inline=is_inline)
        else:
            merged = _merge_entries(merged, entry) if merged else entry
    merged = merged or FeedEntry(url=key)
    if merged.action == "add" and "#" in merged.url:
        merged.display_url = merged.display_url or merged.url
    merged.url = key
    merged.alias_acl = alias_acl
    if merged.acl:
        merged.acl.url = key
    return merged


def _merge_entries(earlier: FeedEntry, later: FeedEntry) -> FeedEntry:
    """Returns an entry with the same effect as `earlier` and `later` in two separate feeds."""
    if not later.action:
        earlier.acl = later.acl
        earlier.drops_acl = later.drops_acl
        return earlier
    if later.action == "add":
        if later.size is None and earlier.action == "delete":
            later.size = 0  # The delete removed the stored content.
        keeps_content = later.size is None and earlier.action == "add"
        if keeps_content:
            later.size = earlier.size
            later.body_key = earlier.body_key
            later.content_type = earlier.content_type
        keeps_security = keeps_content or later.keeps_acl
        if keeps_security:
            later.is_secured |= earlier.is_secured
        if earlier.acl and (keeps_security or not earlier.acl.is_inline):
            later.acl = later.acl or earlier.acl
        later.drops_acl = earlier.drops_acl
    return later
