"""The results of the Client methods that are neither a report nor a command of `admin`."""

from typing import Any

from msgspec import Struct


class CachedPage(Struct):
    # "text/html" for an HTML page, and "text/plain" for the extracted text of any other file.
    media_type: str
    text: str


class ExportedFile(Struct):
    file: str
    bytes: int


class DocumentExport(Struct):
    files: list[str]
    # The number of documents.
    count: int


class MarkdownExport(Struct):
    directory: str
    # The number of documents, each of which is a file.
    count: int
    # The number of files of earlier exports that were deleted.
    removed: int


class BackupResult(Struct):
    file: str
    bytes: int


class RestoreResult(Struct):
    file: str
    # The path to which the previous store was moved, if there was one.
    replaced: str | None


class GsaImportResult(Struct):
    configuration: dict[str, Any]
    not_carried_over: list[dict[str, Any]]
    toml: str
