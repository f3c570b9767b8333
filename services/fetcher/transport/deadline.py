"""The deadline of one fetch. Every wait is limited by it, so no other thread has to enforce it."""

import time

_MIN_FREEZE_SECONDS = 1.0


class Deadline:
    def __init__(self, timeout: float) -> None:
        self._checked_at = time.monotonic()
        self._expires_at = self._checked_at + timeout
        self._freeze_seconds = max(timeout / 2, _MIN_FREEZE_SECONDS)
        self._longest_gap = 0.0

    @property
    def remaining_seconds(self) -> float:
        return self._expires_at - time.monotonic()

    def get_wait_seconds(self) -> float:
        """How long the caller may block before it calls again. Raises TimeoutError when due."""
        now = self._record_check()
        if now >= self._expires_at:
            raise TimeoutError
        return min(self._expires_at - now, self._freeze_seconds / 2)

    def exclude_seconds(self, seconds: float) -> None:
        """Extends the deadline by `seconds` that have just passed outside any request."""
        self._expires_at += seconds
        self._checked_at += seconds

    def was_process_frozen(self) -> bool:
        """A gap between checks of twice the longest wait shows that this process did not run."""
        self._record_check()
        return self._longest_gap > self._freeze_seconds

    def _record_check(self) -> float:
        now = time.monotonic()
        self._longest_gap = max(self._longest_gap, now - self._checked_at)
        self._checked_at = now
        return now
