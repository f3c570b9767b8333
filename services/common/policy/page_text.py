"""Tokenizes a page's text for comparison, and finds the words that change with each request."""

import calendar
import re
from collections import Counter
from functools import cached_property
from urllib.parse import unquote_plus

MINUS = "\u2212"
_NUMBER_SYMBOL = f"[{MINUS}+±<>≤≥$€£¥]"
_HYPHEN_AS_MINUS = re.compile(r"[-\u2013](?<!\w.)(?= ?[$€£¥]?\d)")
_WORD = re.compile(
    # A UUID, or a count in parentheses.
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\(\d+\)"
    # A number, with its sign, comparison, currency, and date or clock parts.
    rf"|(?:(?<!\w){_NUMBER_SYMBOL}{{1,3}})?\d[^\W_]*(?:[-:.,/+]\d[^\W_]*)*(?: ?[%€£¥](?!\d))?"
    r"|[^\W_]+(?:\+\+|#)?"
    # Markup can separate a symbol from its number.
    rf"|{_NUMBER_SYMBOL}(?= \d)|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ALPHANUMERIC_RUN = re.compile(r"[^\W_]+")
_DIGIT = re.compile(r"\d")
_SIGNED_NUMBER = re.compile(_NUMBER_SYMBOL)

_CLOCK_TIME = re.compile(r".*\d:\d\d:\d\d.*")
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dt\d\d:\d\d:\d\d.*|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?")
_DAY_OR_YEAR = re.compile(r"[0-3]?\d|20\d\d")
# A time of day, a date, a duration with its unit, a precise duration or a request ID.
_VOLATILE_VALUE = re.compile(r".*\d:\d\d.*|\d+[-./]\d+[-./]\d+|[\d.]+m?s|0\.\d{3,}|[\w-]{8,}")
DURATION_UNITS = frozenset(["s", "ms", "sec", "secs", "second", "seconds", "milliseconds"])
# Any number after these is volatile.
COUNTER_LABELS = frozenset(["timestamp", "request", "trace", "nonce", "visitor", "counter"])
# These also label content, as in "built 1987", so the value must match _VOLATILE_VALUE.
_AMBIGUOUS_LABELS = """
    generated rendered served built printed retrieved cached loaded fetched accessed viewed updated
    refreshed stamp render generation elapsed took session server current
"""
VOLATILE_LABELS = COUNTER_LABELS | frozenset(_AMBIGUOUS_LABELS.split())
_MAX_LABEL_DISTANCE = 3

MONTHS = frozenset(name.lower() for name in [*calendar.month_name[1:], *calendar.month_abbr[1:]])
DATE_WORDS = MONTHS | {name.lower() for name in [*calendar.day_name, *calendar.day_abbr]}
PRINT_VIEW_WORDS = frozenset(
    ["print", "printer", "printable", "friendly", "view", "version", "back", "to", "home"]
)
NEGATIONS = frozenset(["no", "not", "never", "none", "without", "nicht", "kein", "pas", MINUS])


def split_words(text: str) -> list[str]:
    """Returns lowercase tokens. A minus sign becomes MINUS, so none starts with a hyphen."""
    return _WORD.findall(_HYPHEN_AS_MINUS.sub(MINUS, text.lower()))


def split_parts(text: str) -> list[str]:
    return _ALPHANUMERIC_RUN.findall(text.lower())


def has_digit(word: str) -> bool:
    return _DIGIT.search(word) is not None


def is_quoted_from(word: str, url_parts: frozenset[str]) -> bool:
    """A number with a sign or currency is content, even if the URL has the same digits."""
    return url_parts.issuperset(split_parts(word) or [word]) and not _SIGNED_NUMBER.match(word)


def split_url_parts(url: str) -> frozenset[str]:
    return frozenset(split_parts(url) + split_parts(unquote_plus(url)))


class PageText:
    def __init__(self, url: str, title: str, body: str) -> None:
        self.url = url
        self.title = split_words(title)
        self.words = self.title + split_words(body)

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(self.words)

    @cached_property
    def _url_parts(self) -> frozenset[str]:
        return split_url_parts(self.url)

    def is_url_word(self, word: str) -> bool:
        """Whether `word` only repeats the page's own URL."""
        return is_quoted_from(word, self._url_parts)

    @cached_property
    def volatile_words(self) -> dict[str, tuple[str, int]]:
        """Maps each word that tells when or how the page was generated to its label and index."""
        labels: dict[str, tuple[str, int]] = {}
        words = self.words
        end = previous_end = 0
        numbers = {word for word in self.word_counts if not word.isalpha() and has_digit(word)}
        for start in [index for index, word in enumerate(words) if word in numbers]:
            if start < end:
                continue
            # The time in "2 May at 10:30" belongs to the preceding timestamp.
            is_adjacent = bool(labels) and start == previous_end + 1
            continues_timestamp = is_adjacent and words[previous_end] in ("at", "in")
            end = start
            while end < len(words) and (words[end] in numbers or words[end] in DATE_WORDS):
                end += 1
            while start and words[start - 1] in DATE_WORDS:
                start -= 1
            if continues_timestamp:
                label, volatile_words = "time", words[start:end]
            else:
                label, volatile_words = _classify_numbers(words, start, end)
            if volatile_words:
                labels |= dict.fromkeys(volatile_words, (label, start))
                previous_end = end
        return labels


def _classify_numbers(words: list[str], start: int, end: int) -> tuple[str, list[str]]:
    """Returns the label of the numbers and dates in words[start:end], and the volatile ones."""
    run = words[start:end]
    preceding = reversed(words[max(start - _MAX_LABEL_DISTANCE, 0) : start])
    label = next((word for word in preceding if word in VOLATILE_LABELS), "")
    unit = words[end] if end < len(words) else ""
    has_clock_time = any(map(_CLOCK_TIME.fullmatch, run))
    has_date_name = not DATE_WORDS.isdisjoint(run)
    has_date = has_date_name or any(map(_is_numeric_date, run))
    is_date_time = (has_clock_time and has_date) or any(map(_DATE_TIME.fullmatch, run))
    if not label:
        # The last word of the content may be a number that directly precedes the time.
        return "time", _select_date_time(run, has_date_name) if is_date_time else []
    if is_date_time or has_clock_time or unit in DURATION_UNITS:
        return "time", run
    is_counter = label in COUNTER_LABELS or unit == "times"
    is_volatile = is_counter or has_date or any(map(_VOLATILE_VALUE.fullmatch, run))
    return label, run if is_volatile else []


def _is_numeric_date(word: str) -> bool:
    return ":" not in word and len(split_parts(word)) == 3


def _select_date_time(words: list[str], has_date_name: bool) -> list[str]:
    return [
        word
        for word in words
        if _CLOCK_TIME.fullmatch(word)
        or _DATE_TIME.fullmatch(word)
        or _is_numeric_date(word)
        or (has_date_name and (word in DATE_WORDS or _DAY_OR_YEAR.fullmatch(word)))
    ]
