"""Parses and formats durations and sizes with units, such as "1h 30m" and "50MB"."""

import re
from collections.abc import Mapping

_SECONDS_PER_UNIT = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_BYTES_PER_UNIT = {"b": 1, "bytes": 1} | {
    f"{letter}{suffix}": base**power
    for power, letter in enumerate("kmg", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)"
_QUANTITY = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")


def parse_duration(text: str) -> float:
    seconds = _sum_quantities(text, _SECONDS_PER_UNIT)
    if seconds is None:
        raise ValueError(f'{text!r} is not a duration; write seconds, or text such as "1h 30m"')
    return seconds


def parse_size(text: str) -> int:
    byte_count = _sum_quantities(text, _BYTES_PER_UNIT)
    if byte_count is None:
        raise ValueError(f'{text!r} is not a size; write bytes, or text such as "50MB"')
    return round(byte_count)


def _sum_quantities(text: str, unit_factors: Mapping[str, float]) -> float | None:
    """Returns None unless `text` is a bare number, or a sequence of numbers with known units."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    quantities = _QUANTITY.findall(text)
    unparsed_text = _QUANTITY.sub("", text)
    if not quantities or unparsed_text or any(unit not in unit_factors for _, unit in quantities):
        return None
    return float(sum(float(number) * unit_factors[unit] for number, unit in quantities))


def format_duration(seconds: float) -> str:
    """The inverse of parse_duration."""
    parts = []
    remainder = seconds
    for unit in "dhm":
        count, remainder = divmod(remainder, _SECONDS_PER_UNIT[unit])
        if count:
            parts.append(f"{count:.0f}{unit}")
    if remainder or not parts:
        parts.append(f"{remainder:g}s")
    return " ".join(parts)
