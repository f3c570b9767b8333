"""The contents of XML feeds: documents, URLs to crawl and access control lists (ACLs)."""

from typing import ClassVar, Literal

from msgspec import field

from .attempt import Attempt
from .document import Document
from .document_metadata import DocumentMetadata
from .record import UrlRecord
from .value import Value

Inheritance = Literal["leaf-node", "child-overrides", "parent-overrides", "and-both-permit"]
FeedType = Literal["full", "incremental", "metadata-and-url"]
# The values of each metadata name.
MetadataFields = dict[str, list[str]]
DEFAULT_NAMESPACE = "Default"
# Starts the key of each blob that holds a batch of entries.
FEED_BATCH_PREFIX = "feed "
_MAX_TITLE_LENGTH = 300


class Principal(Value, kw_only=True):
    """A user or group that an ACL permits or denies."""

    scope: Literal["user", "group"]
    access: Literal["permit", "deny"]
    name: str
    domain: str = ""
    namespace: str = DEFAULT_NAMESPACE
    is_case_sensitive: bool = True

    @property
    def full_name(self) -> tuple[str, ...]:
        return self.scope, self.namespace, self.domain, self.name


class Acl(Value, kw_only=True):
    """The access control list of a URL. A URL that is only a parent of others has no record."""

    url: str
    version: int = 0
    datasource: str = ""
    # The last feed that named it.
    feed_number: int = field(name="feed", default=0)
    inherit_from: str = ""
    # How its decision combines with the decision of a child ACL.
    inheritance: Inheritance = "leaf-node"
    principals: list[Principal] = []
    # It was inside a <record>, and is deleted when that record is replaced.
    is_inline: bool = False
    # It only points to `inherit_from`, a URL that the crawl rewrites to `url`.
    is_alias: bool = False
    # A deleted ACL keeps its row as a tombstone, so that no late change restores it.
    is_deleted: bool = False
    # It came from a connector's response headers, and not from a feed.
    is_from_header: bool = False
    # In the first row of a group's members, the number of rows; see `policy.feeds.groups`.
    row_count: int = 0

    def applies_to_record(self, record: UrlRecord) -> bool:
        """An alias skips feed documents, since feeds distinguish URLs that the crawl merges."""
        return not (self.is_alias and record.source == "feed")


class FeedEntry(Value, kw_only=True):
    """All of one feed's data for one URL. If `action` is empty, it changes only the ACL."""

    record_name: ClassVar[str] = "Entry"

    url: str
    action: Literal["", "add", "delete"] = ""
    acl: Acl | None = None
    # Applies to the crawled page, if that has no ACL of its own.
    alias_acl: Acl | None = field(name="alias", default=None)
    drops_acl: bool = False
    keeps_acl: bool = False
    is_secured: bool = False
    auth_method: str = ""
    display_url: str = ""
    modified_at: float = field(name="modified", default=0.0)
    crawl_immediately: bool = field(name="is_urgent", default=False)
    crawl_once: bool = field(name="is_once", default=False)
    content_type: str = ""
    # None if the record has no <content>.
    size: int | None = None
    # Blob keys. Content over max_download_size has a `size` but no `body_key`.
    body_key: str = field(name="copy", default="")
    metadata_key: str = field(name="metadata", default="")


class Feed(Value, kw_only=True):
    """A feed whose entries are stored in batches, or a rejected feed with its `error`."""

    request_id: str = field(name="request", default="")
    datasource: str
    feed_type: Literal["", "full", "incremental", "metadata-and-url"] = ""
    received_at: float = field(name="at")
    batch_count: int = field(name="batches", default=0)
    # The sender waits for the result, so the feed's new URLs get the highest priority.
    is_awaited: bool = False
    added_count: int = field(name="added", default=0)
    deleted_count: int = field(name="deleted", default=0)
    acl_count: int = field(name="acls", default=0)
    size: int = 0
    error: str = ""
    warnings: list[str] = []
    # The coordinator sets these three. It applies feeds one at a time, ordered by `number`.
    number: int = 0
    state: Literal["waiting", "applied", "refused", "failed"] = "waiting"
    ended_at: float = 0.0

    @property
    def is_url_feed(self) -> bool:
        return self.feed_type == "metadata-and-url" or self.datasource == "web"

    @property
    def replaces_datasource(self) -> bool:
        return self.feed_type == "full" and not self.is_url_feed

    def get_batch_key(self, batch_index: int) -> str:
        return f"{FEED_BATCH_PREFIX}{self.request_id} {batch_index}"


class FeedBatch(Value, kw_only=True):
    """Some of a feed's entries, for an indexer."""

    feed: Feed
    batch_index: int = field(name="batch")
    rules_version: int = field(name="rules")
    sent_at: float
    entries: list[FeedEntry] = []


class FeedResult(Value, kw_only=True):
    """A feed entry, and the result of parsing its content if it needed parsing."""

    record_name: ClassVar[str] = "FedResult"

    entry: FeedEntry
    attempt: Attempt | None = None
    metadata: DocumentMetadata | None = field(name="facts", default=None)


class FeedResultBatch(Value, kw_only=True):
    """The results of one feed batch that belong to one partition."""

    record_name: ClassVar[str] = "FedResults"

    feed: Feed
    results: list[FeedResult]


class FeedReceipt(Value, kw_only=True):
    """Tells the coordinator that all of a batch's results are on the bus."""

    feed_number: int = field(name="feed")
    batch_index: int = field(name="batch")


class Datasource(Value, kw_only=True):
    """A datasource and its latest feeds, oldest first."""

    name: str
    version: int = 0
    feeds: list[Feed] = []


def choose_title(document: Document, metadata: MetadataFields) -> str:
    """Returns the document's own title, or else that in `metadata`, or else its download name."""
    if not document.get_own_title():
        for name, values in metadata.items():
            if name.lower() == "title":
                return values[0][:_MAX_TITLE_LENGTH] or document.title
    return document.title


def join_metadata_values(metadata: MetadataFields) -> str:
    return "; ".join(value for values in metadata.values() for value in values if value)
