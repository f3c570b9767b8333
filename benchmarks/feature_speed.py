"""Times each feature through every interface that offers it, at two crawl sizes."""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import requests

from crawlsight import Client
from deploy.local.cluster import LocalCluster

from .event_speed import time_events
from .feed_speed import parse_console_url, write_feed
from .fleet import Fleet, start_temporary_cluster
from .generated_site import serve_generated_site
from .timing import (
    CRAWLSIGHT,
    build_environment,
    describe_machine,
    parse_positive_int,
    time_command,
)

# Maps each command to the equivalent route. For a list, the route returns the first page.
_REPORT_ROUTES = {
    "status": "crawlers",
    "why {page}": "why?url={page}",
    "why {site}unseen": "why?url={site}unseen",
    "document {page}": "document?url={page}",
    "search {word}": "search?q={word}",
    "urls --limit 100": "urls",
    "urls --sort pagerank --limit 100": "urls?sort=pagerank",
    "urls --links-to {site} --limit 100": "urls?links_to={site}",
    "tree {site} --limit 100": "tree?prefix={site}",
    "broken": "broken",
    "redirects": "redirects",
    "duplicates": "duplicates",
    "types": "types",
    "hosts": "hosts",
    "stranded": "stranded",
    "whatif --do-not-crawl /topic-1/": "whatif?do_not_crawl=/topic-1/",
    "diet": "diet",
    "export --out out --format csv": "export/csv",
    "export --out out --format sitemap": "export/sitemap",
    "export --out out --format warc": "export/warc",
    "export --out out --format documents": "export/documents",
    "export --out out --format markdown": "export/markdown",
}
_CLIENT_CALLS: dict[str, Callable[[Client, str], object]] = {
    "why {page}": Client.explain_url,
    "document {page}": Client.get_document,
    "export --out out --format documents": lambda client, _: deque(client.list_documents(), 0),
}
_MEMORY_COMMANDS = ("export --out out --format documents", "export --out out --format markdown")
_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_CONTROL_ROUTES = {
    "why --live {page}": "why/live?url={page}",
    "recrawl {page} --wait": "recrawl?url={page}&wait=true",
    "recrawl --pattern /article-600. --wait": "recrawl?pattern=/article-600.&wait=true",
    "recrawl --all --dry-run": "recrawl?all=true&dry_run=true",
    "pause": "pause",
    "resume": "resume",
}
# feed.xml has one record per ten pages. The configuration that is applied excludes 1,000 pages.
_WRITE_COMMANDS = ("feed feed.xml", "apply --yes", "purge --prefix {site}topic-2/ --yes")
# For the embedded back end only. A restore includes rebuilding the reports.
_BACKUP_COMMANDS = ("backup backup.db", "restore backup.db")
_INTERFACES = ("command", "peak MB", "Client", "API", "console", "Kafka")

# Seconds, or megabytes for "peak MB", keyed by (command, interface).
type Durations = dict[tuple[str, str], float]


@contextmanager
def _start_server(directory: Path) -> Iterator[str]:
    """Runs `crawlsight serve`, and yields the console's URL."""
    with subprocess.Popen(
        [*CRAWLSIGHT, "serve", "--listen", "127.0.0.1:0"],
        cwd=directory,
        env=build_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout
            console_url = parse_console_url(server.stdout.readline())
            requests.get(console_url, timeout=60)
            yield console_url
        finally:
            server.terminate()


def _time_request(method: str, url: str, interface: str) -> float:
    parameters = {"format": "json" if interface == "API" else "html"}
    headers = {"Accept": "text/html"}
    started_at = time.perf_counter()
    with requests.request(
        method, url, params=parameters, headers=headers, stream=True, timeout=900
    ) as response:
        response.raise_for_status()
        for _ in response.iter_content(1 << 20):
            pass
    return time.perf_counter() - started_at


def _time_commands(
    directory: Path, commands: Iterable[str], placeholders: dict[str, str]
) -> Durations:
    durations = {}
    for command in commands:
        arguments = shlex.split(command.format_map(placeholders))
        durations[command, "command"] = time_command([*CRAWLSIGHT, *arguments], directory).seconds
    return durations


def _time_routes(console_url: str, placeholders: dict[str, str]) -> Durations:
    durations = {}
    for method, routes in ("GET", _REPORT_ROUTES), ("POST", _CONTROL_ROUTES):
        for command, route in routes.items():
            url = console_url + route.format_map(placeholders)
            # An export is the same request in the API and in the console.
            for interface in ["API"] if "export" in route else ["API", "console"]:
                durations[command, interface] = _time_request(method, url, interface)
    return durations


def _measure_documents(directory: Path, page_url: str) -> Durations:
    """Times the Client in this process, and measures the peak memory of the exports."""
    results = {}
    with Client(directory / "crawlsight-data", config=directory / "crawlsight.toml") as client:
        client.get_document(page_url)  # Excludes the imports and the connection.
        for command, call_client in _CLIENT_CALLS.items():
            started_at = time.perf_counter()
            call_client(client, page_url)
            results[command, "Client"] = time.perf_counter() - started_at
    for command in _MEMORY_COMMANDS:
        results[command, "peak MB"] = measure_peak_megabytes(shlex.split(command), directory)
    return results


def measure_peak_megabytes(arguments: list[str], directory: Path) -> float:
    """A child's ru_maxrss starts at its parent's size, so a small process starts the command."""
    command = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *CRAWLSIGHT, *arguments]
    return int(subprocess.check_output(command, cwd=directory, env=build_environment())) / 1024


def measure_features(page_count: int, cluster: LocalCluster | None) -> Durations:
    """Without `cluster`, each command runs alone. With it, the services run throughout."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = stack.enter_context(serve_generated_site(page_count))
        page_url = f"{site.url}topic-0/article-500.html"
        placeholders = {"site": site.url, "page": page_url, "word": site.common_word}
        config_file = directory / "crawlsight.toml"
        config_file.write_text(f'mode = "full"\nstart_urls = ["{site.url}"]')
        fleet = cluster and stack.enter_context(closing(Fleet(cluster, directory, [site.url])))
        durations = _time_commands(directory, ["crawl"], placeholders)
        durations |= _measure_documents(directory, page_url)

        commands = [*_REPORT_ROUTES, *_CONTROL_ROUTES]
        write_commands = list(_WRITE_COMMANDS)
        if fleet:
            console_url = stack.enter_context(_start_server(directory))
            durations |= _time_commands(directory, commands, placeholders)
            durations |= _time_routes(console_url, placeholders)
            for command, seconds in time_events(fleet, site, console_url).items():
                durations[command, "Kafka"] = seconds
        else:
            durations |= _time_commands(directory, commands, placeholders)
            with _start_server(directory) as console_url:
                durations |= _time_routes(console_url, placeholders)
            write_commands += _BACKUP_COMMANDS

        write_feed(directory / "feed.xml", page_count // 10, megabytes=max(page_count // 1000, 1))
        config_file.write_text(f'do_not_crawl = ["/topic-1/"]\n{config_file.read_text()}')
        return durations | _time_commands(directory, write_commands, placeholders)


def _print_table(page_counts: list[int], results: list[Durations]) -> None:
    measured_interfaces = {interface for _, interface in results[0]}
    interfaces = [name for name in _INTERFACES if name in measured_interfaces]
    headers = [f"{count:,}: {interface}" for count in page_counts for interface in interfaces]
    print(f"{describe_machine()}. Seconds, measured once.\n")
    print(f"| Feature | {' | '.join(headers)} |\n|---|{'--:|' * len(headers)}")
    for command in dict.fromkeys(command for command, _ in results[0]):
        row = [result.get((command, interface)) for result in results for interface in interfaces]
        cells = ["" if seconds is None else f"{seconds:.2f}" for seconds in row]
        print(f"| `{command}` | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", nargs="+", type=parse_positive_int, default=[5000, 50_000])
    parser.add_argument("--cluster", action="store_true", help="run on Kafka and Cassandra")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        cluster = None
        if args.cluster:
            cluster = stack.enter_context(start_temporary_cluster(Path(directory)))
        results = [measure_features(page_count, cluster) for page_count in args.pages]
    _print_table(args.pages, results)


if __name__ == "__main__":
    main()
