"""Extracts a calendar page's data values: the numbers that are not dates, times or counters."""

import re
from itertools import pairwise

from ..common.model.urls import get_request_target
from ..common.policy.page_text import COUNTER_LABELS, DURATION_UNITS, VOLATILE_LABELS

_MONTH_NAMES = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    janvier février mars avril mai juin juillet août septembre octobre novembre décembre
    januar februar märz juni juli oktober dezember
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
"""
_WEEKDAY_NAMES = """
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun
    lundi mardi mercredi jeudi vendredi samedi dimanche
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    lunes martes miércoles jueves viernes sábado domingo
"""
_MONTHS = frozenset(_MONTH_NAMES.split())
_WEEKDAYS = frozenset(_WEEKDAY_NAMES.split())
DATE_WORDS = _MONTHS | _WEEKDAYS | {"st", "nd", "rd", "th"}
_PERIOD_NAMES = frozenset(["day", "week", "month", "year", "kw", "woche", "semaine", "semana"])
_PERIOD_LABELS = ("KW:", *(f"{name.title()}:" for name in _PERIOD_NAMES))

# Not the digits of a word such as "sha256".
_NUMBER = re.compile(r"[0-9](?<!\w[0-9])[0-9]*+(?:[-/.,:T][0-9]++)*+")
_DATE_OR_TIMESTAMP = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:T.*)?|\d{4}[-/]\d\d?|\d\d?/\d{4}"
    r"|\d+:\d\d:\d\d.*|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?"
)
_DATE_SUFFIX = re.compile(r"(?:st|nd|rd|th)\b|[年月日년월일]")
_INTEGER = re.compile(r"[0-9]{1,18}")
_TOKEN = re.compile(r"[^\W_]+")
_CONTEXT_CHARACTERS = 32
_MAX_DAY, _MAX_WEEK = 31, 53
# In a month's grid these days are adjacent, except where a week number separates two rows.
_DAY_PAIRS = frozenset(pairwise(map(str, range(10, 29))))
_MIN_ADJACENT_DAY_PAIRS = 14
# A calendar may offer the years around the one in its URL.
_MIN_YEAR, _MAX_YEAR_DISTANCE = 1000, 10
# A page with more numbers is a table of data, whose numbers need no classification.
_MAX_CLASSIFIED_NUMBERS = 1000


def extract_data_values(text: str, url: str) -> list[str]:
    """Returns signed values in order. All pages of an empty calendar have the same values."""
    matches = list(_NUMBER.finditer(text))
    numbers = [match[0] for match in matches]
    if len(numbers) > _MAX_CLASSIFIED_NUMBERS:
        return numbers
    has_month_grid = len(_DAY_PAIRS.intersection(pairwise(numbers))) >= _MIN_ADJACENT_DAY_PAIRS
    url_numbers = [int(digits) for digits in _INTEGER.findall(get_request_target(url))]
    data_values = []
    for match in matches:
        start, number = match.start(), match[0]
        follows_minus = text[start - 1 : start] in ("-", "\u2212")
        if follows_minus and not text[start - 2 : start - 1].isalnum():
            number = f"-{number}"
        if _INTEGER.fullmatch(match[0]):
            value = int(number)
            if (has_month_grid and 0 <= value <= _MAX_WEEK) or _is_near_url_number(
                abs(value), url_numbers
            ):
                continue
        elif _DATE_OR_TIMESTAMP.fullmatch(match[0]):
            continue
        if not _is_date_part_or_counter(match):
            data_values.append(number)
    return data_values


def _is_near_url_number(value: int, url_numbers: list[int]) -> bool:
    """Whether `value` is a number of the URL, or labels a link to a neighbouring period."""
    max_distance = _MAX_YEAR_DISTANCE if value >= _MIN_YEAR else 1
    return any(abs(value - url_number) <= max_distance for url_number in url_numbers)


def _is_date_part_or_counter(match: re.Match[str]) -> bool:
    text, number, (start, end) = match.string, match[0], match.span()
    preceding_text = text[max(start - _CONTEXT_CHARACTERS, 0) : start].rstrip()
    tokens_before = _TOKEN.findall(preceding_text.lower())
    tokens_after = _TOKEN.findall(text[end : end + _CONTEXT_CHARACTERS].lower())
    third_previous, second_previous, previous = ["", "", "", *tokens_before][-3:]
    following, second_following = [*tokens_after, "", ""][:2]

    labels = third_previous, second_previous, previous
    is_time = ":" in number or following in DURATION_UNITS
    if not (VOLATILE_LABELS if is_time else COUNTER_LABELS).isdisjoint(labels):
        return True
    if not _INTEGER.fullmatch(number):
        return False
    if preceding_text.endswith(":") and not preceding_text.endswith(_PERIOD_LABELS):
        # The colon ends the date in "3 May: 120 orders", unlike that in "Week: 12".
        previous = ""
    if previous in _MONTHS or previous in _PERIOD_NAMES or _DATE_SUFFIX.match(text, end):
        return True
    value = int(number)
    if value > _MAX_DAY:
        # The year in "May 3, 2027".
        return second_previous in _MONTHS and previous[:1].isdecimal() and len(previous) <= 2
    is_consecutive = previous == str(value - 1) or following == str(value + 1)
    precedes_month = following in _MONTHS or second_following in _MONTHS
    return is_consecutive or precedes_month or previous in _WEEKDAYS or following in _WEEKDAYS
