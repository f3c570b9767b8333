"""Times whole processes, and reads the pages that they crawled from the server's log."""

import os
import platform
import resource
import shlex
import subprocess
import sys
import time
from argparse import ArgumentTypeError
from collections.abc import Callable, Container
from pathlib import Path
from typing import NamedTuple

from .doc_sites import DocSite

CRAWLSIGHT = [sys.executable, "-m", "crawlsight"]
_TIMEOUT_SECONDS = 900


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    pages: frozenset[str] = frozenset()
    # The number of words in the text that a peer crawler wrote.
    word_count: int = 0


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def describe_machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def parse_positive_int(text: str) -> int:
    number = int(text)
    if number < 1:
        raise ArgumentTypeError(f"must be 1 or more, not {number}")
    return number


def build_environment() -> dict[str, str]:
    """Copies os.environ without the variables that redirect requests or disable bytecode caches."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy")
        and name not in ("CRAWLSIGHT_SERVER", "PYTHONDONTWRITEBYTECODE")
    }


def wait_until(condition: Callable[[], object], poll_interval: float = 0.005) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"The crawl did not reach the expected state in {_TIMEOUT_SECONDS} s")
        time.sleep(poll_interval)


def get_children_cpu_seconds() -> float:
    """Returns the CPU time of the child processes that have exited."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(
    command: list[str], directory: Path, success_statuses: Container[int] = (0,)
) -> Timing:
    initial_cpu_seconds = get_children_cpu_seconds()
    started_at = time.perf_counter()
    result = subprocess.run(
        command,
        cwd=directory,
        env=build_environment(),
        capture_output=True,
        text=True,
        timeout=_TIMEOUT_SECONDS,
    )
    seconds = time.perf_counter() - started_at
    if result.returncode not in success_statuses:
        sys.exit(f"{shlex.join(command)} exited with status {result.returncode}:\n{result.stderr}")
    return Timing(seconds, get_children_cpu_seconds() - initial_cpu_seconds)


def time_crawl(
    command: list[str], site: DocSite, directory: Path, success_statuses: Container[int] = (0,)
) -> Timing:
    """Counts pages in the server's log, so that no crawler looks faster by fetching fewer."""
    timing = time_command(command, directory, success_statuses)
    pages = site.drain_page_paths()
    if not pages:
        sys.exit(f"{shlex.join(command)} fetched no page")
    return timing._replace(pages=pages)


def measure_resource_usage(command: list[str], directory: Path) -> ResourceUsage:
    """Uses wait4, because RUSAGE_CHILDREN reports the peak memory of all children so far."""
    started_at = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=directory, env=build_environment(), stdout=subprocess.DEVNULL
    )
    _, wait_status, usage = os.wait4(process.pid, 0)
    exit_status = os.waitstatus_to_exitcode(wait_status)
    if exit_status:
        sys.exit(f"{shlex.join(command)} exited with status {exit_status}")
    return ResourceUsage(
        seconds=time.perf_counter() - started_at,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_megabytes=usage.ru_maxrss / 1024,
    )
