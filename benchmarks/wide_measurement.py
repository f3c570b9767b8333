"""Runs one crawler against `wide_server` for a fixed time, and counts pages in its log."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from .concurrency import count_max_concurrent_requests
from .processes import get_cpu_seconds, get_memory_usage
from .timing import build_environment
from .wide_server import HostMix, LoggedResponse

_REPOSITORY = Path(__file__).resolve().parent.parent
_MEMORY_SAMPLE_SECONDS = 3.0

# Takes the start URLs and a working directory, and yields the crawler's command line.
type CrawlerSetup = Callable[[list[str], Path], AbstractContextManager[list[str]]]


class CrawlerUsage(NamedTuple):
    started_at: float
    ended_at: float
    cpu_seconds: float
    peak_bytes: int


class Measurement(NamedTuple):
    # Distinct pages that the server sent.
    page_count: int
    first_page_seconds: float
    cpu_milliseconds_per_page: float
    peak_megabytes: float
    max_requests_per_host: int


def measure_crawl(set_up_crawler: CrawlerSetup, mix: HostMix, seconds: float) -> Measurement:
    server_command = [sys.executable, "-m", f"{__package__}.wide_server", json.dumps(mix)]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(server_command, cwd=_REPOSITORY, stdin=pipe, stdout=pipe) as server,
        tempfile.TemporaryDirectory() as directory,
    ):
        assert server.stdout
        start_urls = json.loads(server.stdout.readline())
        with set_up_crawler(start_urls, Path(directory)) as command:
            usage = _run_crawler(command, Path(directory), seconds)
        log = [LoggedResponse(*row) for row in json.loads(server.communicate()[0])]
    pages = [entry for entry in log if entry.is_page and entry.sent_at <= usage.ended_at]
    if not pages:
        sys.exit(f"{shlex.join(command)} fetched no page in {seconds:g} s")
    page_count = len({(page.host_index, page.path) for page in pages})
    intervals = [(entry.host_index, entry.requested_at, entry.sent_at) for entry in log]
    return Measurement(
        page_count=page_count,
        first_page_seconds=min(page.requested_at for page in pages) - usage.started_at,
        cpu_milliseconds_per_page=usage.cpu_seconds / page_count * 1000,
        peak_megabytes=usage.peak_bytes / 1e6,
        max_requests_per_host=count_max_concurrent_requests(intervals),
    )


def _run_crawler(command: list[str], directory: Path, seconds: float) -> CrawlerUsage:
    environment = build_environment() | {"PYTHONPATH": str(_REPOSITORY)}
    output_file = directory / "crawler.log"
    started_at, peak_bytes = time.time(), 0
    with output_file.open("w") as output:
        crawler = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output, process_group=0
        )
    try:
        while (remaining := started_at + seconds - time.time()) > 0:
            if crawler.poll() is not None:
                sys.exit(f"{shlex.join(command)} exited early:\n{output_file.read_text()}")
            peak_bytes = max(peak_bytes, get_memory_usage(crawler.pid).total)
            time.sleep(min(remaining, _MEMORY_SAMPLE_SECONDS))
        cpu_seconds = get_cpu_seconds(crawler.pid)
        peak_bytes = max(peak_bytes, get_memory_usage(crawler.pid).total)
        return CrawlerUsage(started_at, started_at + seconds, cpu_seconds, peak_bytes)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(crawler.pid, signal.SIGKILL)
        crawler.wait()
