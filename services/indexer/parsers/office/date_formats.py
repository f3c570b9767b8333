"""Formats a spreadsheet's serial date by a format code, such as "d mmm yyyy"."""

import re
from datetime import datetime, timedelta

DATE_TOKEN = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]|am/pm|a/p", re.IGNORECASE)

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTH_NAMES, _WEEKDAY_NAMES = _MONTHS.split(), _WEEKDAYS.split()
_EPOCH_1900, _EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1}
_MAX_SERIAL = 2957003  # The last day that both epochs can represent.
# The fields of `DateFormat.format_value`, by token. "n" is a minute.
_FIELDS = {
    "yy": "{short_year:02}",
    "yyyy": "{date.year}",
    "m": "{date.month}",
    "mm": "{date.month:02}",
    "mmm": "{month:.3}",
    "mmmm": "{month}",
    "mmmmm": "{month:.1}",
    "d": "{date.day}",
    "dd": "{date.day:02}",
    "ddd": "{weekday:.3}",
    "dddd": "{weekday}",
    "h": "{hour}",
    "hh": "{hour:02}",
    "n": "{date.minute}",
    "nn": "{date.minute:02}",
    "s": "{date.second}",
    "ss": "{date.second:02}",
    "am/pm": "{period}",
    "a/p": "{period:.1}",
}
_LONGEST_TOKENS = {"y": "yyyy", "m": "mmmm", "d": "dddd", "h": "hh", "n": "nn", "s": "ss"}


class DateFormat:
    """Month and weekday names are in English."""

    def __init__(self, tokens: list[str], is_1904: bool) -> None:
        """A literal in `tokens` starts with a quotation mark."""
        self._is_1904 = is_1904
        tokens = _mark_minutes(tokens)
        self._has_period = "am/pm" in tokens or "a/p" in tokens
        self._elapsed_unit = next((token[1] for token in tokens if token[0] == "["), "s")
        self._fraction_digits = min(tokens.count("0"), 3)
        template_parts = []
        for previous_token, token in zip(["", *tokens], tokens, strict=False):
            if token == "0":
                template_parts.append("" if previous_token == "0" else "{fraction}")
            else:
                template_parts.append(_get_field(token))
        self._template = "".join(template_parts)

    def format_value(self, serial: float) -> str:
        if not 0 <= serial <= _MAX_SERIAL:
            return f"{serial:.15g}"
        seconds = round(serial * 86400, self._fraction_digits)
        date = (_EPOCH_1904 if self._is_1904 else _EPOCH_1900) + timedelta(seconds=seconds)
        if serial < 60 and not self._is_1904:  # Excel counts a 29 February 1900.
            date += timedelta(days=1)
        return self._template.format(
            date=date,
            short_year=date.year % 100,
            month=_MONTH_NAMES[date.month - 1],
            weekday=_WEEKDAY_NAMES[date.weekday()],
            hour=(date.hour % 12 or 12) if self._has_period else date.hour,
            period="AM" if date.hour < 12 else "PM",
            elapsed=int(seconds // _SECONDS_PER_UNIT[self._elapsed_unit]),
            fraction=f"{date.microsecond:06}"[: self._fraction_digits],
        )


def _mark_minutes(tokens: list[str]) -> list[str]:
    """An "m" after hours or before seconds is a minute, and otherwise a month."""
    tokens = [token if token[0] == '"' else token.lower() for token in tokens]
    indexes = [index for index, token in enumerate(tokens) if DATE_TOKEN.fullmatch(token)]
    units = ["", *(tokens[index].lstrip("[")[0] for index in indexes), ""]
    for position, index in enumerate(indexes):
        is_time = units[position] == "h" or units[position + 2] == "s"
        if is_time and tokens[index] in ("m", "mm"):
            tokens[index] = tokens[index].replace("m", "n")
    return tokens


def _get_field(token: str) -> str:
    if token[0] == "[":
        return f"{{elapsed:0{len(token) - 2}}}"
    if token in _FIELDS:
        return _FIELDS[token]
    if token[0] in _LONGEST_TOKENS:
        return _FIELDS[_LONGEST_TOKENS[token[0]]]
    return token.removeprefix('"').replace("{", "{{").replace("}", "}}")
