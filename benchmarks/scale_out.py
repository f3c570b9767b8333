"""Throughput and cost per page on Kafka and Cassandra, with 1, 2, 4 and 8 fetchers. Linux only."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from deploy.local.cluster import LocalCluster

from .concurrency import count_max_concurrent_requests
from .fleet import HOST_LOAD, Fleet, StorageUsage, start_temporary_cluster
from .sizing import format_estimate
from .slow_hosts import LoggedRequest, read_log
from .timing import describe_machine

LATENCY_SECONDS = 0.2
# Largest first, which finishes the robots.txt requests and the JVM warm-up soonest.
FETCHER_COUNTS = (8, 4, 2, 1)
_WARM_UP_TIMEOUT_SECONDS = 300
_INDEXING_TIMEOUT_SECONDS = 60


class Stage(NamedTuple):
    fetcher_count: int
    seconds: float
    page_count: int
    cpu_utilization: float
    cpu_seconds: dict[str, float]

    @property
    def page_rate(self) -> float:
        return self.page_count / self.seconds


@contextmanager
def _open_cluster(cluster_directory: Path | None, work_directory: Path) -> Iterator[LocalCluster]:
    """Yields the cluster that runs in `cluster_directory`, or a temporary one if that is None."""
    if cluster_directory:
        cluster = LocalCluster.from_saved_layout(cluster_directory)
        if not all(node.get_running_pid() for node in cluster.nodes.values()):
            sys.exit(f"No cluster is running in {cluster_directory}: `make cluster` starts one")
        yield cluster
        return
    with start_temporary_cluster(work_directory / "cluster") as cluster:
        yield cluster


@contextmanager
def start_slow_hosts(
    log_file: Path, host_count: int, latency: float, seconds: float
) -> Iterator[list[str]]:
    """Yields the hosts' URLs."""
    arguments = map(str, (log_file, host_count, latency, seconds))
    command = [sys.executable, "-m", "benchmarks.slow_hosts", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as server:
        assert server.stdout
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.kill()


def _read_page_requests(log_file: Path) -> list[LoggedRequest]:
    return [request for request in read_log(log_file) if request.body_size]


def compute_max_host_load(requests: Sequence[LoggedRequest]) -> int:
    return count_max_concurrent_requests(
        (request.port, request.started_at, request.ended_at) for request in requests
    )


def _read_cpu_ticks() -> tuple[int, int]:
    """Returns the machine's idle ticks, which include I/O wait, and its total ticks."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def _wait_for_warm_up(fleet: Fleet, log_file: Path, host_count: int) -> None:
    """Waits for 90% of the hosts. The others start during the first stage's --settle time."""

    def count_started_hosts() -> int:
        return len({page.port for page in _read_page_requests(log_file) if page.path != "/"})

    deadline = time.monotonic() + _WARM_UP_TIMEOUT_SECONDS
    while count_started_hosts() < 0.9 * host_count:
        fleet.check_services_running()
        if time.monotonic() > deadline:
            sys.exit(
                f"The crawl reached {count_started_hosts()} of {host_count} hosts in "
                f"{_WARM_UP_TIMEOUT_SECONDS} s. Is the machine busy?"
            )
        time.sleep(2)


def _measure_stage(fleet: Fleet, log_file: Path, fetcher_count: int, seconds: float) -> Stage:
    initial_cpu = fleet.get_cpu_seconds()
    initial_idle_ticks, initial_total_ticks = _read_cpu_ticks()
    started_at = time.time()
    time.sleep(seconds)
    ended_at = time.time()
    idle_ticks, total_ticks = _read_cpu_ticks()
    final_cpu = fleet.get_cpu_seconds()
    pages = {
        (page.port, page.path)
        for page in _read_page_requests(log_file)
        if started_at <= page.ended_at < ended_at
    }
    if not pages:
        sys.exit(f"{fetcher_count} fetchers fetched nothing in {seconds:g} s")
    idle_fraction = (idle_ticks - initial_idle_ticks) / (total_ticks - initial_total_ticks)
    cpu_seconds = {name: final_cpu[name] - initial_cpu[name] for name in final_cpu}
    return Stage(fetcher_count, ended_at - started_at, len(pages), 1 - idle_fraction, cpu_seconds)


def _wait_for_indexing(fleet: Fleet, log_file: Path) -> int:
    """Returns the number of indexed pages. A fetch rate is valid only if indexing kept up."""
    fleet.scale_service("fetcher", 0)
    served_count = len({(page.port, page.path) for page in _read_page_requests(log_file)})
    deadline = time.monotonic() + _INDEXING_TIMEOUT_SECONDS
    while True:
        indexed_count = int(fleet.run_command("status")["indexed"])
        if indexed_count >= served_count:
            return indexed_count
        if time.monotonic() > deadline:
            sys.exit(f"Only {indexed_count:,} of the {served_count:,} served pages were indexed")
        time.sleep(1)


def _format_stages(stages: Sequence[Stage]) -> Iterator[str]:
    names = list(stages[0].cpu_seconds)
    headers = ["Fetchers", "Pages per second", "Of linear", "Machine busy", *names]
    yield f"| {' | '.join(headers)} |\n|{'--:|' * len(headers)}"
    rate_per_fetcher = stages[0].page_rate / stages[0].fetcher_count
    for stage in stages:
        scaling_efficiency = stage.page_rate / (rate_per_fetcher * stage.fetcher_count)
        cells = [
            str(stage.fetcher_count),
            f"{stage.page_rate:.1f}",
            f"{scaling_efficiency:.0%}",
            f"{stage.cpu_utilization:.0%}",
            *(f"{stage.cpu_seconds[name] / stage.page_count * 1000:.2f}" for name in names),
        ]
        yield f"| {' | '.join(cells)} |"
    yield "\nThe last columns are CPU ms per page, summed over all replicas."


def _format_report(
    stages: Sequence[Stage], log_file: Path, indexed_count: int, storage: StorageUsage
) -> Iterator[str]:
    yield from _format_stages(stages)
    pages = _read_page_requests(log_file)
    mean_page_size = sum(page.body_size for page in pages) / len(pages)
    max_host_load = compute_max_host_load(read_log(log_file))
    page_storage = StorageUsage(*(size / indexed_count for size in storage))
    yield (
        f"\n{len(pages):,} pages of {mean_page_size:,.0f} bytes were served, and "
        f"{indexed_count:,} indexed. No host had more than {max_host_load} concurrent requests, "
        f"with `host_load` {HOST_LOAD}. A page takes {page_storage.cassandra:,.0f} bytes in "
        f"Cassandra, {page_storage.reporter:,.0f} on the reporter, "
        f"{page_storage.kafka_pages:,.0f} in `fetches` and `pages`, and "
        f"{page_storage.kafka_others:,.0f} in the other topics.\n"
    )
    # The busiest stage has the least idle overhead per page.
    busiest = stages[-1]
    page_cpu = {name: seconds / busiest.page_count for name, seconds in busiest.cpu_seconds.items()}
    yield from format_estimate(page_cpu, page_storage, LATENCY_SECONDS)


def run_benchmark(args: argparse.Namespace, work_directory: Path) -> None:
    log_file = work_directory / "requests.jsonl"
    fetcher_options = ("--threads", str(args.threads))
    stage_seconds = args.settle + args.seconds
    max_seconds = 2 * _WARM_UP_TIMEOUT_SECONDS + len(FETCHER_COUNTS) * stage_seconds
    with (
        _open_cluster(args.cluster, work_directory) as cluster,
        start_slow_hosts(log_file, args.hosts, LATENCY_SECONDS, max_seconds) as start_urls,
        closing(Fleet(cluster, work_directory, start_urls)) as fleet,
    ):
        fleet.run_command("apply")
        for service in "frontier", "indexer", "reporter":
            fleet.scale_service(service, 1)
        fleet.scale_service("fetcher", FETCHER_COUNTS[0], *fetcher_options)
        _wait_for_warm_up(fleet, log_file, args.hosts)
        stages: list[Stage] = []
        for fetcher_count in FETCHER_COUNTS:
            fleet.scale_service("fetcher", fetcher_count, *fetcher_options)
            time.sleep(args.settle)
            stage = _measure_stage(fleet, log_file, fetcher_count, args.seconds)
            stages.insert(0, stage)
            progress = f"Fetchers: {fetcher_count}, pages per second: {stage.page_rate:.1f}"
            print(progress, file=sys.stderr)
        indexed_count = _wait_for_indexing(fleet, log_file)
        fleet.scale_service("reporter", 0)
        print("\n".join(_format_report(stages, log_file, indexed_count, fleet.measure_storage())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--threads", type=int, default=4, help="threads per fetcher")
    parser.add_argument("--seconds", type=float, default=25, help="measured time per stage")
    parser.add_argument("--settle", type=float, default=12, help="warm-up seconds per stage")
    parser.add_argument(
        "--cluster", type=Path, metavar="DIRECTORY", help="use a running cluster, such as .cluster"
    )
    args = parser.parse_args()
    print(
        f"{describe_machine()}. {args.hosts} hosts respond in {LATENCY_SECONDS * 1000:.0f} ms. "
        f"With --threads {args.threads}, a fetcher can fetch at most "
        f"{args.threads / LATENCY_SECONDS:.0f} pages per second.\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as work_directory:
        run_benchmark(args, Path(work_directory))


if __name__ == "__main__":
    main()
