"""Runs `crawlsight` as a subprocess, in its own working directory."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

from msgspec import to_builtins

from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports import url_list
from crawlsight.reporter.reports.parameters import UrlListParameters
from crawlsight.reporter.search import full_text

CLOCK_HOOK = """
import os, time
get_time, offset = time.time, float(os.environ["CLOCK_OFFSET"])
time.time = lambda: get_time() + offset
"""


def wait_until(condition, timeout=120):
    """Polls `condition`, and returns its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after timeout = {timeout} s"
        time.sleep(0.05)
    return result


class Cli:
    def __init__(self, working_directory, top_level_toml="", backend_toml=""):
        """Every configuration starts with `top_level_toml` and ends with `backend_toml`."""
        self.working_directory = working_directory
        self._top_level_toml = top_level_toml
        self._backend_toml = backend_toml
        self.data_directory = DataDirectory(working_directory / "crawlsight-data")
        self.env = dict(os.environ)
        self.interpreter = sys.executable
        self._processes = []
        broker_match = re.search(r'bootstrap_servers = \["(.*?)"', backend_toml)
        self.kafka_address = broker_match[1] if broker_match else None
        working_directory.mkdir(exist_ok=True)
        if backend_toml:
            self.write_config("")

    def write_config(self, toml):
        config_file = self.working_directory / "crawlsight.toml"
        config_file.write_text(f"{self._top_level_toml}\n{toml}\n{self._backend_toml}")

    def set_clock_offset(self, seconds):
        """Adds `seconds` to time.time() in every process that is started from now on."""
        hook_directory = self.working_directory / "clock"
        hook_directory.mkdir(exist_ok=True)
        (hook_directory / "sitecustomize.py").write_text(CLOCK_HOOK)
        self.env |= {"PYTHONPATH": str(hook_directory), "CLOCK_OFFSET": str(seconds)}

    def start_command(self, *args, **options):
        """Starts the command in its own process group, as a shell would."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | options
        command = [self.interpreter, "-m", "crawlsight", *map(str, args)]
        process = subprocess.Popen(
            command,
            cwd=self.working_directory,
            env=self.env,
            text=True,
            start_new_session=True,
            **options,
        )
        self._processes.append(process)
        return process

    def run_command(self, *args, expected_status=0):
        process = self.start_command(*args)
        stdout, stderr = process.communicate(timeout=240)
        assert "Traceback" not in stderr and "internal error" not in stderr, stderr
        assert process.returncode == expected_status, stdout + stderr
        return subprocess.CompletedProcess(args, expected_status, stdout, stderr)

    def get_json_rows(self, *args, expected_status=0):
        result = self.run_command(*args, "--json", expected_status=expected_status)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def get_json_row(self, *args, expected_status=0):
        [row] = self.get_json_rows(*args, expected_status=expected_status)
        return row

    def crawl_site(self, site, *args, expected_status=0):
        """Crawls from the site's home page, and returns the records by path."""
        self.run_command("crawl", site / "", *args, expected_status=expected_status)
        return self.read_records(site)

    # These two read the projection in-process, to avoid a subprocess for each assertion.

    def read_records(self, site=None):
        with closing(ProjectionSnapshot(self.data_directory)) as snapshot:
            rows = [
                to_builtins(row) for _, row in url_list.list_urls(snapshot, UrlListParameters())
            ]
        return {row["url"].removeprefix(site.origin if site else ""): row for row in rows}

    def search_urls(self, query, site=None):
        with closing(ProjectionSnapshot(self.data_directory)) as snapshot:
            hits = full_text.search_index(snapshot, full_text.SearchParameters(q=query))
            urls = [hit.url for _, hit in hits]
        return sorted(url.removeprefix(site.origin if site else "") for url in urls)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.communicate()


def get_reasons(records):
    return {path: record["reason"] for path, record in records.items()}


def get_outcomes(records):
    return {
        url: (record["status"], record["reason"], record["indexed"])
        for url, record in records.items()
    }
