"""Writes records to the tables, and updates every count in the same transaction."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ...common.model.record import UrlRecord
from ...common.model.value import encode_json
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.disclosure import redact_record
from ...common.system.database import select_by_keys
from .keys import compute_fuzzy_url_hash, get_containing_prefix, get_parent_prefix
from .tables import ROOT_PARENT, SECRET_URL, ProjectionTables

_SELECT_OLD_ROWS = "SELECT url, version, class, content, type, size, folder FROM urls WHERE url"
_MUTABLE_COLUMNS = "version, class, content, type, size, duplicate_of, record"
_INSERT_URL = f"""INSERT INTO urls ({_MUTABLE_COLUMNS}, url, folder, likeness)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_UPDATE_URL = f"UPDATE urls SET ({_MUTABLE_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE url = ?"


class PendingContent(NamedTuple):
    """A record whose links and search entry must be written."""

    record: UrlRecord
    # If false, there is no search entry to remove, which saves a look-up in the index.
    had_content: bool = True


class RecordWriter:
    def __init__(self, tables: ProjectionTables) -> None:
        self._database = tables.database
        with self._database.borrow_connection() as db:
            # Holds the dirty pages of a large batch, so that each is written only once.
            db.execute("PRAGMA cache_size = -64000")
        self._class_ids: dict[tuple[str, str, str, bool, int, str], int] = {}

    def write_records(
        self,
        records: Iterable[UrlRecord],
        policy: CrawlPolicy,
        *,
        encoded_records: Sequence[str] = (),
        force: bool = False,
    ) -> list[PendingContent]:
        """Writes only newer versions, or with `force` also the same version under a new `policy`.

        `encoded_records` is the JSON from which `records` were decoded, if there is any.
        """
        latest = _select_latest_versions(records, encoded_records)
        deltas, inserts, updates, pending = _CountDeltas(), [], [], []
        # Synced, because the bus may delete these changes as soon as their offsets are committed.
        with self._database.begin_transaction(synced=True) as db:
            old_rows = {row[0]: row[1:] for row in select_by_keys(db, _SELECT_OLD_ROWS, [*latest])}
            for url, (record, record_json) in latest.items():
                old_row, old_content = old_rows.get(url), ""
                if old_row:
                    old_version, old_class, old_content, old_type, old_size, prefix = old_row
                    if record.version <= old_version and not force:
                        continue
                    # Subtracting the stored row keeps the counts correct under any replay.
                    deltas.add_url(-1, prefix, old_class, old_type, old_size)
                else:
                    prefix = get_containing_prefix(url)
                class_id = self._get_class_id(db, record, policy)
                content = _compute_content_version(record)
                media_type, size = get_type_and_size(record)
                deltas.add_url(1, prefix, class_id, media_type, size)
                original = get_representative_url(record)
                row = record.version, class_id, content, media_type, size, original, record_json
                if old_row:
                    updates.append((*row, url))
                else:
                    inserts.append((*row, url, prefix, compute_fuzzy_url_hash(url)))
                if content != old_content or (force and content):
                    pending.append(PendingContent(record, had_content=bool(old_content)))
            db.executemany(_INSERT_URL, inserts)
            db.executemany(_UPDATE_URL, updates)
            pending_urls = [(item.record.url,) for item in pending]
            db.executemany("INSERT OR IGNORE INTO lagging VALUES (?)", pending_urls)
            deltas.save_counts(db)
        return pending

    def _get_class_id(self, db: sqlite3.Connection, record: UrlRecord, policy: CrawlPolicy) -> int:
        # The first collection is the default one, which has every URL.
        names = policy.list_collections(record.url)[1:] if policy.settings.collections else ()
        security = SECRET_URL if record.is_secured_target else int(record.secured)
        datasource = record.feed_attributes.datasource if record.feed_attributes else ""
        key = record.crawler, "\n".join(names), record.reason, record.indexed, security, datasource
        if key not in self._class_ids:
            db.execute("INSERT OR IGNORE INTO classes VALUES (NULL, ?, ?, ?, ?, ?, ?)", key)
            [(self._class_ids[key],)] = db.execute(
                """SELECT id FROM classes
                   WHERE (crawler, collections, reason, is_indexed, is_secured, datasource)
                       = (?, ?, ?, ?, ?, ?)""",
                key,
            )
        return self._class_ids[key]


def _select_latest_versions(
    records: Iterable[UrlRecord], encoded_records: Sequence[str]
) -> dict[str, tuple[UrlRecord, str]]:
    """Maps each URL to its latest record, redacted, and the JSON to store for it."""
    pairs = sorted(zip_longest(records, encoded_records), key=lambda pair: pair[0].version)
    latest = {record.url: (record, record_json) for record, record_json in pairs}
    for url, (record, record_json) in latest.items():
        # Redaction happens here, so that no report can show a withheld title. The given JSON of
        # a withheld record may still have that title.
        redacted = redact_record(record)
        if redacted.withheld or not record_json:
            latest[url] = redacted, encode_json(redacted)
    return latest


def delete_records(tables: ProjectionTables, urls: list[str]) -> None:
    """Deletes every row of `urls`, and subtracts them from the counts."""
    deltas = _CountDeltas()
    with tables.database.begin_transaction(synced=True) as db:
        old_rows = select_by_keys(db, _SELECT_OLD_ROWS, urls)
        for _, _, class_id, _, media_type, size, prefix in old_rows:
            deltas.add_url(-1, prefix, class_id, media_type, size)
        deltas.save_counts(db)
        keys = [(url,) for url in urls]
        for table in "links", "extractions":
            delete = f"DELETE FROM {table} WHERE page = (SELECT id FROM urls WHERE url = ?)"
            db.executemany(delete, keys)
        for table in "urls", "lagging", "previews", "metadata", "no_archive":
            db.executemany(f"DELETE FROM {table} WHERE url = ?", keys)


class _CountDeltas:
    """The changes that one batch makes to the counts, aggregated before any is written."""

    def __init__(self) -> None:
        self._urls_by_prefix: Counter[tuple[str, int]] = Counter()
        self._urls_by_type: Counter[tuple[int, str, int]] = Counter()
        self._bytes_by_type: Counter[tuple[int, str, int]] = Counter()

    def add_url(self, delta: int, prefix: str, class_id: int, media_type: str, size: int) -> None:
        self._urls_by_prefix[prefix, class_id] += delta
        if media_type:
            key = class_id, media_type, len(str(size))
            self._urls_by_type[key] += delta
            self._bytes_by_type[key] += delta * size

    def save_counts(self, db: sqlite3.Connection) -> None:
        # A URL counts for its own prefix and for every ancestor.
        subtree_deltas: Counter[tuple[str, str, int]] = Counter()
        for (prefix, class_id), delta in self._urls_by_prefix.items():
            while delta and prefix != ROOT_PARENT:
                parent = get_parent_prefix(prefix) if prefix else ROOT_PARENT
                subtree_deltas[parent, prefix, class_id] += delta
                prefix = parent
        db.executemany(
            """INSERT INTO folders VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET urls = urls + ?4""",
            [(*key, delta) for key, delta in subtree_deltas.items() if delta],
        )
        db.executemany(
            "DELETE FROM folders WHERE (parent, folder, class) = (?, ?, ?) AND NOT urls",
            [key for key, delta in subtree_deltas.items() if delta < 0],
        )
        db.executemany(
            """INSERT INTO types VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE SET urls = urls + ?4, bytes = bytes + ?5""",
            [(*key, delta, self._bytes_by_type[key]) for key, delta in self._urls_by_type.items()],
        )


def _compute_content_version(record: UrlRecord) -> str:
    """Returns a value that changes exactly when the record's links or search entry must."""
    if record.exclusion:
        return ""
    if not record.metadata:
        return record.redirect_target
    flags = f"{record.indexed:d}{record.secured:d}{record.withheld:d}"
    return f"{get_content_keys(record)} {flags} {record.redirect_target}"


def get_content_keys(record: UrlRecord) -> str:
    """Returns the concatenated keys of the blobs from which the search entry is built."""
    document_key = record.metadata.document_key if record.metadata else ""
    metadata_key = record.feed_attributes.metadata_key if record.feed_attributes else ""
    return document_key + metadata_key


def get_type_and_size(record: UrlRecord) -> tuple[str, int]:
    outcome = record.outcome
    if outcome and outcome.content_type:
        return outcome.content_type, outcome.size
    return (record.metadata.content_type, record.metadata.size) if record.metadata else ("", 0)


def get_representative_url(record: UrlRecord) -> str:
    """Returns the URL that is indexed instead of record.url, or ""."""
    if record.reason == "canonical" and record.metadata:
        return record.metadata.canonical
    return record.duplicate_of
