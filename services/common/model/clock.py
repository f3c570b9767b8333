"""Detects a stored timestamp that was written by a clock that was ahead."""

# Exceeds the skew of any working cluster: a fetcher this far ahead finds every lease expired.
CLOCK_TOLERANCE_SECONDS = 15.0


def is_in_future(timestamp: float, now: float) -> bool:
    """`timestamp` is the time of an event that has already happened."""
    return timestamp > now + CLOCK_TOLERANCE_SECONDS


def is_at_or_after(timestamp: float, threshold: float, now: float) -> bool:
    """Orders two past events. A `timestamp` in the future only matches an equal `threshold`."""
    return timestamp == threshold or (timestamp > threshold and not is_in_future(timestamp, now))
