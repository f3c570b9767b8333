"""Times the API and the exports over a synthetic crawl of a million URLs."""

import argparse
import base64
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from statistics import median

import requests

from crawlsight.admin import rule_versions
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.crawl_state import CrawlState
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.reasons import REASONS
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.model.urls import hash_url
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.config import loader
from crawlsight.reporter.graph.link_graph import build_graph_files
from crawlsight.reporter.projection.integrity import mark_built
from crawlsight.reporter.projection.record_writer import RecordWriter
from crawlsight.reporter.projection.tables import ProjectionTables

from .timing import CRAWLSIGHT, measure_resource_usage

HOME_URL = "https://www.example.com/"
_CONFIG = f'start_urls = ["{HOME_URL}"]\nfollow = ["/"]\n[collections.rare]\ninclude = ["7777"]'
_REASON_WEIGHTS = {
    "indexed": 800,
    "duplicate": 60,
    "do_not_crawl": 100,
    "not_found": 39,
    "timeout": 0.1,
}
_LINKS_PER_PAGE = 30


def build_url(number: int) -> str:
    """Half are in one flat directory, a fifth in many small ones, and the rest on 5,000 hosts."""
    if not number:
        return HOME_URL
    if number % 10 < 5:
        return f"{HOME_URL}articles/story-{number}.html"
    if number % 10 < 7:
        return f"{HOME_URL}people/{number // 100}/page-{number}"
    return f"https://site{number // 10 % 5000}.example.org/docs/{number % 7}/page-{number}.html"


def _generate_records(url_count: int) -> Iterator[UrlRecord]:
    weights = list(_REASON_WEIGHTS.values())
    reasons = random.Random(1).choices(list(_REASON_WEIGHTS), weights, k=url_count)
    for number, reason in enumerate(["indexed", *reasons[1:]]):
        record = UrlRecord(
            url=build_url(number),
            version=1,
            crawler="default",
            status=REASONS[reason].status,
            reason=reason,
            indexed=reason == "indexed",
            referrer=build_url(number // 4) if number else "",
            duplicate_of=build_url(number // 2) if reason == "duplicate" else "",
        )
        if record.status == "crawled":
            record.attempts = [Attempt(at=1.8e9, http_status=200, download_ms=40, change="new")]
            record.metadata = DocumentMetadata(
                document_key="0" * 32,
                content_type="text/html",
                size=number % 90_000,
                title=f"Page {number}",
                fingerprint="0" * 32,
            )
        yield record


def _generate_link_rows(url_count: int) -> Iterator[tuple[int, bytes]]:
    """Each page links to the home page and to random pages."""
    url_hashes = [hash_url(build_url(number)) for number in range(url_count)]
    rng = random.Random(2)
    for row_id in range(1, url_count + 1):
        links = [url_hashes[0], *rng.choices(url_hashes, k=_LINKS_PER_PAGE - 1)]
        yield row_id, array("Q", links).tobytes()


def build_projection(reports_directory: Path, url_count: int) -> None:
    reports_directory.mkdir(parents=True)
    settings = loader.parse_configuration(_CONFIG, reports_directory).settings
    rules = rule_versions.propose_rules(None, settings)
    tables = ProjectionTables(reports_directory)
    tables.create_schema()
    tables.set_properties(rules=rules, plan=CrawlState(rules_version=1, is_security_current=True))
    writer = RecordWriter(tables)
    policy = CrawlPolicy(rules)
    for batch in batched(_generate_records(url_count), 20_000, strict=False):
        writer.write_records(list(batch), policy)
    with tables.database.begin_transaction() as db:
        db.executemany("INSERT INTO links VALUES (?, ?, x'', x'')", _generate_link_rows(url_count))
    started_at = time.perf_counter()
    build_graph_files(reports_directory)
    seconds = time.perf_counter() - started_at
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    mark_built(tables, reports_directory)
    tables.close()
    link_count = url_count * _LINKS_PER_PAGE
    print(f"PageRank, {link_count:,} links: {seconds:.1f} s, {peak_megabytes:.0f} MB\n")


def _build_cursor_parameter(*sort_key: object) -> str:
    return "after=" + base64.urlsafe_b64encode(json.dumps(sort_key).encode()).decode()


def _list_routes(url_count: int) -> dict[str, str]:
    late_url = build_url(url_count - 10)
    flat_prefix = f"{HOME_URL}articles/"
    tree_cursor = _build_cursor_parameter(0, 1, late_url)
    url_cursor = _build_cursor_parameter("", late_url)
    host_cursor = _build_cursor_parameter("www.example.com", late_url)
    directory_cursor = _build_cursor_parameter(flat_prefix, late_url)
    return {
        "Tree: hosts": "tree",
        "Tree: hosts, by errors": "tree?sort=errors",
        "Tree: the flat directory": f"tree?prefix={flat_prefix}",
        "Tree: its last page": f"tree?prefix={flat_prefix}&{tree_cursor}",
        "Tree: many directories, by errors": f"tree?prefix={HOME_URL}people/&sort=errors",
        "Tree: a rare collection": f"tree?prefix={flat_prefix}&collection=rare",
        "List: first page": "urls",
        "List: a late page": f"urls?{url_cursor}",
        "List: a rare reason": "urls?reason=timeout",
        "List: part of a name": f"urls?prefix={flat_prefix}story-",
        "List: by domain": "urls?sort=domain",
        "List: by host, a late page": f"urls?sort=host&{host_cursor}",
        "List: by directory, a late page": f"urls?sort=folder&{directory_cursor}",
        "List: by directory, part of a name": f"urls?sort=folder&prefix={flat_prefix}story-99",
        "List: links to a page": f"urls?links_to={late_url}",
        "List: links to the home page": f"urls?links_to={HOME_URL}",
        "Why: a known URL": f"why?url={late_url}",
        "Why: an unseen URL": f"why?url={flat_prefix}missing.html",
        "Overview": "",
        "Broken links": "broken",
        "Duplicates": "duplicates",
        "Types": "types",
    }


def time_api(base_command: list[str], url_count: int) -> None:
    print("| Request | Median ms | Slowest ms |\n|---|--:|--:|")
    command = [*base_command, "console", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as console, requests.Session() as client:
        try:
            assert console.stdout
            console_url = json.loads(console.stdout.readline())["url"]
            client.trust_env = False
            client.get(f"{console_url}status")
            for label, route in _list_routes(url_count).items():
                latencies = []
                for _ in range(5):
                    started_at = time.perf_counter()
                    client.get(console_url + route, params={"format": "json"}).raise_for_status()
                    latencies.append((time.perf_counter() - started_at) * 1000)
                print(f"| {label} | {median(latencies):.0f} | {max(latencies):.0f} |", flush=True)
        finally:
            console.terminate()


def time_commands(base_command: list[str], output_directory: Path) -> None:
    print("\n| Command | Seconds | Peak MB |\n|---|--:|--:|")
    exports = [["export", "--format", name] for name in ("csv", "jsonl", "sitemap")]
    for arguments in [["status"], ["why", HOME_URL], *exports]:
        options = ["--out", str(output_directory)] if arguments[0] == "export" else []
        usage = measure_resource_usage([*base_command, *arguments, *options], Path.cwd())
        print(f"| `{' '.join(arguments)}` | {usage.seconds:.2f} | {usage.peak_megabytes:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a data directory to build, or to reuse")
    parser.add_argument("--only-build", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only_build:
        build_projection(args.keep / "reports", args.urls)
        return
    with tempfile.TemporaryDirectory() as work_directory:
        data_path = args.keep or Path(work_directory, "data")
        if not data_path.exists():
            # In a subprocess, or the timed commands would inherit this process's peak memory.
            options = ["--only-build", "--keep", str(data_path), "--urls", str(args.urls)]
            subprocess.run([sys.executable, "-m", __spec__.name, *options], check=True)
        base_command = [*CRAWLSIGHT, "--data", str(data_path)]
        time_api(base_command, args.urls)
        time_commands(base_command, Path(work_directory, "out"))


if __name__ == "__main__":
    main()
