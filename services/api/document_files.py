"""Writes the documents and Markdown exports to a directory.

All names are chosen here, so a server has no influence on where a file is written.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..common.errors import CrawlsightError, UsageError
from ..reporter.exports.document_rows import DocumentRow
from ..reporter.exports.files import DOCUMENT_FILE_NAMES
from ..reporter.exports.markdown_files import FILE_PREFIX, build_file_name, encode_markdown_file
from .result_types import DocumentExport, MarkdownExport

# It exists while the directory has files of both the previous and the new export.
INCOMPLETE_MARKER_NAME = "EXPORT-INCOMPLETE"
_STAGING_DIRECTORY_NAME = ".export.partial"
_PARTIAL_SUFFIX = ".partial"
_MAX_URL_LINE_BYTES = 1 << 20


def write_json_lines(
    chunks: Iterable[bytes], output_directory: Path, *, is_private: bool
) -> DocumentExport:
    """Replaces the previous export's file in one step."""
    name = DOCUMENT_FILE_NAMES["documents"]
    line_count = 0
    with _create_staging_directory(output_directory) as staging_directory:
        staged_path = staging_directory / (name + _PARTIAL_SUFFIX)
        with _create_file(staged_path, is_private=is_private) as output:
            for chunk in chunks:
                output.write(chunk)
                line_count += chunk.count(b"\n")
        path = staged_path.replace(output_directory / name)
    return DocumentExport([str(path)], line_count)


def write_markdown_files(
    documents: Iterable[DocumentRow], output_directory: Path
) -> MarkdownExport:
    """Changes no file before the last document has arrived. Deletes those of earlier exports."""
    document_count = removed_count = 0
    with _create_staging_directory(output_directory) as staging_directory:
        for document in documents:
            staged_path = staging_directory / (build_file_name(document.url) + _PARTIAL_SUFFIX)
            with _create_file(staged_path, is_private=document.secured) as output:
                output.write(encode_markdown_file(document))
            document_count += 1
        marker_path = output_directory / INCOMPLETE_MARKER_NAME
        marker_path.write_text("An export to this directory did not finish. Run it again.\n")
        for path in list_markdown_files(output_directory):
            if not (staging_directory / (path.name + _PARTIAL_SUFFIX)).exists():
                path.unlink()
                removed_count += 1
        with os.scandir(staging_directory) as entries:
            for entry in entries:
                os.replace(entry, output_directory / entry.name.removesuffix(_PARTIAL_SUFFIX))
        marker_path.unlink()
    return MarkdownExport(str(output_directory), document_count, removed_count)


def list_markdown_files(directory: Path) -> Iterator[Path]:
    """Yields the files that an export wrote, whose name matches the URL in their front matter."""
    with os.scandir(directory) as entries:
        for entry in entries:
            path = directory / entry.name
            if entry.name.endswith(".md") and entry.is_file() and _is_exported_file(path):
                yield path


def _is_exported_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            has_prefix = file.read(len(FILE_PREFIX)) == FILE_PREFIX.encode()
            url = json.loads(file.readline(_MAX_URL_LINE_BYTES)) if has_prefix else None
        return isinstance(url, str) and build_file_name(url) == path.name
    except PermissionError, ValueError:
        return False


@contextmanager
def _create_staging_directory(output_directory: Path) -> Iterator[Path]:
    """Locks output_directory, and discards what a killed export left in it."""
    if output_directory.is_file():
        raise UsageError(f"The output directory {output_directory} is a file")
    output_directory.mkdir(parents=True, exist_ok=True)
    staging_directory = output_directory / _STAGING_DIRECTORY_NAME
    with _lock_directory(output_directory):
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrawlsightError(f"Another export is writing to {directory}") from None
        yield
    finally:
        os.close(descriptor)


def _create_file(path: Path, *, is_private: bool) -> BinaryIO:
    """With is_private, only its owner may read it."""
    mode = 0o600 if is_private else 0o666
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))
