"""The files of an export, and their names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...common.model.urls import get_authority

# These formats can hold the rows of any report.
ROW_FORMATS: tuple[str, ...] = ("csv", "tsv", "jsonl")
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/jsonl",
    "sitemap": "application/xml",
    "warc": "application/warc",
    "documents": "application/jsonl",
    "markdown": "application/gzip",
}
# The formats that hold documents, and the name of the one file that each is streamed as.
DOCUMENT_FILE_NAMES = {"documents": "documents.jsonl", "markdown": "markdown.tar.gz"}


class ExportFile(NamedTuple):
    """`content` must be consumed before the export's next file is requested."""

    name: str
    content: Iterator[bytes]


def build_file_stem(collection: str, host: str) -> str:
    return _sanitize_name(f"CrawlDiagnostics_{collection}_{host}_")


def build_report_file_name(report_name: str, export_format: str) -> str:
    return _sanitize_name(f"{report_name}.{export_format}")


def _sanitize_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)


def get_host_and_port(url: str) -> str:
    authority = get_authority(url)
    if re.search(r":\d+$", authority):
        return authority
    return f"{authority}:{443 if url.startswith('https') else 80}"
