"""The mock hosts and the sizing estimate of the scale-out benchmark."""

from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.fleet import StorageUsage
from benchmarks.scale_out import compute_max_host_load, start_slow_hosts
from benchmarks.sizing import format_estimate
from benchmarks.slow_hosts import read_log


def test_slow_hosts_log_the_latency_and_load_of_each_host(tmp_path):
    log_file = tmp_path / "log"
    with (
        start_slow_hosts(log_file, host_count=2, latency=0.5, seconds=60) as (first, second),
        ThreadPoolExecutor(4) as executor,
    ):
        urls = [first, f"{first}page/1", f"{second}page/1", f"{second}robots.txt"]
        responses = list(executor.map(lambda url: requests.get(url, timeout=30), urls))
    assert [response.status_code for response in responses] == [200, 200, 200, 404]
    assert len({response.text for response in responses}) == 4
    entries = read_log(log_file)
    expected_sizes = sorted(len(response.content) for response in responses)
    assert sorted(entry.body_size for entry in entries) == expected_sizes
    assert all(entry.ended_at - entry.started_at > 0.49 for entry in entries)
    assert compute_max_host_load(entries) == 2


def test_the_estimate_names_the_service_that_saturates_first():
    cpu = {"frontier": 0.003, "fetcher": 0.001, "indexer": 0.002, "reporter": 0.001, "kafka": 0.001}
    storage = StorageUsage(10_000, 2000, 4000, 1000)
    estimate = "\n".join(format_estimate(cpu, storage, latency=0.2))
    assert "first bottleneck is the reporter, at about 1,000 pages per second" in estimate
    assert "| GB in Cassandra | 300 | 3,000 |" in estimate
    assert "| GB in Kafka | 60 | 600 |" in estimate

    estimate = "\n".join(format_estimate(cpu | {"indexer": 0.024}, storage, latency=0.2))
    assert "first bottleneck is the indexer, at about 500 pages per second" in estimate
