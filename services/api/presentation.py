"""Formatting that the command line and the console share."""

from datetime import datetime
from typing import Any

from ..reporter.projection.keys import get_containing_prefix, get_parent_prefix

__all__ = ["format_local_time", "get_containing_prefix", "get_parent_prefix", "list_change_lines"]


def format_local_time(rfc3339_time: str, time_zone: str) -> str:
    from zoneinfo import ZoneInfo

    local_time = datetime.fromisoformat(rfc3339_time).astimezone(ZoneInfo(time_zone))
    return f"{local_time:%a %d %b %H:%M}"


def list_change_lines(before: Any, after: Any) -> list[tuple[str, Any]]:
    """Returns a "-" or "+" line for each item of a setting that differs.

    If only the order of the items differs, it returns one "~" line with all of them.
    """
    old_items = {repr(item): item for item in _to_list(before)}
    new_items = {repr(item): item for item in _to_list(after)}
    lines = [("-", item) for key, item in old_items.items() if key not in new_items]
    lines += [("+", item) for key, item in new_items.items() if key not in old_items]
    if not lines and new_items:
        return [("~", _to_list(after))]
    return lines


def _to_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
