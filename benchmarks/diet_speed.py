"""Times `diet` and `whatif` over a synthetic crawl, a third of which is duplicate content."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Iterator
from functools import lru_cache
from itertools import batched, islice, product
from pathlib import Path
from typing import NamedTuple

from crawlsight.admin import rule_versions
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document import Document
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.model.urls import hash_url
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.serialization import (
    compute_blob_key,
    compute_document_key,
    pack_document,
)
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.reporter.graph.link_graph import build_graph_files
from crawlsight.reporter.projection.integrity import mark_built
from crawlsight.reporter.projection.record_writer import RecordWriter
from crawlsight.reporter.projection.store_checkpoint import link_to_store
from crawlsight.reporter.projection.tables import ProjectionTables

from .timing import CRAWLSIGHT, measure_resource_usage

HOME_URL = "https://www.example.com/"
_CONFIG = f'start_urls = ["{HOME_URL}"]\nfollow = ["example.com/", "example.org/"]'
_WORDS = ["".join(letters) for letters in product("bdgklmnprst", "aeiou", repeat=2)]
_MENU_TEXT = " ".join(_WORDS[:100])
# The original pages form a tree with this fan-out, and also have random links.
_FAN_OUT = 8
_COMMANDS = [
    ["diet"],
    ["whatif", "--do-not-crawl", "contains:?nav="],
    ["whatif", "--do-not-crawl", "www.example.com/articles/"],
    ["whatif", "--do-not-crawl", r"regexp:/people/\d+7/"],
    ["whatif", "--no-index", "/docs/"],
    ["whatif", "--strip-parameter", "nav"],
    ["stranded"],
]


class _Page(NamedTuple):
    url: str
    # Identifies the original page whose text this page has.
    original_number: int
    extra_text: str = ""


def _build_original_url(number: int) -> str:
    if not number:
        return HOME_URL
    if number % 10 < 5:
        slug = f"{_WORDS[number % 3001]}-{_WORDS[number // 3001 % 3001]}"
        return f"{HOME_URL}articles/{slug}-{number}"
    if number % 10 < 7:
        return f"{HOME_URL}people/{number // 100}/page-{number}"
    if number % 10 < 8:
        return f"{HOME_URL}item.php?id={number}"
    return f"https://site{number // 10 % 2000}.example.org/docs/{number % 7}/page-{number}.html"


def _list_duplicates(number: int) -> list[_Page]:
    url = _build_original_url(number)
    if "/articles/" in url and number % 20 < 10:
        return [_Page(f"{url}?nav={key}", number, f"Browse {key}") for key in ("date", "topic")]
    if "/people/" in url and number % 10 == 5:
        return [_Page(f"{url}/print", number, "Printed copy")]
    return [_Page(url.replace("www.", "mirror."), number)] if "/people/" in url else []


def _generate_pages(url_count: int) -> Iterator[_Page]:
    pages = (
        page
        for number in range(url_count)
        for page in [_Page(_build_original_url(number), number), *_list_duplicates(number)]
    )
    return islice(pages, url_count)


@lru_cache(maxsize=1)
def _generate_text(number: int) -> str:
    return " ".join(random.Random(number).choices(_WORDS, k=300))


def _build_record(page: _Page, blobs: dict[str, bytes]) -> UrlRecord:
    """Also adds the page's document to `blobs`."""
    number = page.original_number
    title = f"Page {number}"
    text = f"{_MENU_TEXT} {page.extra_text} {_generate_text(number)}"
    document = Document(url=page.url, title=title, text=text)
    document_key = compute_document_key(document)
    blobs[document_key] = pack_document(document)
    is_duplicate = page.url != _build_original_url(number)
    return UrlRecord(
        url=page.url,
        version=1,
        crawler="default",
        status="crawled",
        reason="indexed",
        indexed=True,
        attempts=[Attempt(at=1.8e9, http_status=200, download_ms=40, change="new")],
        referrer=_build_original_url(number if is_duplicate else (number - 1) // _FAN_OUT),
        depth=number.bit_length() // 3 + is_duplicate,
        metadata=DocumentMetadata(
            document_key=document_key,
            content_type="text/html",
            size=len(text),
            title=title,
            fingerprint=compute_blob_key(text.encode()),
        ),
    )


def _generate_link_rows(url_count: int, links_per_page: int) -> Iterator[tuple[int, bytes]]:
    original_count = max(page.original_number for page in _generate_pages(url_count)) + 1
    original_hashes = [hash_url(_build_original_url(number)) for number in range(original_count)]
    rng = random.Random(1)
    for row_id, page in enumerate(_generate_pages(url_count), start=1):
        first_child = page.original_number * _FAN_OUT + 1
        links = original_hashes[first_child : first_child + _FAN_OUT]
        links += [hash_url(duplicate.url) for duplicate in _list_duplicates(page.original_number)]
        links += rng.choices(original_hashes, k=max(links_per_page - len(links), 0))
        yield row_id, array("Q", links).tobytes()


def build_data_directory(path: Path, url_count: int, link_count: int) -> None:
    data_directory = DataDirectory(path)
    with Deployment(data_directory, ConnectionSettings()).open_backend(create=True) as backend:
        settings = loader.parse_configuration(_CONFIG, path).settings
        rules = rule_versions.propose_rules(None, settings)
        rule_versions.save_rules(backend.store, None, rules)
        data_directory.reports_directory.mkdir()
        tables = ProjectionTables(data_directory.reports_directory)
        tables.create_schema()
        link_to_store(tables, backend.store)
        tables.set_properties(rules=rules)
        writer = RecordWriter(tables)
        policy = CrawlPolicy(rules)
        for batch in batched(_generate_pages(url_count), 20_000, strict=False):
            blobs: dict[str, bytes] = {}
            writer.write_records([_build_record(page, blobs) for page in batch], policy)
            backend.store.put_blobs(blobs)
    link_rows = _generate_link_rows(url_count, link_count // url_count)
    with tables.database.begin_transaction() as db:
        db.executemany("INSERT INTO links VALUES (?, ?, x'', x'')", link_rows)
    mark_built(tables, data_directory.reports_directory)
    tables.close()


def _print_resource_usage(label: str, command: list[str], directory: Path) -> None:
    seconds, cpu_seconds, peak_megabytes = measure_resource_usage(command, directory)
    print(f"| {label} | {seconds:.1f} | {cpu_seconds:.1f} | {peak_megabytes:.0f} |", flush=True)


def _run_benchmark(data_path: Path, work_directory: Path, url_count: int, link_count: int) -> None:
    # Each step runs in its own process, so that its peak memory is measured separately.
    step_command = [sys.executable, "-m", __spec__.name, "--keep", str(data_path), "--only"]
    if not data_path.exists():
        size_options = ["--urls", str(url_count), "--links", str(link_count)]
        subprocess.run([*step_command, "build", *size_options], check=True)
    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    graph_command = [*step_command, "graph"]
    _print_resource_usage("The graph job, at the end of a crawl", graph_command, Path.cwd())
    for arguments in _COMMANDS:
        command = [*CRAWLSIGHT, "--data", str(data_path), *arguments]
        _print_resource_usage(f"`{' '.join(arguments)}`", command, work_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, help="default: 30 per URL")
    parser.add_argument("--keep", type=Path, help="a data directory to build, or to reuse")
    parser.add_argument("--only", choices=["build", "graph"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    link_count = args.links or 30 * args.urls
    if args.only == "build":
        partial_path = args.keep.with_name(f"{args.keep.name}.{os.getpid()}")
        build_data_directory(partial_path, args.urls, link_count)
        partial_path.rename(args.keep)
    elif args.only == "graph":
        reports_directory = DataDirectory(args.keep).reports_directory
        build_graph_files(reports_directory)
        mark_built(ProjectionTables(reports_directory), reports_directory)
    else:
        with tempfile.TemporaryDirectory() as work_directory:
            data_path = (args.keep or Path(work_directory, "data")).resolve()
            _run_benchmark(data_path, Path(work_directory), args.urls, link_count)


if __name__ == "__main__":
    main()
