"""Injects faults into crawls of a generated site, and compares each with a fault-free crawl."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from deploy.local.cluster import LocalCluster
from deploy.local.node import ClusterError
from tests.chaos.disk_faults import create_small_disk
from tests.chaos.experiment import Experiment, ExperimentError, format_cluster_config, run_baseline
from tests.chaos.generated_web import GeneratedWeb
from tests.chaos.scenarios import SCENARIOS
from tests.support.servers import find_free_ports

_PAGES_PER_SLOT = 50
_CHECKS = "mid-crawl", "outcomes", "index", "polite", "once", "logs"
_MAX_VIOLATIONS_SHOWN = 5


class SharedCluster:
    """Keeps one cluster running, which scenarios with the same node count share."""

    def __init__(self, directory):
        self._directory, self._cluster = directory, None

    def ensure_started(self, node_count):
        if not self._cluster or self._cluster.size != node_count:
            self.close()
            ports = find_free_ports(4)
            directory = Path(tempfile.mkdtemp(prefix="servers-", dir=self._directory))
            self._cluster = LocalCluster(directory, node_count, ports[:2], ports[2:])
        self._cluster.start()
        return self._cluster

    def close(self):
        if self._cluster:
            self._cluster.kill()
        self._cluster = None


def _run_scenario(name, args, web, baseline, servers, directory):
    """Prints the scenario's rows of the table, and returns whether every check passed."""
    scenario = SCENARIOS[name]
    cluster_toml = ""
    if scenario.node_count:
        environment = servers.ensure_started(scenario.node_count)
        brokers = [f"{host}:{environment.kafka_ports[0]}" for host in environment.hosts]
        cluster_toml = format_cluster_config(
            brokers, list(environment.hosts), environment.cassandra_ports[0]
        )
    else:
        servers.close()
    started_at = time.monotonic()
    experiment = Experiment(web, directory / name, args.seed, cluster_toml=cluster_toml)
    with ExitStack() as stack:
        if not scenario.node_count:
            environment = stack.enter_context(
                create_small_disk(experiment.cli.data_directory.path, may_mount=not args.no_mount)
            )
        stack.callback(experiment.close)
        try:
            scenario.run_scenario(experiment, environment)
            results = experiment.run_checks(baseline)
        except (ExperimentError, ClusterError, AssertionError) as error:
            results = {"stuck": [str(error)]}
    cells = [
        "-" if check not in results else "FAILED" if results[check] else "held" for check in _CHECKS
    ]
    refetch_count = len(web.list_requests()) - baseline.requests.total()
    _print_row(
        name,
        f"{time.monotonic() - started_at:.0f}",
        "-" if "stuck" in results else refetch_count,
        *cells,
    )
    for description, page_count in experiment.injected_faults:
        print(f"    at page {page_count:3}: {description}")
    for check, violations in results.items():
        for violation in violations[:_MAX_VIOLATIONS_SHOWN]:
            print(f"    FAILED, {check}: {violation}")
        hidden_count = len(violations) - _MAX_VIOLATIONS_SHOWN
        if hidden_count > 0:
            print(f"    FAILED, {check}: and {hidden_count} more")
    return not any(results.values())


def _print_row(name, *cells):
    print(f"{name:18}" + "".join(f"{cell:>10}" for cell in cells))


def _parse_arguments():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--keep", action="store_true", help="keep the logs even if all checks pass")
    parser.add_argument("--no-mount", action="store_true", help="limit file sizes, not a tmpfs")
    args = parser.parse_args()
    unknown_names = [name for name in args.scenarios if name not in SCENARIOS]
    if unknown_names:
        parser.error(f"there is no scenario {unknown_names[0]}, only {', '.join(SCENARIOS)}")
    args.scenarios = list(dict.fromkeys(args.scenarios or SCENARIOS))
    return args


def main():
    args = _parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    # The servers outlive this process unless its cleanup handlers run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = Path(tempfile.mkdtemp(prefix="crawlsight-chaos-")).resolve()
    with (
        closing(GeneratedWeb(args.seed, _PAGES_PER_SLOT)) as web,
        closing(SharedCluster(directory)) as servers,
    ):
        baseline = run_baseline(web, directory / "baseline")
        print(
            f"Seed {args.seed}: {len(baseline.requests)} pages on {len(web.sites)} hosts, "
            f"{len(baseline.outcome.index)} of them indexed. Logs are in {directory}\n"
        )
        _print_row("scenario", "seconds", "refetched", *_CHECKS)
        failed = [
            name
            for name in args.scenarios
            if not _run_scenario(name, args, web, baseline, servers, directory)
        ]
    if failed:
        print(f'\nTo repeat what failed: make chaos ARGS="--seed {args.seed} {" ".join(failed)}"')
        return 1
    print(f"\nAll held, in {len(args.scenarios)} of {len(SCENARIOS)} scenarios.")
    if not args.keep:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ClusterError as error:
        sys.exit(f"chaos: {error}")
    except KeyboardInterrupt:
        sys.exit("chaos: interrupted")
