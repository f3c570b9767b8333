"""Reads the Retry-After header."""

import time
from collections.abc import Mapping

from ...common.model.timestamps import parse_date

MAX_RETRY_AFTER_SECONDS = 86_400.0


def parse_retry_after(headers: Mapping[str, str]) -> float:
    """Returns the longest valid Retry-After value in seconds, or 0 if there is none."""
    values = headers.get("retry-after", "").split("\n")
    # A date is relative to the server's clock, which may differ from the local one.
    server_time = parse_date(headers.get("date")) or time.time()
    waits = [_parse_wait(value, server_time) for value in values]
    return max((seconds for seconds in waits if seconds > 0), default=0.0)


def _parse_wait(value: str, server_time: float) -> float:
    try:
        # A proxy may have joined repeated headers with commas.
        return max(map(float, value.split(",")))
    except ValueError:
        return (parse_date(value) or server_time) - server_time
