"""Extrapolates the cost of one page linearly to crawls of millions of URLs."""

import math
from collections.abc import Iterator, Mapping

from crawlsight.fetcher.service import DEFAULT_THREAD_COUNT

from .fleet import HOST_LOAD, PARTITION_COUNT, StorageUsage

URL_COUNTS = (10_000_000, 100_000_000)
_SECONDS_PER_DAY = 86_400
# The topics `fetches` and `pages` retain 6 of the crawl's 24 hours.
_PAGE_RETENTION_FRACTION = 6 / 24
_REPLICATION_FACTOR = 3
# The number of processes that can share each service's work. A Python process uses about one
# core. Every reporter reads all changes, so more reporters add no throughput.
_MAX_PROCESSES = {
    "frontier": PARTITION_COUNT,
    "fetcher": PARTITION_COUNT,
    "indexer": PARTITION_COUNT,
    "reporter": 1,
}


def compute_max_rates(page_cpu: Mapping[str, float], latency: float) -> dict[str, float]:
    """Returns the pages per second that each service can reach with _MAX_PROCESSES."""
    max_rates = {service: count / page_cpu[service] for service, count in _MAX_PROCESSES.items()}
    thread_bound_rate = PARTITION_COUNT * DEFAULT_THREAD_COUNT / latency
    max_rates["fetcher"] = min(max_rates["fetcher"], thread_bound_rate)
    return max_rates


def _estimate_resources(
    url_count: int, page_cpu: Mapping[str, float], page_storage: StorageUsage, latency: float
) -> dict[str, str]:
    page_rate = url_count / _SECONDS_PER_DAY
    kafka_bytes = page_storage.kafka_others + page_storage.kafka_pages * _PAGE_RETENTION_FRACTION
    core_counts = {
        name: page_rate * seconds * (1 if name in _MAX_PROCESSES else _REPLICATION_FACTOR)
        for name, seconds in page_cpu.items()
    }
    host_count = math.ceil(page_rate * latency / HOST_LOAD)
    return {
        "Pages per second": f"{page_rate:,.0f}",
        f"Hosts with work, at `host_load` {HOST_LOAD}": f"{host_count}",
        "Fetcher threads": f"{math.ceil(page_rate * latency):,}",
        **{f"Cores: {name}": f"{count:.1f}" for name, count in core_counts.items()},
        "GB in Cassandra": f"{url_count * page_storage.cassandra * _REPLICATION_FACTOR / 1e9:,.0f}",
        "GB in Kafka": f"{url_count * kafka_bytes * _REPLICATION_FACTOR / 1e9:,.0f}",
        "GB on each reporter": f"{url_count * page_storage.reporter / 1e9:,.0f}",
    }


def format_estimate(
    page_cpu: Mapping[str, float], page_storage: StorageUsage, latency: float
) -> Iterator[str]:
    """Yields lines of Markdown. `page_cpu` has the CPU seconds per page of each component."""
    yield (
        "**An estimate**, not a measurement: one crawl in a day, "
        f"with {_REPLICATION_FACTOR} replicas.\n"
    )
    yield f"| URLs | {' | '.join(f'{count:,}' for count in URL_COUNTS)} |"
    yield f"|---|{'--:|' * len(URL_COUNTS)}"
    columns = [_estimate_resources(count, page_cpu, page_storage, latency) for count in URL_COUNTS]
    for label in columns[0]:
        yield f"| {label} | {' | '.join(column[label] for column in columns)} |"
    max_rates = compute_max_rates(page_cpu, latency)
    slowest, second_slowest, *_ = sorted(max_rates, key=max_rates.__getitem__)
    millions_per_day = max_rates[slowest] * _SECONDS_PER_DAY / 1e6
    yield (
        f"\nThe first bottleneck is the {slowest}, at about {max_rates[slowest]:,.0f} pages per "
        f"second, or {millions_per_day:,.0f} million per day. Next is the {second_slowest}, at "
        f"about {max_rates[second_slowest]:,.0f}. That assumes one core per process, "
        f"{PARTITION_COUNT} partitions, and every reporter reading all changes."
    )
