"""The time that leases spend in each pipeline stage, which identifies a crawl's bottleneck."""

from collections.abc import Sequence

from msgspec import field

from .value import Value

BOTTLENECKS = {
    "host_load": "the hosts' own speed, at the host_load and delay that they are given",
    "fetchers": "leases wait for a free fetcher thread",
    "indexers": "pages wait for an indexer",
    "store": "the frontier waits for the store, or cannot keep up",
}
# A frontier with work reports every second. After this long it is down, or cannot reach the store.
MAX_REPORT_AGE_SECONDS = 10.0
# Another stage is the bottleneck once removing its latency would make leases 1.5 times as fast.
_HOST_TIME_WEIGHT = 0.5


class StageLatency(Value, kw_only=True):
    """Seconds by stage for one partition that has work. Older measurements decay."""

    reported_at: float = field(name="at")
    seconds: dict[str, float] = {}


def get_latency_key(partition: int) -> str:
    """Returns the key of a row in the checkpoint table. It is null while `partition` is idle."""
    return f"waits {partition}"


def find_bottleneck(latencies: Sequence[StageLatency], now: float) -> str | None:
    """Returns a key of BOTTLENECKS, or None if no partition has work."""
    if not latencies:
        return None
    if any(latency.reported_at < now - MAX_REPORT_AGE_SECONDS for latency in latencies):
        return "store"
    seconds_by_stage = {
        stage: sum(latency.seconds.get(stage, 0.0) for latency in latencies)
        for stage in BOTTLENECKS
    }
    seconds_by_stage["host_load"] *= _HOST_TIME_WEIGHT
    return max(seconds_by_stage, key=seconds_by_stage.__getitem__)
