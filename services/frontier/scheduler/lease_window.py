"""Limits the URLs in flight to what the fetchers, the indexers and the store can process.

Time that a lease spends at its host is never a sign of congestion. Only queueing time is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...common.bus.interface import Bus, ConsumerLag
from ...common.bus.topics import GROUP_TOPICS

# Sizes are in URLs. The initial size is divided among all partitions.
_INITIAL_TOTAL_SIZE, _MAX_SIZE = 1024, 100_000
# This many leases may be in flight whatever their size.
_MIN_LEASE_COUNT = 4
# This much queueing keeps every worker busy, and is well short of a lease's deadline.
_TARGET_QUEUE_SECONDS = 3.0
_MIN_WORK_SECONDS, _MAX_WORK_SECONDS = 0.001, 1.0
_MAX_GROWTH_FACTOR = 2.0
# A full window is stalled if less than this share of it returns between two checks.
_MIN_RETURN_SHARE = 0.25
_LAG_CHECK_SECONDS = 1.0
_CONGESTION_MEMORY_SECONDS = 3.0


@dataclass(slots=True)
class _LeaseSample:
    url_count: int
    # The window's `url_count` at the end of the step that issued it. 0 if it was inherited.
    load_at_issue: int = 0
    work_seconds: float = 0.0


class LeaseWindow:
    """One partition's limit on the URLs in its active leases."""

    def __init__(self, partition_count: int) -> None:
        self.size = _INITIAL_TOTAL_SIZE / partition_count
        self.url_count = 0
        # Whether it denied a host a lease in the last step.
        self.is_full = False
        self.congested_at = -math.inf
        # Since the last check of `WindowExpander`.
        self.returned_url_count = 0
        self._samples: dict[int, _LeaseSample] = {}
        self._new_samples: list[_LeaseSample] = []

    def count_free_urls(self, *, is_manual: bool = False) -> float:
        """A manual recrawl has a reserve, so that it does not wait for the crawl's leases."""
        limit = 2 * self.size + _INITIAL_TOTAL_SIZE if is_manual else self.size
        return max(limit - self.url_count, _MIN_LEASE_COUNT - len(self._samples))

    def inherit_lease(self, lease_id: int, url_count: int) -> None:
        self._samples[lease_id] = _LeaseSample(url_count)
        self.url_count += url_count

    def add_lease(self, lease_id: int, url_count: int) -> None:
        self.inherit_lease(lease_id, url_count)
        self._new_samples.append(self._samples[lease_id])

    def end_step(self, *, is_full: bool) -> None:
        self.is_full = is_full
        while self._new_samples:
            self._new_samples.pop().load_at_issue = self.url_count

    def record_work(self, lease_id: int, seconds: float) -> None:
        """Excludes `seconds` from the lease's queueing time."""
        self._samples[lease_id].work_seconds += seconds

    def remove_lease(self, lease_id: int) -> None:
        self.url_count -= self._samples.pop(lease_id).url_count

    def record_return(self, lease_id: int, elapsed_seconds: float, now: float) -> None:
        """Moves the size towards the one that would have met the target, by the lease's size.

        The estimate scales the load that caused the queueing, and not the current size. Feedback
        that is a round trip old therefore makes the size neither overshoot nor collapse.
        """
        sample = self._samples[lease_id]
        self.remove_lease(lease_id)
        self.returned_url_count += sample.url_count
        if not sample.load_at_issue:
            return
        queue_seconds = max(elapsed_seconds - sample.work_seconds, 0.0)
        work_seconds = min(max(sample.work_seconds, _MIN_WORK_SECONDS), _MAX_WORK_SECONDS)
        factor = (work_seconds + _TARGET_QUEUE_SECONDS) / (work_seconds + queue_seconds)
        estimate = sample.load_at_issue * min(factor, _MAX_GROWTH_FACTOR)
        if factor >= 1:
            self.increase_size(min(self.size + sample.url_count, estimate))
        else:
            self.size = min(self.size, max(self.size - sample.url_count, estimate))
        if queue_seconds > _TARGET_QUEUE_SECONDS / 2:
            self.congested_at = now

    def increase_size(self, size: float) -> None:
        self.size = min(max(self.size, size), _MAX_SIZE)


class WindowExpander:
    """Doubles a full window from which little returns, while the workers keep up with the bus.

    Its leases are then at slow or hanging hosts, and would return too late to make it grow.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._checked_at = -math.inf
        # As of the last check.
        self._lags: list[ConsumerLag] = []
        self._sizes: dict[LeaseWindow, float] = {}

    def expand_full_windows(self, windows: Sequence[LeaseWindow], now: float) -> None:
        if now < self._checked_at + _LAG_CHECK_SECONDS:
            return
        previous_lags, previous_sizes = self._lags, self._sizes
        self._sizes = {}
        full_windows = [window for window in windows if window.is_full]
        congested_at = max((window.congested_at for window in windows), default=-math.inf)
        if not full_windows or now < congested_at + _CONGESTION_MEMORY_SECONDS:
            return
        self._checked_at = now
        groups = "fetcher", "indexer"
        self._lags = [self._bus.get_consumer_lag(GROUP_TOPICS[group], group) for group in groups]
        # Before the first check there are no previous sizes either.
        has_caught_up = all(
            map(ConsumerLag.has_caught_up_with, self._lags, previous_lags, strict=False)
        )
        for window in full_windows:
            is_stalled = window.returned_url_count < _MIN_RETURN_SHARE * window.size
            if has_caught_up and is_stalled and window in previous_sizes:
                window.increase_size(2 * previous_sizes[window])
            self._sizes[window] = max(window.size, window.url_count)
            window.returned_url_count = 0
