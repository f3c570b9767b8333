"""A run: one crawler's activity from a start until it completes or is stopped."""

from typing import ClassVar, Literal

from msgspec import field

from .value import Value

# "full" fetches every known URL unconditionally, and then drops those that are unreachable.
# "updates" sends a conditional request for each. "modified" requests only the URLs that have a
# later modification time in a sitemap or a directory listing.
GenerationKind = Literal["full", "updates", "modified"]


class RunOptions(Value, kw_only=True):
    """Overrides of settings for one run. A value of 0 keeps the configured setting."""

    # The run belongs to a foreground crawl, and so ends even if the crawler's mode is continuous.
    is_foreground: bool = field(name="once", default=False)
    host_load: float = 0.0
    # Limits the total of all runs that one request started.
    max_urls: int = 0
    time_limit: float = 0.0


class RunStats(Value, kw_only=True):
    """The counters of a run. A page that it adds and then removes counts as neither."""

    record_name: ClassVar[str] = "Tally"

    fetches: int = 0
    errors: int = 0
    bytes: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    # The sum of the durations of its leases.
    lease_seconds: float = 0.0


class Run(Value, kw_only=True):
    """One run of a crawler. `number` is 0 if the crawler has never run."""

    crawler: str = ""
    # The `CrawlState.round` in which it started.
    number: int = 0
    request_id: str = field(name="request", default="")
    started_by: Literal["", "operator", "schedule", "mode", "new_work"] = ""
    kind: GenerationKind = "updates"
    is_continuous: bool = False
    options: RunOptions = field(default_factory=RunOptions)

    state: Literal["waiting", "running", "stopping", "stopped", "complete"] = "waiting"
    stopped_by: str = ""
    # It stopped because all remaining URLs had to wait, and resumes once any can be fetched.
    is_blocked: bool = False
    started_at: float = 0.0
    ended_at: float = 0.0
    # When its schedule window closes.
    window_end: float = field(name="until", default=0.0)

    stats: RunStats = field(name="tally", default_factory=RunStats)
    # The time with the services up and the crawler not paused, which `time_limit` applies to.
    running_seconds: float = 0.0
    # The part of that time in which the run had work.
    crawling_seconds: float = 0.0
    counted_at: float = 0.0

    @property
    def is_active(self) -> bool:
        return self.state in ("running", "stopping")
