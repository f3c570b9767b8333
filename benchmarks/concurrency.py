"""Derives the load on a host from a server's request log."""

from collections import Counter
from collections.abc import Iterable


def count_max_concurrent_requests(requests: Iterable[tuple[int, float, float]]) -> int:
    """Returns the peak on any one host. Each request is (host_id, started_at, ended_at)."""
    events = []
    for host_id, started_at, ended_at in requests:
        events += [(started_at, 1, host_id), (ended_at, -1, host_id)]
    in_flight: Counter[int] = Counter()
    maximum = 0
    for _, change, host_id in sorted(events):
        in_flight[host_id] += change
        maximum = max(maximum, in_flight[host_id])
    return maximum
