"""The control state of all crawlers. Only the coordinator writes it, and all services read it."""

from typing import ClassVar, Literal

from msgspec import field

from .run import GenerationKind, Run
from .value import Value


class CrawlerState(Value, kw_only=True):
    """The state of one crawler, which persists across its runs."""

    record_name: ClassVar[str] = "Course"

    run: Run = field(default_factory=Run)

    # A generation visits every known URL once, and may span several runs. A full generation then
    # marks the URLs that are reachable from the start URLs, and drops the rest.
    generation: int = 0
    kind: GenerationKind = "updates"
    stage: Literal["fetching", "marking", "dropping", "done"] = "done"
    marked_at: float = 0.0

    is_paused: bool = False
    # Set by `stop`. The crawler's mode then does not restart it, but a schedule window does.
    is_stopped: bool = False
    # Recrawls that were requested before this time wait with the rest of the queue.
    stopped_at: float = 0.0

    is_schedule_off: bool = False
    # The current schedule, and when it took effect. An earlier window does not count as missed.
    schedule: str = ""
    schedule_since: float = 0.0
    # The start time of the last schedule window that was handled.
    last_window_start: float = field(name="window", default=0.0)


class BulkOperation(Value, kw_only=True):
    """Work for every partition. It stays in the crawl state until all have reached `revision`."""

    record_name: ClassVar[str] = "Order"

    action: Literal["recrawl", "confirm", "replace", "release", "relink", "secure"]
    revision: int
    requested_at: float = field(name="at")
    # `recrawl` selects the URLs that match each of these two that is set.
    pattern: str = ""
    reason: str = ""
    # The hosts whose held removals to confirm, or whose secured targets `relink` finds links to.
    hosts: list[str] = []
    # For `replace`, the full feed that replaces all documents of `datasource`.
    datasource: str = ""
    feed_number: int = field(name="feed", default=0)
    # As in `Command`.
    reviewed_counts: dict[str, int] = {}

    def applies_to_hold(self, host: str, held_count: int) -> bool:
        return host in self.hosts and self.reviewed_counts.get(host, held_count) == held_count


class Purge(Value, kw_only=True):
    """A deletion of all URLs under `prefixes`. The crawl state keeps it to reject late events."""

    prefixes: list[str]
    revision: int
    requested_at: float
    # `CrawlState.round` and `CrawlState.last_received_feed` at `requested_at`.
    round: int = 0
    feed_number: int = 0

    def covers_url(self, url: str) -> bool:
        return url.startswith(tuple(self.prefixes))


class CrawlState(Value, kw_only=True):
    """The control state of all crawlers. The greater `version` is the newer."""

    record_name: ClassVar[str] = "Plan"

    version: int = 0
    # When each recent request id was received. This makes a replay idempotent, and acknowledges
    # the request to its sender.
    request_times: dict[str, float] = field(name="requests", default_factory=dict)
    crawlers: dict[str, CrawlerState] = field(name="courses", default_factory=dict)
    # Increments whenever runs start, and numbers those runs and their generations.
    round: int = 0
    # Increments when no earlier fetcher is alive, so that its leases are released before expiry.
    session: int = 0
    paused_prefixes: list[str] = []

    rules_version: int = field(name="rules", default=0)
    # The redirect target of each start URL that redirected within its registered domain.
    seed_redirects: dict[str, str] = field(name="moved", default_factory=dict)
    # The crawlers that start on a private address, and so may connect to other private addresses.
    private_crawlers: list[str] = field(name="inside", default_factory=list)

    bulk_operations: list[BulkOperation] = field(name="orders", default_factory=list)
    # The latest purges, oldest first.
    purges: list[Purge] = []
    # Increments with each change that requires a reconciliation scan of the partitions.
    revision: int = 0
    # The last revision that requires every known URL to be re-evaluated.
    policy_revision: int = field(name="ruling", default=0)
    # The last revision whose scan all partitions have finished.
    reconciled_revision: int = field(name="swept", default=0)

    # Both are feed numbers.
    last_received_feed: int = field(name="feeds_heard", default=0)
    last_finished_feed: int = field(name="feeds_done", default=0)

    # False in a state from version 0.1, whose records a `secure` operation must bring up to date.
    is_security_current: bool = False

    # The last coordinator's `get_extractor_signature()`. A change makes every partition scan.
    extractor_signature: str = ""
    # The stored responses that wait to be extracted again, and those that wait for OCR.
    pending_extraction_count: int = 0
    pending_ocr_count: int = 0

    @property
    def has_pending_feeds(self) -> bool:
        return self.last_finished_feed < self.last_received_feed

    @property
    def is_running(self) -> bool:
        return any(crawler_state.run.is_active for crawler_state in self.crawlers.values())

    def get_crawler_state(self, crawler: str) -> CrawlerState:
        return self.crawlers.get(crawler) or CrawlerState()

    def find_purge(self, url: str) -> Purge | None:
        """Returns the latest purge that covers `url`."""
        return next((purge for purge in reversed(self.purges) if purge.covers_url(url)), None)

    def find_paused_prefix(self, url: str) -> str | None:
        return next((prefix for prefix in self.paused_prefixes if url.startswith(prefix)), None)
