"""Exponential backoff, with rate-limited warnings, while a sink's destination is unavailable."""

import logging
import time

from .interface import SinkUnavailableError

log = logging.getLogger(__name__)

_MIN_DELAY_SECONDS = 0.25
_MAX_DELAY_SECONDS = 10.0
# An unchanged error message is logged again after this interval.
_WARNING_INTERVAL_SECONDS = 60.0


class OutageBackoff:
    def __init__(self, sink_name: str) -> None:
        self._sink_name = sink_name
        self._delay = 0.0
        self._retry_at = 0.0
        self._last_warning = ""
        self._last_warning_at = 0.0

    @property
    def has_outage(self) -> bool:
        return self._delay > 0

    def is_attempt_due(self) -> bool:
        return time.monotonic() >= self._retry_at

    def record_failure(self, error: SinkUnavailableError) -> None:
        now = time.monotonic()
        self._delay = min(max(self._delay * 2, _MIN_DELAY_SECONDS), _MAX_DELAY_SECONDS)
        self._retry_at = now + self._delay
        is_reminder_due = now > self._last_warning_at + _WARNING_INTERVAL_SECONDS
        if str(error) != self._last_warning or is_reminder_due:
            log.warning("%s. Nothing is lost, and the sink keeps trying", error)
            self._last_warning = str(error)
            self._last_warning_at = now

    def record_success(self) -> None:
        if self.has_outage:
            log.info("The sink %s accepts writes again", self._sink_name)
            self._delay = 0.0
