"""Serves a Client from the data directory and the back end, in the caller's process.

Every report leaves through this module, which applies the redaction for a non-operator.
Each method imports what only it needs, so that `status` starts quickly.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..common.errors import CrawlsightError, NotInitializedError
from ..common.settings.schema import Rules
from ..common.store.shared_rows import load_latest_rules
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.definition import (
    BaseListReport,
    ListReport,
    Report,
    StoreListReport,
    StoreReport,
)
from ..reporter.reports.pagination import KeyedRows, Page, build_page
from ..reporter.reports.parameters import Parameters, UrlListParameters
from ..reporter.reports.secret_urls import UrlRedactor
from .local_context import LocalContext
from .registry import load_report

if TYPE_CHECKING:
    from ..admin.request_types import ApplyRequest, FeedRequest
    from .config_file import ConfigFile
    from .local_commands import LocalCommands
    from .types import ApplyResult, CachedPage, ExportFile, FeedResult


class LocalTransport:
    def __init__(self, context: LocalContext, *, is_operator: bool = True) -> None:
        self.context = context
        self._is_operator = is_operator

    def open_snapshot(self) -> closing[ProjectionSnapshot]:
        data_directory = self.context.data_directory
        return closing(ProjectionSnapshot(data_directory, is_operator=self._is_operator))

    def _read_snapshot[T](self, read: Callable[[ProjectionSnapshot], T]) -> T:
        def open_and_read() -> T:
            with self.open_snapshot() as snapshot:
                return read(snapshot)

        return self.context.run_action(open_and_read)

    def get_report(self, name: str, parameters: Parameters) -> Any:
        return self._read_snapshot(partial(self._compute_result, name, parameters))

    def _compute_result(
        self, name: str, parameters: Parameters, snapshot: ProjectionSnapshot
    ) -> Any:
        report = load_report(name)
        if isinstance(report, StoreReport):
            with self.context.store_report_lock if report.is_exclusive else nullcontext():
                result = report.function(snapshot, parameters, self.context.borrow_store)
        else:
            assert isinstance(report, Report)
            result = report.function(snapshot, parameters)
        return UrlRedactor(snapshot, getattr(parameters, "url", "")).redact_row(result)

    def get_page(self, name: str, parameters: Parameters) -> Page[Any]:
        report = load_report(name)
        assert isinstance(report, BaseListReport)

        def read_page(snapshot: ProjectionSnapshot) -> Page[Any]:
            with self._open_rows(report, parameters, snapshot) as keyed_rows:
                page = build_page(keyed_rows, report.page_size)
            page.rows = UrlRedactor(snapshot).redact_rows(page.rows)
            if report.count_total:
                page.total = report.count_total(snapshot, parameters)
            return page

        return self._read_snapshot(read_page)

    @contextmanager
    def _open_rows(
        self, report: BaseListReport[Any, Any], parameters: Parameters, snapshot: ProjectionSnapshot
    ) -> Iterator[KeyedRows[Any]]:
        if isinstance(report, StoreListReport):
            with self.context.borrow_store() as store:
                yield report.function(snapshot, parameters, store)
        else:
            assert isinstance(report, ListReport)
            yield report.function(snapshot, parameters)

    def list_rows(self, name: str, parameters: Parameters) -> Generator[Any]:
        def generate_rows() -> Generator[Any]:
            with self.open_snapshot() as snapshot:
                yield from self._iterate_rows(name, parameters, snapshot)

        return self.context.stream_items(generate_rows)

    def _iterate_rows(
        self, name: str, parameters: Parameters, snapshot: ProjectionSnapshot
    ) -> Generator[Any]:
        """A report with one result has that as its row, unless it names a rows_field."""
        report = load_report(name)
        if isinstance(report, BaseListReport):
            redactor = UrlRedactor(snapshot)
            with self._open_rows(report, parameters, snapshot) as keyed_rows:
                yield from (redactor.redact_row(row) for _, row in keyed_rows)
            return
        result = self._compute_result(name, parameters, snapshot)
        if result is not None:
            yield from getattr(result, report.rows_field) if report.rows_field else [result]

    def stream_export(
        self, export_format: str, name: str | None, parameters: Parameters
    ) -> Generator[ExportFile]:
        from ..reporter.exports.files import DOCUMENT_FILE_NAMES, ExportFile
        from ..reporter.exports.row_export import export_rows
        from ..reporter.exports.url_export import export_urls

        report_name = "documents" if export_format in DOCUMENT_FILE_NAMES else name

        def list_files(snapshot: ProjectionSnapshot) -> Generator[ExportFile]:
            if report_name is None:
                assert isinstance(parameters, UrlListParameters)
                open_store = self.context.borrow_store
                yield from export_urls(snapshot, parameters, export_format, open_store)
                return
            with closing(self._iterate_rows(report_name, parameters, snapshot)) as rows:
                yield export_rows(rows, report_name, load_report(report_name), export_format)

        def generate_files() -> Generator[ExportFile]:
            with self.open_snapshot() as snapshot, closing(list_files(snapshot)) as files:
                for file_name, content in files:
                    yield ExportFile(file_name, self.context.guard_iterator(content))

        return self.context.stream_items(generate_files)

    def load_stored_rules(self) -> Rules | None:
        with suppress(NotInitializedError), self.context.borrow_store() as store:
            return load_latest_rules(store)
        return None

    def get_config(self) -> dict[str, Any]:
        """Reads the store, because rules can be applied before there are any reports."""
        from ..admin.rule_versions import to_config_table

        rules = self.load_stored_rules()
        if not rules:
            raise CrawlsightError(
                "No rules are stored yet: run `crawlsight crawl` or `crawlsight apply`"
            )
        return to_config_table(rules)

    def get_cached_page(self, url: str) -> CachedPage:
        from .stored_content import load_cached_page

        return self._read_snapshot(partial(load_cached_page, url, self.context.borrow_store))

    def get_preview(self, url: str) -> bytes:
        from .stored_content import load_preview

        return self._read_snapshot(partial(load_preview, url, self.context.borrow_store))

    @property
    def commands(self) -> LocalCommands:
        from .local_commands import LocalCommands

        return LocalCommands(self.context, is_operator=self._is_operator)

    def run_command(self, path: str, request: Struct, confirmation: str | None = None) -> Any:
        action = partial(self.commands.run_command, path, request, confirmation)
        return self.context.run_action(action, is_repeatable=path == "/why/live")

    def apply_config(
        self, config: ConfigFile, request: ApplyRequest, confirmation: str | None
    ) -> ApplyResult:
        action = partial(self.commands.apply_config, config, request, confirmation)
        return self.context.run_action(action, is_repeatable=False)

    def submit_feed(self, request: FeedRequest) -> FeedResult:
        action = partial(self.commands.submit_feed, request)
        return self.context.run_action(action, is_repeatable=False)

    def count_waiting_feeds(self) -> int:
        from ..admin.feed_submission import count_waiting_feeds

        return count_waiting_feeds(self.commands.create_coordinator())

    def close(self) -> None:
        self.context.close()
