"""The frontier's stored state of one host: its queues, its leases and its health.

A start URL on the file system also counts as a host.
"""

from typing import Literal

from msgspec import field

from .attempt import Rejection
from .changes import HostStatus
from .urls import FILE_SCHEME
from .value import Value

# Among the queues that are due, the lowest priority value goes first. Each PRIORITY_BY_ constant
# starts a range, in which the frontier assigns values by PageRank, depth or modification time.
PRIORITY_MANUAL = 1
PRIORITY_HIGH = 2
PRIORITY_DUE = 3
PRIORITY_BY_PAGERANK = 100
PRIORITY_BY_DEPTH = 300
PRIORITY_BY_DATE = 400
PRIORITY_RETRY = 600
PRIORITY_REVISIT = 700


class HostQueue(Value, kw_only=True):
    """A FIFO queue of the URLs of one host that share a crawler, a priority and a due time."""

    queue_id: int = field(name="number")
    crawler: str
    priority: int = field(name="rank")
    due_at: float = field(name="due", default=0.0)
    # Seconds that clock corrections subtracted from `due_at`. Its records keep their old times.
    clock_offset: float = 0.0
    # Its URLs have no document yet, so they wait while the index is at max_documents.
    is_new: bool = False
    # It is skipped until `CrawlState.revision` next changes.
    is_suspended: bool = field(name="is_parked", default=False)
    # It keeps the run active until the host's probes have returned.
    is_probe: bool = False
    head: int = 0
    tail: int = 0

    @property
    def url_count(self) -> int:
        """The first entry of a probe queue is not a URL."""
        return self.tail - self.head - self.is_probe


class ActiveLease(Value, kw_only=True):
    """The frontier's record of an outstanding lease."""

    lease_id: int = field(name="number")
    crawler: str
    run_number: int = field(name="run")
    session: int
    issued_at: float = field(name="lent_at")
    expires_at: float
    # The queued URLs whose results have not arrived, and how many had no document when issued.
    urls: list[str] = []
    new_url_count: int = field(name="new", default=0)
    # Those of `urls` whose depth has decreased since `issued_at`.
    shallower_urls: list[str] = field(name="risen", default_factory=list)
    # It requests robots.txt, the soft-404 probe or /sitemap.xml, and no queued URL.
    is_host_probe: bool = field(name="is_survey", default=False)
    # The FetchPurpose "probe" or "guess", if it has one of those. Pages do not wait for them.
    probe_purpose: str = ""


class RemovalCircuitBreaker(Value, kw_only=True):
    """Counts a host's recent removals from the index, and holds them if there are too many."""

    state: Literal["", "checking", "raised"] = ""
    removed_count: int = field(name="gone", default=0)
    kept_count: int = field(name="kept", default=0)
    started_at: float = field(name="since", default=0.0)
    last_removal_at: float = field(name="last_at", default=0.0)
    generation: int = 0
    # A manual recrawl caused some of the removals.
    is_manual: bool = field(name="is_asked", default=False)
    # Some of the pages were removed because they failed for longer than keep_failing_for.
    has_expired_pages: bool = field(name="has_given_up", default=False)
    # The source denied access to some of the pages.
    has_denials: bool = False
    # An operator confirmed that only the crawler is blocked, so held pages are not withheld.
    is_released: bool = False
    # The last lease that was issued before the queue of the check became empty.
    last_lease_id: int = field(name="last_lease", default=0)
    # Indexes into the host's removal list. The entries before `confirmed_end` are confirmed, and
    # have been applied up to `applied_end`. The rest are current, and are held up to `held_end`.
    applied_end: int = field(name="closed", default=0)
    confirmed_end: int = field(name="final", default=0)
    held_end: int = field(name="held", default=0)
    list_length: int = field(name="length", default=0)


class Host(Value, kw_only=True):
    origin: str
    crawlers: list[str] = []
    queues: list[HostQueue] = field(name="lanes", default_factory=list)
    last_queue_id: int = field(name="lanes_made", default=0)
    active_leases: list[ActiveLease] = field(name="loans", default_factory=list)
    # Counts page leases, and selects the crawler and queue of the next.
    round_robin_counter: int = field(name="turns", default=0)
    # URLs that `why --live` is waiting for.
    inspections: list[str] = []

    # `fetch_count` covers only this `CrawlState.round`.
    fetch_count_round: int = field(name="fetched_round", default=0)
    fetch_count: int = field(name="fetched", default=0)
    indexed_count: int = field(name="indexed", default=0)
    # Indexed pages with `is_stale`, and indexed pages whose text is withheld.
    stale_count: int = field(name="lapsing", default=0)
    withheld_count: int = 0
    removal_breaker: RemovalCircuitBreaker = field(
        name="spell", default_factory=RemovalCircuitBreaker
    )

    not_before: float = 0.0
    # When the last Retry-After ends. `not_before` is never earlier.
    retry_at: float = 0.0
    # The crawlers whose foreground crawl does not wait for `retry_at`. Their queues are suspended.
    postponed_crawlers: list[str] = []
    postponed_round: int = 0
    delay: float = 0.0
    # With a fractional host_load, the time at which each idle request slot is available again.
    slot_free_times: list[float] = field(name="rests", default_factory=list)
    # Its host_load is 0 at all hours, so all its queues are suspended.
    is_suspended: bool = False
    seconds_per_fetch: float = 0.25
    # "public" or "private", after the first connection.
    network: str = ""
    recrawl_requested_at: float = field(name="asked_at", default=0.0)

    # Each `_round` is the `CrawlState.round` in which that host probe last got a response.
    robots_round: int = 0
    robots_read_at: float = 0.0
    robots_expire_at: float = 0.0
    sitemap_probe_round: int = field(name="guess_round", default=-1)
    probe_round: int = -1
    probed_at: float = 0.0
    # The directory of the first URL queued in scope, and the sample of a missing page under it.
    probe_prefix: str = field(name="probe_folder", default="")
    error_page_sample: str = field(name="error_page", default="")
    # The keys of the probe's document and body, from which a new extractor takes the sample again.
    error_page_key: str = ""
    error_page_body_key: str = ""
    # The number of stored ResultBatch events that wait for the soft-404 probe's result.
    deferred_event_count: int = 0
    # Soft-404 and sitemap probes that got 429 or 503 since `robots_read_at`.
    probe_refusal_count: int = 0
    # The URL that /sitemap.xml redirects to.
    sitemap_redirect_url: str = field(name="moved_sitemap", default="")

    # Consecutive outages, and consecutive failures of the health check request.
    outage_count: int = field(name="failures", default=0)
    failed_check_count: int = field(name="failed_checks", default=0)
    # Successful fetches still needed after a 429 or 503 before the full host_load applies again.
    throttled_fetches_left: int = field(name="strain", default=0)
    # Why its queued URLs fail without a request, until when, and in which round.
    outage: Rejection | None = field(name="down", default=None)
    outage_until: float = field(name="down_until", default=0.0)
    outage_round: int = field(name="down_round", default=0)

    @property
    def is_on_disk(self) -> bool:
        return self.origin.startswith(FILE_SCHEME)

    @property
    def root_url(self) -> str:
        return self.origin.removesuffix("/") + "/"

    def get_deferred_event_key(self, index: int) -> str:
        """Returns the key, in the table of URL lists, of the deferred event number `index`."""
        return f"deferred {self.origin} {index}"

    def count_fetch(self, round: int) -> None:
        self.fetch_count = self.fetch_count + 1 if self.fetch_count_round == round else 1
        self.fetch_count_round = round

    def get_next_timer(self, now: float) -> float | None:
        """Returns the first time after `now` at which a lease expires or work becomes due."""
        timers = [lease.expires_at for lease in self.active_leases]
        if self.queues or self.inspections:
            timers += [self.not_before, *self.slot_free_times]
            timers += [queue.due_at for queue in self.queues]
        return min((timer for timer in timers if timer > now), default=None)

    def to_status(self, version: int) -> HostStatus:
        breaker = self.removal_breaker
        fetch_queues = (queue for queue in self.queues if queue.priority != PRIORITY_REVISIT)
        return HostStatus(
            host=self.origin,
            version=version,
            round=self.fetch_count_round,
            fetch_count=self.fetch_count,
            queued_count=sum(queue.url_count for queue in fetch_queues),
            in_flight=[url for lease in self.active_leases for url in lease.urls],
            not_before=self.not_before,
            delay=self.delay,
            lease_count=len(self.active_leases),
            is_throttled=self.throttled_fetches_left > 0,
            outage_reason=f"{self.outage.reason}: {self.outage.detail}" if self.outage else "",
            outage_until=self.outage_until,
            robots_read_at=self.robots_read_at,
            crawlers=self.crawlers,
            indexed_count=self.indexed_count,
            held_count=breaker.removed_count if breaker.state else 0,
            held_since=breaker.started_at,
            breaker_state=breaker.state,
            withheld_count=self.withheld_count,
            is_released=breaker.is_released,
            is_check_manual=breaker.is_manual,
        )
