"""Handles ages such as "3 min. ago", which change with each request although the page does not."""

import re

from turbohtml import Element

_UNITS = r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year|yr)s?\.?"
_AGE = re.compile(
    rf"(?:(?:about|over|almost) )?(?:\d+|an?) ?(?:{_UNITS}|[smhdwy]|mo)(?: ago)?"
    r"|(?:just )?now|today|yesterday|last (?:week|month|year)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_MAX_DATE_LENGTH = 50
# The text before " ago".
_AGE_AT_END = re.compile(rf"\b(?:(?:\d+|an?|a few) ?{_UNITS},? ?(?:and )?)+\Z", re.IGNORECASE)
_MAX_AGE_LENGTH = 40


def replace_ages_with_dates(content: Element) -> None:
    """Where an age's element gives the date in an attribute, that date becomes its text."""
    for element in content.select("[datetime], [title*='20']"):
        date = element.attr("datetime") or element.attr("title") or ""
        is_date = len(date) <= _MAX_DATE_LENGTH and _YEAR.search(date)
        if is_date and _AGE.fullmatch(element.text.strip()):
            element.text = date


def remove_ages(text: str) -> str:
    """Removes the amount from each "5 minutes ago", for comparing two versions of `text`."""
    *leading_parts, last_part = text.split(" ago")
    parts = [
        part[:-_MAX_AGE_LENGTH] + _AGE_AT_END.sub("", part[-_MAX_AGE_LENGTH:])
        for part in leading_parts
    ]
    return " ago".join([*parts, last_part])
