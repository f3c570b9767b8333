"""One crawl of the generated hosts: its processes, the injected faults, and the checks' results."""

import os
import random
import signal
import subprocess
import threading
import time
import uuid
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crawlsight.common.errors import CrawlsightError
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports.status import get_status
from tests.chaos import checks
from tests.chaos.generated_web import PARTITIONS
from tests.support.cli import Cli

SERVICE_NAMES = "frontier", "fetcher", "indexer", "reporter"
# Only a stalled crawl waits this long, even on a busy machine.
_TIMEOUT_SECONDS = 200


class ExperimentError(Exception):
    """The experiment cannot continue."""


class Baseline(NamedTuple):
    outcome: checks.CrawlOutcome
    requests: Counter


@dataclass
class ServiceProcess:
    service_name: str
    process: subprocess.Popen
    log_file: Path
    data_directory: DataDirectory
    log_thread: threading.Thread
    is_exit_expected: bool = False

    @property
    def output(self):
        return self.log_file.read_text(errors="replace")

    def send_group_signal(self, signal_number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal_number)


def format_cluster_config(brokers, hosts, port, **login):
    login_toml = "".join(f'{key} = "{value}"\n' for key, value in login.items())
    return (
        f"[kafka]\nbootstrap_servers = {brokers}\npartitions = {PARTITIONS}\n"
        f"[cassandra]\ncontact_points = {hosts}\nport = {port}\n{login_toml}"
    )


class Experiment:
    def __init__(self, web, directory, seed, *, cluster_toml="", timeout=6):
        """With an empty `cluster_toml`, it uses the embedded back end."""
        self.web = web
        self.timeout = timeout
        self.random = random.Random(f"{directory.name} {seed}")
        self.cli = Cli(directory, f'name = "chaos_{uuid.uuid4().hex[:10]}"', cluster_toml)
        self.cli.write_config(web.format_settings(timeout))
        self.processes = []
        # Each fault's description, and the count of pages requested before it.
        self.injected_faults = []
        self.resumed_at = None
        # A page first requested before this time must not be requested again.
        self.exactly_once_until = None
        web.clear_requests()
        web.is_slow = True

    def start_process(self, service_name, *args, data_directory=None):
        """Reads the output through a pipe, which a full disk or a size limit cannot truncate."""
        log_file = self.cli.working_directory / f"{service_name}-{len(self.processes)}.log"
        log_file.touch()
        data_directory = data_directory or self.cli.data_directory
        process = self.cli.start_command(
            *args, "--data", data_directory.path, stderr=subprocess.STDOUT
        )
        log_thread = threading.Thread(
            target=_copy_output, args=[process.stdout, log_file], daemon=True
        )
        log_thread.start()
        self.processes.append(
            ServiceProcess(service_name, process, log_file, data_directory, log_thread)
        )
        return self.processes[-1]

    def start_service(self, service_name, data_directory=None):
        """A new reporter gets an empty directory, unless `data_directory` is given."""
        if service_name == "reporter" and not data_directory:
            data_directory = DataDirectory(
                self.cli.working_directory / f"data-{len(self.processes)}"
            )
        return self.start_process(service_name, "run", service_name, data_directory=data_directory)

    def start_crawl(self, *extra_replicas):
        self.cli.run_command("apply")
        self.wait_until_ready(*map(self.start_service, (*SERVICE_NAMES, *extra_replicas)))

    def wait_until_ready(self, *services):
        self.wait_until(
            "the services to start", lambda: all("Ready" in service.output for service in services)
        )

    def list_running_processes(self, *service_names):
        """Without `service_names`, returns the processes of every service."""
        return [
            service
            for service in self.processes
            if not service.is_exit_expected
            and (not service_names or service.service_name in service_names)
        ]

    def wait_for_exit(self, service, signal_number=None):
        """Sends `signal_number`, if given, and returns the exit status."""
        service.is_exit_expected = True
        if signal_number:
            service.process.send_signal(signal_number)
        self.wait_until(
            f"{service.log_file.stem} to exit", lambda: service.process.poll() is not None
        )
        service.log_thread.join(_TIMEOUT_SECONDS)
        return service.process.returncode

    def stop_gracefully(self, *services):
        for service in services:
            service.is_exit_expected = True
            service.process.terminate()
        for service in services:
            exit_status = self.wait_for_exit(service)
            if exit_status:
                raise ExperimentError(
                    f"{service.log_file.stem} exited with {exit_status} on SIGTERM"
                )

    def wait_until(self, description, condition):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not condition():
            for service in self.list_running_processes():
                exit_status = service.process.poll()
                if exit_status is not None:
                    log_tail = service.output[-300:].strip()
                    raise ExperimentError(
                        f"{service.log_file.stem} exited with {exit_status}: {log_tail}"
                    )
            if time.monotonic() > deadline:
                raise ExperimentError(f"waited {_TIMEOUT_SECONDS} s for {description}")
            time.sleep(0.1)

    def wait_for_progress(self, page_count, description):
        target_count = self.web.count_requested_pages() + page_count
        self.wait_until(description, lambda: self.web.count_requested_pages() >= target_count)

    def wait_for_injection_point(self, description):
        """Returns once the crawl has progressed since the last fault, with a request in flight."""
        self.wait_for_progress(self.random.randint(4, 12), f"progress before: {description}")
        # Without jitter, the fault would always follow a frontier's step, and never interrupt one.
        time.sleep(self.random.uniform(0, 0.8))
        self.wait_until(f"a request before: {description}", self.web.has_request_in_flight)
        self.record_fault(description)

    def record_fault(self, description):
        self.injected_faults.append((description, self.web.count_requested_pages()))

    def finish_crawl(self):
        """Reads each reporter as soon as it reports `complete`, when its data must be final."""
        self.web.is_slow = False
        outcomes = []
        for service in self.list_running_processes("reporter", "serve"):
            self.wait_until(
                "the crawl to complete", lambda service=service: is_complete(service.data_directory)
            )
            outcomes.append(checks.load_outcome(service.data_directory))
        self.stop_gracefully(*self.list_running_processes())
        return outcomes or [checks.load_outcome(self.cli.data_directory)]

    def run_checks(self, baseline):
        """Finishes the crawl, and returns the violations of each applicable check."""
        outcomes = self.finish_crawl()
        expected = baseline.outcome
        violations = {
            "mid-crawl": [
                f"no page was left after: {description}"
                for description, progress in self.injected_faults
                if progress >= self.web.count_requested_pages()
            ],
            "outcomes": [
                difference
                for outcome in outcomes
                for difference in checks.list_differences(expected.records, outcome.records)
            ],
            "index": [
                difference
                for outcome in outcomes
                for difference in checks.list_differences(expected.index, outcome.index)
            ],
            "polite": [
                f"{site.host}: {violation}"
                for site, limit in self.web.limits.items()
                for violation in checks.list_politeness_violations(
                    site.request_log, limit, self.resumed_at
                )
            ],
            "logs": [
                f"{service.log_file.name} has a traceback or an internal error"
                for service in self.processes
                if "Traceback" in service.output or "internal error" in service.output
            ],
        }
        if self.exactly_once_until is not None:
            requests = self.web.list_requests()
            early_urls = {
                url for url, request in requests if request.started_at < self.exactly_once_until
            }
            urls = (url for url, _ in requests if url in early_urls)
            violations["once"] = checks.list_repeated_requests(baseline.requests, urls)
        return violations

    def close(self):
        for service in self.processes:
            if service.process.poll() is None:
                service.send_group_signal(signal.SIGKILL)
                service.process.wait()
        self.cli.close()


def is_complete(data_directory):
    with suppress(CrawlsightError), closing(ProjectionSnapshot(data_directory)) as snapshot:
        return get_status(snapshot).state == "complete"
    return False


def run_baseline(web, directory):
    """Uses the embedded back end, so that a bug common to all cluster crawls is detected too."""
    with closing(Experiment(web, directory, 0, timeout=60)) as experiment:
        web.is_slow = False
        experiment.cli.run_command("crawl")
        requests = Counter(url for url, _ in web.list_requests())
        return Baseline(checks.load_outcome(experiment.cli.data_directory), requests)


def _copy_output(pipe, log_file):
    with pipe, log_file.open("w", buffering=1) as file:
        for line in pipe:
            file.write(line)
