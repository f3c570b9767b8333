"""Converts query strings and forms to the Client's parameter and request types, and back."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct

from ..api.errors import UsageError
from ..api.registry import REPORTS, convert_parameters
from ..api.report_types import list_parameter_fields, require_known
from ..common.model.reasons import STATUSES

Pairs = list[tuple[str, str]]

# The filter menus offer statuses and reasons together. The value is the parameter's name prefix.
_MENU_PREFIXES = {"only": "", "except": "not_"}
# These affect only the presentation.
_DISPLAY_PARAMETERS = ("format", "stale")


@cache
def _list_known_parameters() -> list[str]:
    reports = map(REPORTS.load_entry, REPORTS.list_names())
    names = {
        field.name for report in reports for field in list_parameter_fields(report.parameter_type)
    }
    return [*sorted(names), *_MENU_PREFIXES, *_DISPLAY_PARAMETERS]


def parse_query[T: Struct](pairs: Iterable[tuple[str, str]], parameter_type: type[T]) -> T:
    """Ignores an empty value and another report's parameter, and refuses an unknown name."""
    fields = {field.name: field for field in list_parameter_fields(parameter_type)}
    values: dict[str, Any] = {}
    for name, value in pairs:
        require_known("parameter", [name], _list_known_parameters())
        if name in _MENU_PREFIXES:
            name = _MENU_PREFIXES[name] + ("status" if value in STATUSES else "reason")
        field = fields.get(name)
        if not field or not value:
            continue
        if not field.is_list:
            values[name] = value
        elif field.option.is_comma_separated:
            values[name] = list(dict.fromkeys(values.get(name, []) + value.split(",")))
        else:
            values.setdefault(name, []).append(value)
    return convert_parameters(values, parameter_type)


def parse_fields[T: Struct](
    pairs: Iterable[tuple[str, str]], request_type: type[T], excluded_field: str = ""
) -> T:
    """Parses a command's form. A field that takes a list is repeated for each item."""
    fields = {field.name: field for field in list_parameter_fields(request_type)}
    fields.pop(excluded_field, None)
    values: dict[str, Any] = {}
    for name, value in pairs:
        require_known("parameter", [name], [*fields, "format"])
        if name == "format":
            continue
        is_list = fields[name].is_list
        # Omitting these selects everything, which an empty variable in a script must not do.
        if not value and (is_list or name == "prefix"):
            raise UsageError(f"{name} is empty")
        if is_list:
            values.setdefault(name, []).append(value)
        elif value:
            values[name] = value
    return convert_parameters(values, request_type)


def split_field(pairs: Pairs, name: str) -> tuple[str | None, Pairs]:
    """Returns the last value of the field `name`, if there is one, and the other fields."""
    return dict(pairs).get(name), [pair for pair in pairs if pair[0] != name]


def build_url(path: str, parameters: dict[str, Any]) -> str:
    values = {name: "true" if value is True else value for name, value in parameters.items()}
    query = urlencode(
        {name: value for name, value in values.items() if value},
        doseq=True,
        safe=":/",
        quote_via=quote,
    )
    return f"{path}?{query}" if query else path
