"""The stored state of one URL."""

from typing import Literal, Self

import msgspec
from msgspec import field
from msgspec.structs import replace

from .attempt import Attempt, Rejection
from .document_metadata import DocumentMetadata
from .scheduling import PendingFetch, RevisitState
from .source_attributes import ConnectorState, FeedAttributes
from .value import Value

MAX_STORED_ATTEMPTS = 10


class UrlRecord(Value, kw_only=True):
    """`pending`, `attempts` and `metadata` are independent. `status` is derived from them."""

    url: str
    # The ownership epoch and the step. Every reader keeps the greater version.
    version: int = 0
    source: Literal["web", "file", "feed", "archive"] = "web"
    crawler: str = ""
    # The generation in which the last outcome was stored.
    generation: int = 0
    status: str = "queued"
    reason: str = "waiting"
    detail: str = ""
    indexed: bool = False
    duplicate_of: str = ""
    # The URL of the archive that contains it.
    container: str = ""
    feed_attributes: FeedAttributes | None = field(name="fed", default=None)
    secured: bool = False
    # `metadata.is_denied`, unless an operator released the host. Use `policy.disclosure` to test.
    withheld: bool = False
    # It lost its ACL, or is a secured page's new URL. Only a feed that adds the URL clears this.
    is_deny_all: bool = field(name="is_closed", default=False)
    # A secured page that redirects to it, or that links to it if its URL is signed.
    secured_by: str = ""
    # A public page that links to it, which overrides `secured_by`.
    public_referrer: str = ""
    connector: ConnectorState | None = None
    # The run in which it entered or left the index, or 0 if the same run reversed that.
    index_change_run: int = field(name="moved_in", default=0)
    # "noted": its host's RemovalCircuitBreaker counts its removal from the index.
    # "held": the breaker prevented that removal.
    removal_state: Literal["", "noted", "held"] = field(name="removal", default="")
    # Its fetches fail, and the index has its last good document.
    is_stale: bool = field(name="is_lapsing", default=False)
    # The last full crawl did not reach it from any start URL.
    is_stranded: bool = False
    # For a file, the start URL that contains it.
    file_root: str = field(name="root", default="")

    # How the URL was discovered.
    referrer: str = ""
    depth: int = 0
    redirect_count: int = field(name="redirects", default=0)
    query_growth: int = 0
    is_sitemap: bool = False
    # Why no link found so far admits it: each is nofollow, or is on a page in a URL trap.
    link_rejection: Rejection | None = field(name="hold", default=None)
    exclusion: Rejection | None = None

    pending: PendingFetch | None = None
    attempts: list[Attempt] = []
    # Describes the last good document.
    metadata: DocumentMetadata | None = field(name="facts", default=None)
    revisit_state: RevisitState | None = field(name="pace", default=None)

    # The key of the group of pages with the same fingerprint.
    duplicate_group: str = field(name="twin_group", default="")
    # Its canonical URL is indexed instead of it.
    is_canonicalized: bool = field(name="deferring", default=False)
    # Its canonical URL is indexed but has different content, so `is_canonicalized` is false.
    has_canonical_mismatch: bool = False
    # The lengths of three URL lists: the pages that name it as canonical, the files inside it,
    # and the pages that redirect to it and wait to learn whether it is a cookie redirect.
    canonical_referrer_count: int = field(name="followers", default=0)
    archive_member_count: int = field(name="members", default=0)
    redirect_waiter_count: int = field(name="awaited_by", default=0)
    # What its canonical referrers were last sent: whether it can replace "all" or "some" of them,
    # followed by its fingerprint at that time. Empty if it can replace none.
    published_canonical_state: str = field(name="offer", default="")

    @property
    def is_fetchable(self) -> bool:
        """False for a document from a content feed, and for an archive member."""
        return self.source in ("web", "file")

    @property
    def is_listed_by_feed(self) -> bool:
        """Whether a URL feed has requested it, so that it needs no inbound link."""
        attributes = self.feed_attributes
        return attributes is not None and self.is_fetchable and not attributes.is_deleted

    @property
    def is_secured_target(self) -> bool:
        """Whether only secured pages lead to it, so that the URL itself may be a secret."""
        return bool(self.secured_by) and not self.public_referrer

    @property
    def is_secured_by_header(self) -> bool:
        """A held removal restores older `metadata`, which therefore has a flag of its own."""
        if self.connector is None:
            return False
        return self.connector.is_secured or bool(self.metadata and self.metadata.has_secure_header)

    @property
    def is_marked_secured(self) -> bool:
        """Whether it is secured even without an ACL."""
        return self.is_deny_all or bool(self.feed_attributes and self.feed_attributes.is_secured)

    @property
    def needs_scope(self) -> bool:
        return not self.is_sitemap and self.is_fetchable

    @property
    def display_url(self) -> str:
        """The URL that a search result links to, or "" if that is `url`."""
        connector_url = self.connector and self.connector.display_url
        feed_url = self.feed_attributes and self.feed_attributes.display_url
        return connector_url or feed_url or self.container

    @property
    def is_dropped(self) -> bool:
        return self.is_stranded and self.removal_state != "held"

    @property
    def is_inactive(self) -> bool:
        """Whether it is not fetched again until its state changes or an operator requests it."""
        return self.exclusion is not None or self.is_dropped

    @property
    def redirect_target(self) -> str:
        """The URL that it redirects to, or redirected to before its fetches began to fail."""
        outcome = self.outcome
        if outcome and outcome.redirect_to:
            return outcome.redirect_to
        return self.revisit_state.redirected_to if self.revisit_state else ""

    @property
    def outcome(self) -> Attempt | None:
        """The last attempt that was not followed by an immediate retry."""
        for attempt in reversed(self.attempts):
            if not attempt.retried:
                return attempt
        return None

    def copy_as_withheld(self) -> Self:
        """Returns a copy without the fields that quote the page."""
        metadata = self.metadata and replace(self.metadata, title="", noindex_detail="")
        return replace(self, metadata=metadata, withheld=True)


# Decodes the JSON in which the store, the changes topic and the projection hold a record.
decode_record = msgspec.json.Decoder(UrlRecord).decode
