"""Times `status`, `why` and `search` as whole processes, and an idle `serve`, over one crawl."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from .doc_sites import SITE_NAMES, DocSite, find_document_root, set_up_site
from .processes import get_cpu_seconds, get_memory_usage
from .timing import (
    CRAWLSIGHT,
    build_environment,
    describe_machine,
    parse_positive_int,
    time_command,
    time_crawl,
)

_WARM_UP_SECONDS = 10


def print_command_latencies(directory: Path, url: str, search_term: str, rounds: int) -> None:
    arguments_by_command = {"status": [], "why": [url], "search": [search_term]}
    print("| Command | Median ms | Slowest ms |\n|---|--:|--:|")
    for name, arguments in arguments_by_command.items():
        command = [*CRAWLSIGHT, name, *arguments]
        latencies = [time_command(command, directory).seconds * 1000 for _ in range(rounds)]
        print(f"| `{name}` | {median(latencies):.0f} | {max(latencies):.0f} |", flush=True)


def _print_idle_usage(site: DocSite, directory: Path, seconds: int) -> None:
    command = [*CRAWLSIGHT, "serve", "--listen", "127.0.0.1:0"]
    log_file = directory / "serve.log"
    with (
        log_file.open("wb") as log,
        subprocess.Popen(
            command, cwd=directory, env=build_environment(), stdout=subprocess.PIPE, stderr=log
        ) as server,
    ):
        try:
            assert server.stdout
            server.stdout.readline()
            time.sleep(_WARM_UP_SECONDS)
            site.drain_requests()
            initial_cpu_seconds = get_cpu_seconds(server.pid)
            started_at = time.perf_counter()
            time.sleep(seconds)
            cpu_seconds = get_cpu_seconds(server.pid) - initial_cpu_seconds
            cpu_utilization = cpu_seconds / (time.perf_counter() - started_at)
            megabytes = get_memory_usage(server.pid).total / 1e6
            if server.poll() is not None:
                sys.exit(f"`serve` exited:\n{log_file.read_text()}")
        finally:
            server.terminate()
    request_count = len(site.drain_requests())
    print("\n| Idle `serve`, seconds | Of a core | MB (PSS) | Requests made |\n|--:|--:|--:|--:|")
    print(f"| {seconds} | {cpu_utilization:.2%} | {megabytes:,.0f} | {request_count} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", choices=SITE_NAMES, default="openjdk")
    parser.add_argument("--rounds", type=parse_positive_int, default=9)
    parser.add_argument("--word", default="string", help="the search term")
    parser.add_argument("--idle", type=parse_positive_int, default=30, metavar="SECONDS")
    args = parser.parse_args()
    with set_up_site(find_document_root(args.site)) as (site, work_directory):
        pages = time_crawl([*CRAWLSIGHT, "crawl", site.url], site, work_directory).pages
        print(f"{describe_machine()}. The {args.site} site has {len(pages):,} pages.\n")
        print_command_latencies(work_directory, site.url, args.word, args.rounds)
        _print_idle_usage(site, work_directory, args.idle)


if __name__ == "__main__":
    main()
