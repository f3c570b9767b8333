"""Serves a Client from the JSON API of a console."""

import json
import os
import tempfile
import zipfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

import msgspec
import requests
from msgspec import Struct
from msgspec.structs import replace

from ..admin import result_types
from ..admin.request_types import ApplyRequest, FeedRequest, RuleEditRequest
from ..admin.result_types import ApplyResult, FeedResult
from ..common.model.urls import WEB_SCHEMES, parse_user_url
from ..reporter.exports.files import ExportFile
from ..reporter.reports.pagination import Page
from ..reporter.reports.parameters import Parameters
from .errors import CrawlsightError, NotFoundError, StaleConfirmationError, UsageError
from .loopback import is_loopback
from .registry import get_report_path, load_report
from .result_types import CachedPage

if TYPE_CHECKING:
    from .config_file import ConfigFile

_CONNECT_TIMEOUT_SECONDS = 10
_READ_TIMEOUT_SECONDS = 300
_CHUNK_BYTES = 65_536
_RESULT_TYPES: dict[str, type[Struct]] = {
    **dict.fromkeys(
        ["/start", "/pause", "/resume", "/stop", "/schedule/on", "/schedule/off"],
        result_types.CrawlerCommandResult,
    ),
    "/removals/confirm": result_types.ConfirmRemovalsResult,
    "/removals/release": result_types.ReleaseWithheldResult,
    "/purge": result_types.PurgeResult,
    "/recrawl": result_types.RecrawlResult,
    "/why/live": result_types.LiveExplanation,
    "/apply": ApplyResult,
    "/diet/apply": ApplyResult,
    "/rules": result_types.RuleEditResult,
}
_PROTOCOL_ERRORS = (
    json.JSONDecodeError,
    msgspec.ValidationError,
    zipfile.BadZipFile,
    KeyError,
    TypeError,
)


def _build_error(status_code: int, body: dict[str, Any]) -> CrawlsightError:
    if "stale_cause" in body:
        return StaleConfirmationError(body["stale_cause"])
    if status_code == 401:
        return CrawlsightError(
            f"{body['error']} Put it in CRAWLSIGHT_TOKEN. "
            "A generated one is in the file operator-token in the console's data directory."
        )
    error_type = {400: UsageError, 404: NotFoundError}.get(status_code, CrawlsightError)
    return error_type(body["error"])


def _split_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Response.iter_lines takes time quadratic in the length of a line."""
    pieces: list[bytes] = []
    for chunk in chunks:
        *line_ends, remainder = chunk.split(b"\n")
        for line_end in line_ends:
            yield b"".join([*pieces, line_end])
            pieces.clear()
        pieces.append(remainder)
    yield b"".join(pieces)


class HttpTransport:
    def __init__(self, server: str, token: str | None = None) -> None:
        url = parse_user_url(server) or ""
        if not url.startswith(WEB_SCHEMES):
            raise UsageError(f"server = {server!r} is not a URL such as http://127.0.0.1:8080")
        # The overview's URL, copied from a browser, may have a query.
        self._base_url = url.partition("?")[0].removesuffix("/")
        hostname = urlsplit(url).hostname or ""
        # requests would send even a loopback request, with its token, to the proxy in HTTP_PROXY.
        self._proxies = {"no_proxy": hostname} if is_loopback(hostname) else {}
        token_source = "CRAWLSIGHT_TOKEN" if token is None else "token"
        self._token = (os.environ.get(token_source, "") if token is None else token).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError(f"{token_source} may have only printable ASCII characters")

    def _add_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, this also keeps requests from using the credentials in ~/.netrc."""
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    @contextmanager
    def _send_request(
        self,
        path: str,
        query: Mapping[str, Any],
        body: dict[str, Any] | Iterator[bytes] | None = None,
    ) -> Iterator[requests.Response]:
        """With `body`, it is a POST that waits for as long as the command takes."""
        is_feed = isinstance(body, Iterator)
        try:
            with requests.request(
                "GET" if body is None else "POST",
                self._base_url + path,
                params={"format": "json", **query},
                data=body,
                headers={"Content-Type": "application/xml"} if is_feed else {},
                auth=self._add_token,
                proxies=self._proxies,
                stream=True,
                allow_redirects=False,
                timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS if body is None else None),
            ) as response:
                # A 409 without an error is a normal result: a change that needs confirmation.
                is_unconfirmed = response.status_code == 409 and "error" not in response.json()
                if response.status_code != 200 and not is_unconfirmed:
                    raise _build_error(response.status_code, response.json())
                yield response
        except _PROTOCOL_ERRORS:
            message = f"{self._base_url} does not answer as a Crawlsight console does"
            raise CrawlsightError(message) from None
        except requests.RequestException as error:
            message = f"{self._base_url} did not answer in full ({type(error).__name__})"
            raise CrawlsightError(message) from None

    def get_report(self, name: str, parameters: Parameters) -> Any:
        row_type = load_report(name).row_type
        with self._send_request(get_report_path(name), msgspec.to_builtins(parameters)) as response:
            fields = response.json()
            return None if fields == {} else msgspec.convert(fields, row_type)

    def get_page(self, name: str, parameters: Parameters) -> Page[Any]:
        row_type = load_report(name).row_type
        with self._send_request(get_report_path(name), msgspec.to_builtins(parameters)) as response:
            page = msgspec.convert(response.json(), Page[Any])
            page.rows = [msgspec.convert(fields, row_type) for fields in page.rows]
            return page

    def list_rows(self, name: str, parameters: Parameters) -> Generator[Any]:
        row_type = load_report(name).row_type
        query = msgspec.to_builtins(parameters) | {"format": "jsonl"}
        with self._send_request(get_report_path(name), query) as response:
            for line in filter(None, _split_lines(response.iter_content(_CHUNK_BYTES))):
                yield msgspec.convert(json.loads(line), row_type)

    def stream_export(
        self, export_format: str, name: str | None, parameters: Parameters
    ) -> Generator[ExportFile]:
        """Drops any directory from a file name, so the server cannot choose where it is written."""
        query = msgspec.to_builtins(parameters) | ({"report": name} if name else {})
        with self._send_request(f"/export/{export_format}", query) as response:
            if export_format != "sitemap":
                file_name = response.headers["Content-Disposition"].split('"')[1]
                yield ExportFile(PurePath(file_name).name, self._stream_content(response))
                return
            with tempfile.TemporaryFile() as archive_file:
                archive_file.writelines(response.iter_content(_CHUNK_BYTES))
                with zipfile.ZipFile(archive_file) as archive:
                    for file_name in archive.namelist():
                        yield ExportFile(PurePath(file_name).name, iter([archive.read(file_name)]))

    def _stream_content(self, response: requests.Response) -> Iterator[bytes]:
        try:
            yield from response.iter_content(_CHUNK_BYTES)
        except requests.RequestException:
            message = f"{self._base_url} closed the connection before the end of the export"
            raise CrawlsightError(message) from None

    def get_config(self) -> dict[str, Any]:
        return dict(self.get_report("config", Parameters()))

    def get_cached_page(self, url: str) -> CachedPage:
        with self._send_request("/cached", {"url": url}) as response:
            media_type = response.headers["Content-Type"].partition(";")[0]
            return CachedPage(media_type, response.content.decode())

    def get_preview(self, url: str) -> bytes:
        with self._send_request("/preview", {"url": url}) as response:
            return response.content

    def run_command(self, path: str, request: Struct, confirmation: str | None = None) -> Any:
        fields = msgspec.to_builtins(request)
        if isinstance(request, RuleEditRequest):
            from .rule_form import encode_form_values

            fields |= encode_form_values(fields.pop("values", {}))
        if confirmation is not None:
            fields["confirmation"] = confirmation
        with self._send_request(path, {}, fields) as response:
            return msgspec.convert(response.json(), _RESULT_TYPES[path])

    def apply_config(
        self, config: ConfigFile, request: ApplyRequest, confirmation: str | None
    ) -> ApplyResult:
        from ..config.loader import read_config_text

        if config.settings is not None:
            # The server drops an empty field, so the newline keeps an empty file in the request.
            text = read_config_text(config.path) + "\n"
            directory = str(config.path.resolve().parent)
            request = replace(request, file=text, folder=directory, lists=config.lists_json)
        return cast(ApplyResult, self.run_command("/apply", request, confirmation))

    def submit_feed(self, request: FeedRequest) -> FeedResult:
        query = {"wait": "true"} if request.wait else {}
        with self._send_request("/xmlfeed", query, iter(request.xml_chunks)) as response:
            return msgspec.convert(response.json(), FeedResult)

    def count_waiting_feeds(self) -> int:
        with self._send_request("/getbacklogcount", {}) as response:
            return msgspec.convert(response.json(), int)

    def close(self) -> None:
        """Each request has its own connection, so none is left open."""
