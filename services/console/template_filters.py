"""The Jinja filters and tests of the console's templates."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..api.console_client import encode_hold_confirmation
from ..api.presentation import (
    format_local_time,
    get_containing_prefix,
    get_parent_prefix,
    list_change_lines,
)
from ..common.model.reasons import REASONS
from ..common.model.urls import WEB_SCHEMES
from ..config.units import format_duration

_UNSEEN_DESCRIPTIONS = {"not_linked": "nothing links to it", "blocked_parent": "behind a dead end"}
_SIZE_UNITS = ("bytes", "kB", "MB", "GB", "TB")
_MAX_Y_INTERVALS = 5
_X_INTERVALS = 4


class Chart(NamedTuple):
    # SVG points, with coordinates from 0 to 100 on both axes.
    found_points: str
    crawled_points: str
    y_labels: list[int]
    x_labels: list[str]


def _build_chart(samples: list[dict[str, Any]]) -> Chart | None:
    if len(samples) < 2:
        return None
    start_time = samples[0]["time"]
    duration = max(samples[-1]["time"] - start_time, 0.001)
    max_count = max(sample["found"] for sample in samples)
    round_steps = (mantissa * 10**exponent for exponent in count() for mantissa in (1, 2, 5))
    y_step = next(step for step in round_steps if step * _MAX_Y_INTERVALS >= max_count)
    y_max = max(math.ceil(max_count / y_step), 1) * y_step

    def format_points(field: str) -> str:
        points = (
            ((sample["time"] - start_time) / duration * 100, 100 - sample[field] / y_max * 100)
            for sample in samples
        )
        return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)

    y_labels = list(range(y_max, -1, -y_step))
    return Chart(format_points("found"), format_points("crawled"), y_labels, _label_times(duration))


def _label_times(duration: float) -> list[str]:
    if duration > 4 * 3600:
        unit, unit_seconds = "h", 3600
    elif duration > 4 * 60:
        unit, unit_seconds = "min", 60
    else:
        unit, unit_seconds = "s", 1
    decimals = 1 if duration < 8 else 0
    times = (duration * index / _X_INTERVALS for index in range(_X_INTERVALS + 1))
    return [f"{seconds / unit_seconds:.{decimals}f} {unit}" for seconds in times]


def _format_size(size: int) -> str:
    exponent = min(int(math.log10(max(size, 1))) // 3, len(_SIZE_UNITS) - 1)
    decimals = min(exponent, 1)
    return f"{size / 1000**exponent:.{decimals}f} {_SIZE_UNITS[exponent]}"


def _unescape_url(url: str) -> str:
    """Keeps %25, %2F, and every escape of a URL that would have unprintable characters."""
    text = unquote(url.replace("%25", "%2525").replace("%2F", "%252F"))
    return text if text.isprintable() and "\ufffd" not in text else url


def _get_directory_name(prefix: str) -> str:
    return prefix[len(get_parent_prefix(prefix)) :]


def _list_breadcrumbs(prefix: str) -> list[tuple[str, str]]:
    """Returns the name and the prefix of each ancestor directory, the host first."""
    breadcrumbs = []
    directory = get_containing_prefix(prefix)
    while directory:
        breadcrumbs.append((_get_directory_name(directory), directory))
        directory = get_parent_prefix(directory)
    return breadcrumbs[::-1]


def _format_rounded_duration(seconds: float) -> str:
    return format_duration(seconds // 60 * 60 if seconds > 3600 else round(seconds))


def _format_pagerank(pagerank: float | None) -> str:
    if not pagerank:
        return ""
    decimals = 2 if pagerank >= 0.001 else 4
    return f"{pagerank * 100:.{decimals}f}%"


def _describe_reason(reason: str) -> str:
    return REASONS[reason].description if reason in REASONS else _UNSEEN_DESCRIPTIONS[reason]


FILTERS: dict[str, Callable[..., Any]] = {
    "format_number": "{:,}".format,
    "format_size": _format_size,
    "format_time": lambda time: time.replace("T", " ").replace("Z", "") if time else "",
    "format_local_time": format_local_time,
    "format_duration": _format_rounded_duration,
    "format_pagerank": _format_pagerank,
    "describe_reason": _describe_reason,
    "unescape_url": _unescape_url,
    "get_file_name": lambda url: url[len(get_containing_prefix(url)) :],
    "get_directory_name": _get_directory_name,
    "list_breadcrumbs": _list_breadcrumbs,
    "list_change_lines": lambda change: list_change_lines(change["before"], change["after"]),
    "build_chart": _build_chart,
    "encode_hold_confirmation": encode_hold_confirmation,
}
TESTS: dict[str, Callable[..., bool]] = {
    "web_url": lambda url: url.startswith(WEB_SCHEMES),
    "url_prefix": lambda text: text.strip()[:1] not in ("", "/"),
}
