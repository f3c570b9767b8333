"""Runs `parse_body` in a child process, which isolates hangs, crashes and memory exhaustion."""

import signal
from multiprocessing.connection import Connection

import msgspec

from ..common.model.attempt import Rejection
from ..common.system.child_process import ChildProcess, serve_parent
from ..common.system.memory import set_memory_limit
from .parse_result import ParseResult, create_error_result
from .parsers.base import ParseRequest
from .parsers.scanned_pages import OcrTexts, ScannedPages, collect_scanned_pages
from .parsing import parse_body

# However low conversion_timeout is, a valid page must not terminate the indexer.
_MIN_TIMEOUT_SECONDS = 15.0
# A smaller body cannot take long to parse, whatever its content.
_MIN_TIMED_BYTES = 60_000


class Sandbox:
    def __init__(self) -> None:
        self._child = ChildProcess(__name__)

    def parse_body(
        self, request: ParseRequest, ocr_texts: OcrTexts | None = None
    ) -> list[ParseResult]:
        pipe = self._child.get_connection()
        try:
            pipe.send_bytes(msgspec.msgpack.encode((request, ocr_texts or {})))
            # Not pickle, because the file may have compromised the child.
            return msgspec.msgpack.decode(pipe.recv_bytes(), type=list[ParseResult])
        except EOFError, OSError:
            signal_number = -self._child.close()
        if signal_number == signal.SIGALRM:
            detail = f"took over conversion_timeout = {request.settings.conversion_timeout:g} s"
        else:
            limit = request.settings.conversion_memory
            detail = f"the converter crashed, or needed over conversion_memory = {limit} bytes"
        return [create_error_result(request, Rejection(reason="conversion_failed", detail=detail))]

    def close(self) -> None:
        self._child.close(kill=True)


def decode_request(message: bytes) -> tuple[ParseRequest, OcrTexts]:
    return msgspec.msgpack.decode(message, type=tuple[ParseRequest, OcrTexts])


def parse_catching_errors(
    request: ParseRequest, scanned_pages: ScannedPages | None = None
) -> list[ParseResult]:
    """A bug in a parser fails one file, and not the crawl."""
    scanned_pages = scanned_pages or ScannedPages()
    try:
        with collect_scanned_pages(scanned_pages):
            results = parse_body(request)
        if not results[0].error:
            # It includes the pages of the file's members and attachments.
            results[0].metadata.scanned_page_count = scanned_pages.page_count
        return results
    except MemoryError:
        detail = f"needed over conversion_memory = {request.settings.conversion_memory} bytes"
    except Exception as error:
        # Omits the exception's message, which could quote a secured page.
        detail = f"the parser failed with {type(error).__name__}"
    return [create_error_result(request, Rejection(reason="conversion_failed", detail=detail))]


def parse_in_process(request: ParseRequest) -> list[ParseResult]:
    """A page that hangs terminates this process. The next indexer parses it in the sandbox."""
    if len(request.body) < _MIN_TIMED_BYTES:
        return parse_catching_errors(request)
    signal.setitimer(
        signal.ITIMER_VIRTUAL, max(request.settings.conversion_timeout, _MIN_TIMEOUT_SECONDS)
    )
    try:
        return parse_catching_errors(request)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _serve_requests(pipe: Connection) -> None:
    while True:
        request, ocr_texts = decode_request(pipe.recv_bytes())
        set_memory_limit(request.settings.conversion_memory)
        # Without a handler, SIGALRM terminates the process even inside native code.
        signal.setitimer(signal.ITIMER_REAL, request.settings.conversion_timeout)
        results = parse_catching_errors(request, ScannedPages(ocr_texts))
        encoded_results = msgspec.msgpack.encode(results)
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send_bytes(encoded_results)


if __name__ == "__main__":
    serve_parent(_serve_requests)
