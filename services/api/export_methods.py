"""The Client's exports."""

from collections.abc import Callable, Generator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from ..common.errors import UsageError
from ..launcher.report_repair import ReportsRebuiltError
from ..reporter.exports.files import DOCUMENT_FILE_NAMES, MEDIA_TYPES, ROW_FORMATS, ExportFile
from ..reporter.reports.filters import require_known
from ..reporter.reports.parameters import DocumentListParameters, Parameters, UrlListParameters
from .registry import convert_parameters, load_report
from .report_methods import UrlFilters
from .result_types import DocumentExport, ExportedFile, MarkdownExport
from .transport import Transport


class ExportMethods:
    _transport: Transport

    def export_urls(
        self,
        export_format: str,
        output_directory: str | PathLike[str],
        *,
        sort: str = "",
        **filters: Unpack[UrlFilters],
    ) -> list[ExportedFile]:
        """Writes the URL records as csv, tsv or jsonl, as sitemaps, or their copies as warc."""
        parameters = {"sort": sort, **filters}
        return self._write_export(export_format, None, Path(output_directory), parameters)

    def export_documents(
        self,
        output_directory: str | PathLike[str],
        *,
        include_secured: bool = False,
        sort: str = "",
        **filters: Unpack[UrlFilters],
    ) -> DocumentExport:
        """Writes the rows of list_documents as JSON Lines."""
        from .document_files import write_json_lines

        parameters = {"include_secured": include_secured, "sort": sort, **filters}

        def write_files() -> DocumentExport:
            with closing(self.stream_export("documents", **parameters)) as files:
                chunks = next(files).content
                return write_json_lines(chunks, Path(output_directory), is_private=include_secured)

        return _retry_after_rebuild(write_files)

    def export_markdown(
        self,
        output_directory: str | PathLike[str],
        *,
        include_secured: bool = False,
        sort: str = "",
        **filters: Unpack[UrlFilters],
    ) -> MarkdownExport:
        """Writes a file for each document, and deletes the other files of earlier exports."""
        from .document_files import write_markdown_files

        values = {"include_secured": include_secured, "sort": sort, **filters}
        values.pop("after", None)
        parameters = convert_parameters(values, DocumentListParameters)

        def write_files() -> MarkdownExport:
            with closing(self._transport.list_rows("documents", parameters)) as documents:
                return write_markdown_files(documents, Path(output_directory))

        return _retry_after_rebuild(write_files)

    def export_report(
        self,
        name: str,
        export_format: str,
        output_directory: str | PathLike[str],
        /,
        **parameters: Any,
    ) -> list[ExportedFile]:
        """Writes all rows of any registered report as csv, tsv or jsonl."""
        return self._write_export(export_format, name, Path(output_directory), parameters)

    def stream_export(
        self, export_format: str, report_name: str | None = None, /, **parameters: Any
    ) -> Generator[ExportFile]:
        """Yields the files of export_report, or without report_name those of another export.

        The format "markdown" is one .tar.gz here.
        """
        formats = tuple(MEDIA_TYPES) if report_name is None else ROW_FORMATS
        require_known("format", [export_format], formats)
        parameter_type = get_export_parameter_type(export_format, report_name)
        # An export always starts at the first row.
        parameters.pop("after", None)
        typed_parameters = convert_parameters(parameters, parameter_type)
        return self._transport.stream_export(export_format, report_name, typed_parameters)

    def _write_export(
        self,
        export_format: str,
        report_name: str | None,
        output_directory: Path,
        parameters: dict[str, Any],
    ) -> list[ExportedFile]:
        def write_files() -> list[ExportedFile]:
            with closing(self.stream_export(export_format, report_name, **parameters)) as files:
                return [_write_file(file, output_directory) for file in files]

        return _retry_after_rebuild(write_files)


def get_export_parameter_type(export_format: str, report_name: str | None) -> type[Parameters]:
    if report_name is not None:
        return load_report(report_name).parameter_type
    return DocumentListParameters if export_format in DOCUMENT_FILE_NAMES else UrlListParameters


def _retry_after_rebuild[T](write_files: Callable[[], T]) -> T:
    try:
        return write_files()
    except ReportsRebuiltError:
        return write_files()


def _write_file(file: ExportFile, output_directory: Path) -> ExportedFile:
    """Writes under a temporary name, so that a failure leaves an earlier export intact."""
    if output_directory.is_file():
        raise UsageError(f"The output directory {output_directory} is a file")
    output_directory.mkdir(parents=True, exist_ok=True)
    partial_path = output_directory / f"{file.name}.partial"
    try:
        with partial_path.open("wb") as output:
            output.writelines(file.content)
        path = partial_path.replace(output_directory / file.name)
    finally:
        partial_path.unlink(missing_ok=True)
    return ExportedFile(str(path), path.stat().st_size)
