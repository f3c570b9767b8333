"""Parses a response in the right process, with the text that OCR has stored for it."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ..common.model.clock import is_in_future
from ..common.model.urls import get_origin
from ..common.store.interface import Store
from ..extraction.digests import compute_document_digest
from ..extraction.rules import find_extraction_rule
from .ocr_texts import compute_ocr_key, load_ocr_texts
from .parse_result import ParseResult
from .parsers.base import ParseRequest
from .parsers.registry import load_parser_table
from .sandbox import Sandbox, parse_in_process

# Its second argument is the record's URL. For fed content, `ParseRequest.url` is a placeholder.
type RecordParseFunction = Callable[[ParseRequest, str], list[ParseResult]]

# A larger body of any type is parsed in the sandbox, which limits its time and memory.
_MAX_IN_PROCESS_BYTES = 8_000_000


class DocumentParser:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._started_at = time.monotonic()
        self._sandbox = Sandbox()
        self._sandboxed_types = load_parser_table().sandboxed_types

    def parse_body(
        self, request: ParseRequest, url: str = "", *, sent_at: float
    ) -> list[ParseResult]:
        """`url` defaults to the request's. `sent_at` is when the event was published."""
        url = url or request.url
        if self._needs_sandbox(request, sent_at):
            results = self._sandbox.parse_body(request)
        else:
            results = parse_in_process(request)
        if not results[0].metadata.scanned_page_count:
            label_results(results, request, url)
            return results
        ocr_key = compute_ocr_key(url, request.body)
        texts = load_ocr_texts(self._store, ocr_key)
        if texts is not None:
            results = self._sandbox.parse_body(request, texts)
        label_results(results, request, url, ocr_key=ocr_key, has_ocr_texts=texts is not None)
        return results

    def _needs_sandbox(self, request: ParseRequest, sent_at: float) -> bool:
        # An event that was published before this indexer started may have crashed the previous
        # one, so parse it in the sandbox.
        now, uptime = time.time(), time.monotonic() - self._started_at
        may_predate_start = sent_at < now - uptime or is_in_future(sent_at, now)
        is_large = len(request.body) > _MAX_IN_PROCESS_BYTES
        return may_predate_start or is_large or request.media_type in self._sandboxed_types

    def close(self) -> None:
        self._sandbox.close()


def parse_fed_content(
    parse: RecordParseFunction, url: str, request: ParseRequest
) -> list[ParseResult]:
    """Applies the `[[extraction]]` rule of `url`, which the request's placeholder cannot match."""
    settings = request.settings
    rule = find_extraction_rule(settings, url)
    placeholder_rules = [replace(rule, url_pattern=f"{get_origin(request.url)}/")] if rule else []
    request.settings = replace(settings, extraction=placeholder_rules)
    results = parse(request, url)
    results[0].metadata.extraction_digest = compute_document_digest(settings, url, is_archive=False)
    return results


def label_results(
    results: list[ParseResult],
    request: ParseRequest,
    url: str,
    *,
    ocr_key: str = "",
    has_ocr_texts: bool = False,
) -> None:
    """Records in each result's metadata how it was extracted. Members share their archive's."""
    digest = compute_document_digest(request.settings, url, is_archive=len(results) > 1)
    for result in results:
        metadata = result.metadata
        metadata.extraction_digest = digest
        if metadata.scanned_page_count:
            metadata.ocr_key = ocr_key
            metadata.ocr_state = "done" if has_ocr_texts else "pending"
