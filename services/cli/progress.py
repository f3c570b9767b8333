"""The progress line of a crawl. A terminal redraws it, and a log gets it at intervals."""

import os
import sys
import time
from collections import deque
from typing import TYPE_CHECKING

from .terminal import print_notice

if TYPE_CHECKING:
    from ..api import types

_LOG_INTERVAL_SECONDS = 5.0
_RATE_WINDOW_SECONDS = 5.0
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._next_log_at = 0.0
        self._reported_runaways: set[str] = set()
        # Pairs of time and fetch count.
        self._samples: deque[tuple[float, int]] = deque([(time.monotonic(), 0)])

    @property
    def is_due(self) -> bool:
        return self._is_terminal or time.monotonic() >= self._next_log_at

    def show_status(self, status: types.Status) -> None:
        line = _format_line(status, self._update_rate(status.fetched))
        new_runaways = set(status.runaway) - self._reported_runaways
        if new_runaways:
            self._reported_runaways |= new_runaways
            self.erase_line()
            print_notice(f"Runaway: {', '.join(sorted(new_runaways))}. Try `crawlsight diet`.")
        if self._is_terminal:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_ERASE_LINE + line[: width - 1], end="", file=sys.stderr, flush=True)
        else:
            self._next_log_at = time.monotonic() + _LOG_INTERVAL_SECONDS
            print_notice(line)

    def _update_rate(self, fetch_count: int) -> float:
        now = time.monotonic()
        self._samples.append((now, fetch_count))
        while len(self._samples) > 2 and self._samples[0][0] < now - _RATE_WINDOW_SECONDS:
            self._samples.popleft()
        first_time, first_count = self._samples[0]
        return (fetch_count - first_count) / max(now - first_time, 0.001)

    def erase_line(self) -> None:
        if self._is_terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _format_line(status: types.Status, rate: float) -> str:
    decimals = 0 if rate >= 10 else 1
    line = (
        f"{rate:,.{decimals}f} pages/s | {status.crawled:,} crawled | {status.queued:,} queued | "
        f"{status.errors:,} errors | {status.excluded:,} excluded"
    )
    if status.pending_extractions:
        line += f" | {status.pending_extractions:,} to extract again"
    if status.runaway:
        line += f" | runaway under {status.runaway[0]}"
    if status.state == "paused":
        line = f"paused until `crawlsight resume` | {line}"
    return line
