"""The parts of a URL record that decide when the URL is next fetched."""

from msgspec import field

from .value import Value


class PendingFetch(Value, kw_only=True):
    """A required fetch. Only a result with a lease id above `after_lease_id` completes it."""

    after_lease_id: int = field(name="after_lease", default=0)
    due_at: float = field(name="due", default=0.0)
    attempt_count: int = field(name="tries", default=0)
    # Selects the HostQueue; see the PRIORITY_ constants in `model.host`.
    priority: int = field(name="rank", default=0)
    # An operator requested it, so the request is unconditional and the URL counts as new.
    is_forced: bool = False
    # A redirect cycle to follow with cookies, as a browser would, before reporting a loop.
    # If it lacks the URL itself, it is a cookie redirect to follow before the URL is requested.
    redirect_cycle: list[str] = field(name="cycle", default_factory=list)


class RevisitState(Value, kw_only=True):
    """The state of a URL's change-rate estimator; see `policy.revisits`."""

    # The number of changes seen within `observed_seconds`. Both decay with each new change.
    change_count: float = field(name="changes", default=0.0)
    observed_seconds: float = field(name="watched", default=0.0)
    has_changed: bool = False
    # Consecutive visits with a transient failure, and the time of the first.
    failure_count: int = field(name="failures", default=0)
    failing_since: float = 0.0
    # The URL's redirect target before those failures.
    redirected_to: str = ""
    # The modification time in a sitemap or directory listing, and whether it has advanced since
    # the last visit.
    listed_date: float = 0.0
    is_hinted: bool = False
    # Visits for which `is_hinted` was set, but that found no change.
    false_hint_count: int = field(name="false_hints", default=0)
    # When its entry in the revisit queue is due.
    scheduled_at: float = field(name="booked", default=0.0)
    # When the coordinator received the last recrawl request for it.
    recrawl_requested_at: float = field(name="asked_at", default=0.0)
