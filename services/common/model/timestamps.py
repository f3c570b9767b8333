"""Converts dates from files and servers to Unix timestamps. A date without a zone is in UTC."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


def to_timestamp(date_time: datetime) -> float | None:
    """Returns None for the epoch and earlier, which producers write for a missing date."""
    if date_time.tzinfo is None:
        date_time = date_time.replace(tzinfo=UTC)
    timestamp = date_time.timestamp()
    return timestamp if timestamp > 0 else None


def parse_date(text: str | None) -> float | None:
    """Parses RFC 822, or ISO 8601 down to a bare year.

    Returns None for invalid `text`, because an invalid date must not fail its document.
    """
    if not text:
        return None
    text = text.strip()
    if _YEAR_OR_MONTH.fullmatch(text):
        text = f"{text}-01-01"[:10]
    for parse_datetime in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            return to_timestamp(parse_datetime(text))
        except ValueError, OverflowError:
            continue
    return None
