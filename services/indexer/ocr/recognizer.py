"""The child process that parses a response and recognizes its scanned pages with Tesseract."""

import math
import os
import signal
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

import msgspec

from ...common.system.child_process import serve_parent
from ...common.system.memory import set_memory_limit
from ...extraction.ocr_support import MAX_OCR_PAGES, get_language_directory, list_ocr_languages
from ..parsers.scanned_pages import ScannedPages
from ..sandbox import decode_request, parse_catching_errors

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

_DOTS_PER_INCH = 300
_POINTS_PER_INCH = 72
# A page larger than A3 is rendered at a lower resolution.
_MAX_PIXELS = 18_000_000
# Tesseract's coordinates have 16 bits.
_MAX_SIDE_PIXELS = 30_000
_LOWEST_PRIORITY = 19


def compute_render_scale(width: float, height: float) -> float:
    """Returns the pixels per point for a page of `width` by `height` points."""
    area_limit = math.sqrt(_MAX_PIXELS / max(width * height, 1.0))
    side_limit = _MAX_SIDE_PIXELS / max(width, height, 1.0)
    return min(_DOTS_PER_INCH / _POINTS_PER_INCH, area_limit, side_limit)


class _PageRecognizer:
    """For one response."""

    def __init__(self, page_timeout: float) -> None:
        from tesserocr import PyTessBaseAPI

        languages = "+".join(list_ocr_languages())
        self._engine = PyTessBaseAPI(path=str(get_language_directory()), lang=languages)
        self._page_timeout = page_timeout
        self._remaining_pages = MAX_OCR_PAGES
        self._parent_pid = os.getppid()
        self._restart_timer()

    def _restart_timer(self) -> None:
        # CPU time, since a busy machine may suspend this process for long. SIGPROF terminates it.
        signal.setitimer(signal.ITIMER_PROF, self._page_timeout)

    def recognize_page(self, page: PdfPage) -> str | None:
        if os.getppid() != self._parent_pid:
            raise SystemExit
        if not self._remaining_pages:
            return None
        self._remaining_pages -= 1
        self._restart_timer()
        scale = compute_render_scale(*page.get_size())
        bitmap = page.render(scale=scale, grayscale=True)
        pixels = bytes(bitmap.buffer)
        engine = self._engine
        engine.SetImageBytes(pixels, bitmap.width, bitmap.height, bitmap.n_channels, bitmap.stride)
        engine.SetSourceResolution(round(scale * _POINTS_PER_INCH))
        text: str = engine.GetUTF8Text()
        self._restart_timer()
        return text


def _serve_requests(pipe: Connection) -> None:
    os.nice(_LOWEST_PRIORITY)
    os.environ["OMP_THREAD_LIMIT"] = "1"
    # A service manager may signal every process, which must not count as a failure of the file.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        request, stored_texts = decode_request(pipe.recv_bytes())
        set_memory_limit(request.settings.conversion_memory)
        recognizer = _PageRecognizer(request.settings.conversion_timeout)
        pages = ScannedPages(stored_texts, recognizer.recognize_page)
        results = parse_catching_errors(request, pages)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pipe.send_bytes(msgspec.msgpack.encode((results, pages.texts)))


if __name__ == "__main__":
    serve_parent(_serve_requests)
