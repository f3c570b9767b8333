"""The operations on which every Client method is built, locally and over HTTP."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from ..reporter.reports.pagination import Page
from ..reporter.reports.parameters import Parameters

if TYPE_CHECKING:
    from ..admin.request_types import ApplyRequest, FeedRequest
    from .config_file import ConfigFile
    from .types import ApplyResult, CachedPage, ExportFile, FeedResult


class Transport(Protocol):
    """`name` is a key of REPORTS, and `parameters` has that report's parameter type."""

    def get_report(self, name: str, parameters: Parameters) -> Any: ...

    def get_page(self, name: str, parameters: Parameters) -> Page[Any]: ...

    def list_rows(self, name: str, parameters: Parameters) -> Generator[Any]: ...

    def stream_export(
        self, export_format: str, name: str | None, parameters: Parameters
    ) -> Generator[ExportFile]:
        """Without `name`, it exports the URL records, and takes UrlListParameters."""

    def get_config(self) -> dict[str, Any]: ...

    def get_cached_page(self, url: str) -> CachedPage: ...

    def get_preview(self, url: str) -> bytes: ...

    def run_command(self, path: str, request: Struct, confirmation: str | None = None) -> Any:
        """`path` is the command's route, such as "/recrawl"."""

    def apply_config(
        self, config: ConfigFile, request: ApplyRequest, confirmation: str | None
    ) -> ApplyResult: ...

    def submit_feed(self, request: FeedRequest) -> FeedResult: ...

    def count_waiting_feeds(self) -> int: ...

    def close(self) -> None: ...
