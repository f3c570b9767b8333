"""The projection's SQLite database: its schema, its properties and its records."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ...common.model.record import UrlRecord, decode_record
from ...common.model.value import encode_json
from ...common.system.database import Database, select_by_keys

# The format of all of the reporter's files. Files in another format are rebuilt from the store.
PROJECTION_FORMAT = 2

_SCHEMA = """
-- Properties, with JSON values.
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT);

-- A class is a set of URLs that no filter distinguishes. A list merges the index ranges of its
-- classes, so the cost of a page depends neither on the filter's selectivity nor on the offset.
CREATE TABLE classes (
    id INTEGER PRIMARY KEY, crawler TEXT, collections TEXT, reason TEXT, is_indexed INT,
    is_secured INT, datasource TEXT,
    UNIQUE (crawler, collections, reason, is_indexed, is_secured, datasource)
);
-- `folder` is get_containing_prefix(url), and `likeness` is compute_fuzzy_url_hash(url).
-- `content` changes whenever the URL's links or search entry must be written again.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT UNIQUE, folder TEXT, likeness INT,
    version INT, class INT, content TEXT, type TEXT, size INT, duplicate_of TEXT, record TEXT
);
CREATE INDEX urls_by_class ON urls (class, url);
CREATE INDEX urls_by_folder ON urls (class, folder, url);
CREATE INDEX urls_by_likeness ON urls (likeness);
CREATE INDEX duplicates ON urls (duplicate_of, url, class) WHERE duplicate_of != '';

-- The number of URLs of each class under each prefix. The parent of the root is ROOT_PARENT.
CREATE TABLE folders (
    parent TEXT, folder TEXT, class INT, urls INT, PRIMARY KEY (parent, folder, class)
) WITHOUT ROWID;
-- `band` is the number of decimal digits of the size.
CREATE TABLE types (
    class INT, type TEXT, band INT, urls INT, bytes INT, PRIMARY KEY (class, type, band)
) WITHOUT ROWID;

-- Each page's links, as packed 64-bit hashes of their targets.
CREATE TABLE links (page INTEGER PRIMARY KEY, followed BLOB, unfollowed BLOB, listed BLOB);
-- The ExtractionSummary of each public document.
CREATE TABLE extractions (page INTEGER PRIMARY KEY, summary BLOB);
-- URLs whose links and search entry may be older than their row, until the next index commit.
CREATE TABLE lagging (url TEXT PRIMARY KEY) WITHOUT ROWID;

-- One row for each file that could have a preview; see PreviewEntry for the columns.
CREATE TABLE previews (
    url TEXT UNIQUE, state TEXT, detail TEXT, kind TEXT, copy TEXT, changed_at REAL, seconds REAL,
    memory INT
);
CREATE INDEX previews_in_turn ON previews (state, kind != 'pdf');

CREATE TABLE hosts (host TEXT PRIMARY KEY, version INT, is_busy INT, is_holding INT, status TEXT);
CREATE INDEX holding_hosts ON hosts (host) WHERE is_holding;
CREATE INDEX busy_hosts ON hosts (host) WHERE is_busy;
-- The sum of HostStatus.fetch_count for each round, so that reading it takes constant time.
CREATE TABLE fetch_counts (round INTEGER PRIMARY KEY, fetched INT);
CREATE TABLE acls (id INTEGER PRIMARY KEY, url TEXT UNIQUE, version INT, parent TEXT, acl TEXT);
CREATE INDEX acls_by_parent ON acls (parent, url) WHERE parent != '';
-- The ACLs that permit or once permitted a principal. It narrows a search, and grants no access.
CREATE TABLE grants (principal INT, acl INT, PRIMARY KEY (principal, acl)) WITHOUT ROWID;
CREATE TABLE datasources (name TEXT PRIMARY KEY, version INT, datasource TEXT);
-- The feed metadata of public documents. That of secured documents is only in the search index.
CREATE TABLE metadata (url TEXT PRIMARY KEY, metadata TEXT);
-- The URLs whose document has a noarchive directive, for reports that do not read the store.
CREATE TABLE no_archive (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE robots (host TEXT PRIMARY KEY, read_at REAL, text TEXT);
CREATE TABLE samples (at REAL PRIMARY KEY, round INT, found INT, crawled INT, fetched INT);
CREATE TABLE runs (number INT, crawler TEXT, run TEXT, PRIMARY KEY (number, crawler));
"""
ROOT_PARENT = "/"
# The value of classes.is_secured if the URLs themselves are secret, and not only their content.
SECRET_URL = 2


def get_database_path(directory: Path) -> Path:
    return directory / "reports.db"


def compute_graph_version(db: sqlite3.Connection) -> str:
    """Changes whenever the link graph or the crawl graph would."""
    counts = db.execute("SELECT class, urls FROM folders WHERE parent = '/' ORDER BY class")
    link_writes = db.execute("SELECT value FROM notes WHERE key = 'link_writes'").fetchone()
    return repr((counts.fetchall(), link_writes))


class ProjectionTables:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.database = Database(get_database_path(directory))

    def create_schema(self) -> None:
        # Pages are small, because most writes change one entry of an index page.
        self.database.create_schema(_SCHEMA, PROJECTION_FORMAT, page_size=4096)

    def get_property[T](self, key: str, value_type: type[T]) -> T | None:
        with self.database.borrow_connection() as db:
            row = db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return msgspec.json.decode(row[0], type=value_type) if row else None

    def set_properties(self, *, synced: bool = True, **properties: object) -> None:
        with self.database.begin_transaction(synced=synced) as db:
            rows = [(key, encode_json(value)) for key, value in properties.items()]
            db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)

    def get_records(self, urls: Sequence[str]) -> list[UrlRecord]:
        with self.database.borrow_connection() as db:
            rows = select_by_keys(db, "SELECT record FROM urls WHERE url", urls)
        return [decode_record(record) for (record,) in rows]

    def scan_records(self) -> Iterable[list[UrlRecord]]:
        """Yields all records in batches, and holds no transaction between them."""
        select = "SELECT id, record FROM urls WHERE id > ? ORDER BY id LIMIT 1000"
        last_id = 0
        while True:
            with self.database.borrow_connection() as db:
                rows = db.execute(select, [last_id]).fetchall()
            if not rows:
                return
            last_id = rows[-1][0]
            yield [decode_record(record) for _, record in rows]

    def close(self) -> None:
        self.database.close()
