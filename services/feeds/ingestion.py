"""Stores a completely parsed feed, and publishes its Feed event to the coordinator.

That event is the commit point. Garbage collection deletes the blobs of a feed without it.
"""

import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from ..common.bus.routing import publish_events
from ..common.errors import NotInitializedError, UsageError
from ..common.model.batching import batch_by_size
from ..common.model.feeds import Feed, FeedEntry
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.policy.feeds.grammar import FEED_TYPES, MalformedFeedError, parse_choice
from ..common.policy.feeds.groups import DATASOURCE_PREFIX
from ..common.runtime.backend import Deployment
from ..common.settings.schema import DEFAULT_CRAWLER
from ..common.store.interface import Store
from ..common.store.serialization import pack_entries
from ..common.system.disk_errors import translate_disk_errors
from .feed_parser import FeedParser
from .spool import FeedSpool

_SOURCE_NAME = re.compile(r"[\w.-]{1,100}")
_UNNAMED_DATASOURCE = "(unnamed)"
# Blobs are written to the store in groups of about this size, with an overhead for each blob.
_WRITE_BUFFER_BYTES = 8_000_000
_BLOB_OVERHEAD_BYTES = 100
# These limit a batch to a fraction of a second's work: about 200 entries, or 4 MB of content.
_ENTRY_COST = 2500
_CONTENT_BYTES_PER_COST = 8
_PRINCIPAL_OVERHEAD_BYTES = 20


class FeedRejectedError(UsageError):
    """The feed is invalid, and changed nothing."""


class FeedIngester:
    """Parses and commits one feed. `iter_entries` works until `close` is called."""

    def __init__(self, deployment: Deployment, policy: CrawlPolicy) -> None:
        self._deployment = deployment
        self._policy = policy
        self._spool = FeedSpool()
        max_content_bytes = policy.get_crawler(DEFAULT_CRAWLER).settings.max_download_size
        self._parser = FeedParser(self._spool, max_content_bytes)
        self.feed = Feed(
            request_id=os.urandom(8).hex(), datasource=_UNNAMED_DATASOURCE, received_at=time.time()
        )

    def parse_feed(self, chunks: Iterable[bytes], form_fields: Mapping[str, str]) -> None:
        """`form_fields` overrides the <header>. Iterating over `chunks` may add to it."""
        try:
            self._parse_and_identify(chunks, form_fields)
        except MalformedFeedError as error:
            self.feed.error = str(error)
            self.feed.size = self._parser.size
            with suppress(NotInitializedError), self._deployment.open_backend() as backend:
                publish_events(backend.bus, [self.feed])
            raise FeedRejectedError(f"The feed was refused, and nothing changed: {error}") from None
        self.feed.size = self._parser.size
        self.feed.warnings = self._parser.warnings

    def _parse_and_identify(self, chunks: Iterable[bytes], form_fields: Mapping[str, str]) -> None:
        try:
            with translate_disk_errors(Path(gettempdir()), sqlite3.DatabaseError):
                for chunk in chunks:
                    self._parser.parse_chunk(chunk)
                self._parser.close()
        except MalformedFeedError:
            # A rejected feed is listed under its datasource, if that is known.
            with suppress(MalformedFeedError):
                self._identify_feed(form_fields)
            raise
        self._identify_feed(form_fields)

    def _identify_feed(self, form_fields: Mapping[str, str]) -> None:
        """Sets `feed.datasource` and `feed.feed_type`."""
        fields = self._parser.header | {key: value for key, value in form_fields.items() if value}
        if self._parser.is_group_feed:
            self._identify_group_feed({"groupsource": "default"} | fields)
            return
        name = _get_source_name(fields, "datasource")
        self.feed.datasource = "web" if name.lower() == "web" else name
        if not fields.get("feedtype"):
            raise MalformedFeedError(f"the feed names no feedtype: {', '.join(FEED_TYPES)}")
        feed_type: Any = parse_choice("a feedtype", fields["feedtype"], FEED_TYPES)
        self.feed.feed_type = feed_type

    def _identify_group_feed(self, fields: Mapping[str, str]) -> None:
        self.feed.datasource = DATASOURCE_PREFIX + _get_source_name(fields, "groupsource")
        feed_type = fields.get("feedtype", "incremental")
        feed_type = parse_choice("a group feed's feedtype", feed_type, ("full", "incremental"))
        self.feed.feed_type = "full" if feed_type == "full" else "incremental"

    def iter_entries(self) -> Iterator[FeedEntry]:
        return self._spool.iter_entries(self._policy.rewrite_url, is_url_feed=self.feed.is_url_feed)

    def commit_feed(self) -> None:
        """Returns once the feed is durable, even against a power failure."""
        with (
            self._deployment.open_backend() as backend,
            translate_disk_errors(Path(gettempdir()), sqlite3.DatabaseError),
        ):
            self._store_batches(backend.store)
            publish_events(backend.bus, [self.feed])
            backend.bus.sync_to_disk()

    def _store_batches(self, store: Store) -> None:
        blobs: dict[str, bytes] = {}
        buffered_bytes = 0
        for entries in batch_by_size(self.iter_entries(), _estimate_cost):
            for entry in entries:
                self._count_entry(entry)
                for key in filter(None, (entry.body_key, entry.metadata_key)):
                    blobs[key] = self._spool.get_blob(key)
                    buffered_bytes += len(blobs[key]) + _BLOB_OVERHEAD_BYTES
            batch_blob = pack_entries(entries)
            blobs[self.feed.get_batch_key(self.feed.batch_count)] = batch_blob
            self.feed.batch_count += 1
            buffered_bytes += len(batch_blob)
            if buffered_bytes > _WRITE_BUFFER_BYTES:
                store.put_blobs(blobs)
                blobs = {}
                buffered_bytes = 0
        store.put_blobs(blobs)

    def _count_entry(self, entry: FeedEntry) -> None:
        self.feed.added_count += entry.action == "add"
        self.feed.deleted_count += entry.action == "delete"
        # A group counts once, by its row 0.
        is_continuation_row = self._parser.is_group_feed and not entry.url.endswith("/0")
        self.feed.acl_count += entry.acl is not None and not is_continuation_row

    def close(self) -> None:
        self._spool.close()


def _get_source_name(fields: Mapping[str, str], field_name: str) -> str:
    name = fields.get(field_name, "")
    if not name:
        raise MalformedFeedError(f"the feed names no {field_name}")
    if not _SOURCE_NAME.fullmatch(name):
        allowed = "up to 100 letters, digits, _, - and ."
        raise MalformedFeedError(f"the {field_name} {name[:100]!r} is not {allowed}")
    return name


def _estimate_cost(entry: FeedEntry) -> int:
    """Returns the entry's size in an event, plus a cost for the work of indexing it."""
    principals = entry.acl.principals if entry.acl else []
    acl_bytes = sum(
        len(principal.namespace + principal.domain + principal.name) + _PRINCIPAL_OVERHEAD_BYTES
        for principal in principals
    )
    alias_bytes = len(entry.alias_acl.inherit_from) if entry.alias_acl else 0
    url_bytes = 3 * len(entry.url) + len(entry.display_url)
    content_cost = (entry.size or 0) // _CONTENT_BYTES_PER_COST if entry.body_key else 0
    return _ENTRY_COST + url_bytes + acl_bytes + alias_bytes + content_cost
