"""Converts TOML tables into settings structs, guided by the structs' type annotations.

Each key_path is the dotted name of a value, such as "crawlers.shop.delay", for error messages.
"""

import datetime
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec import inspect

from ..common.policy.pattern_validation import compile_user_patterns
from ..common.settings.connections import ConnectionSettings
from ..common.settings.schema import CrawlerSettings, ScheduleWindow, Settings, WeeklyPeriod
from .units import parse_duration, parse_size

TOP_LEVEL_KEYS = {
    *CrawlerSettings.__struct_fields__,
    *Settings.__struct_fields__,
    *ConnectionSettings.__struct_fields__,
}
_MAX_MESSAGE_LENGTH = 300


def find_closest_match(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word.lower(), sorted(choices), n=1, cutoff=0)[0]


def require_table(value: Any, key_path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{key_path}: expected a table, written [{key_path}]")
    return value


def reject_unknown_keys(keys: Iterable[str], known_keys: Iterable[str], key_path: str) -> None:
    for key in keys:
        if key in known_keys:
            continue
        if key_path and key in TOP_LEVEL_KEYS:
            hint = "it belongs at the top of the file, above the first [table]"
        else:
            hint = f"did you mean {find_closest_match(key, known_keys)}?"
        raise ValueError(f"unknown key {_join_key_path(key_path, key)}; {hint}")


def convert_table[S: msgspec.Struct](table: Any, struct_type: type[S], key_path: str) -> S:
    reject_unknown_keys(require_table(table, key_path), struct_type.__struct_fields__, key_path)
    if issubclass(struct_type, WeeklyPeriod):
        duration_text = str(table.get("duration"))
        if struct_type is ScheduleWindow and duration_text.strip().lower() == "until complete":
            table = {key: value for key, value in table.items() if key != "duration"}
        elif not duration_text.strip("0 .smhd"):
            raise ValueError(f"{key_path}.duration: it must be more than 0, or left out")
    values = {}
    for field in msgspec.structs.fields(struct_type):
        if field.name in table:
            field_path = _join_key_path(key_path, field.name)
            value = _convert_value(table[field.name], field.type, field_path)
            # omit_defaults tests identity, and an explicit default must be stored as an absent one.
            values[field.name] = field.default if value == field.default else value
        elif field.required:
            raise ValueError(f"{key_path}: {field.name} is missing")
    return struct_type(**values)


def _join_key_path(key_path: str, key: str) -> str:
    return f"{key_path}.{key}" if key_path else key


def _convert_value(value: Any, annotation: Any, key_path: str) -> Any:
    type_info = inspect.type_info(annotation)
    # The `title` of the annotation's msgspec.Meta, such as "duration" or "patterns".
    format_name = None
    if isinstance(type_info, inspect.Metadata):
        format_name = (type_info.extra_json_schema or {}).get("title")
        type_info = type_info.type
    match type_info:
        case inspect.UnionType(types=(inspect.StructType(cls=struct_type), _)):
            return convert_table(value, struct_type, key_path)
        case inspect.DictType(value_type=inspect.StructType(cls=struct_type)):
            return {
                name: convert_table(table, struct_type, f"{key_path}.{name}")
                for name, table in require_table(value, key_path).items()
            }
        case inspect.ListType(item_type=inspect.StructType(cls=struct_type)):
            return _convert_table_array(value, struct_type, key_path)
        case inspect.DictType(value_type=inspect.ListType()):
            return _convert_host_lists(require_table(value, key_path), key_path)
        case inspect.LiteralType(values=choices) if value not in choices:
            value = _normalize_choice(value, [str(choice) for choice in choices], key_path)
        case inspect.ListType() if isinstance(value, str):
            value = value.splitlines()
        case inspect.StrType() if format_name == "time" and isinstance(value, datetime.time):
            value = value.isoformat("seconds")
        case inspect.StrType() if format_name == "days" and isinstance(value, list):
            value = ", ".join(map(str, value))
    return _convert_plain_value(value, annotation, format_name, key_path)


def _convert_table_array[S: msgspec.Struct](
    tables: Any, struct_type: type[S], key_path: str
) -> list[S]:
    if not isinstance(tables, list):
        raise ValueError(f"{key_path}: write each entry under [[{key_path}]], with two brackets")
    return [
        convert_table(table, struct_type, f"{key_path}[{number}]")
        for number, table in enumerate(tables, start=1)
    ]


def _convert_host_lists(table: dict[str, Any], key_path: str) -> dict[str, list[str]]:
    for key, value in table.items():
        if key in TOP_LEVEL_KEYS:
            reject_unknown_keys([key], [], key_path)
        # TOML parses the dots of an unquoted host name as nested tables.
        if isinstance(value, dict):
            raise ValueError(f'{key_path}: put a host name in quotes, as "example.com"')
    return {
        key: _convert_value(value, list[str], f"{key_path}.{key}") for key, value in table.items()
    }


def _normalize_choice(value: Any, choices: list[str], key_path: str) -> str:
    choice = str(value).strip().lower()
    if choice not in choices:
        suggestion = find_closest_match(str(value), choices)
        raise ValueError(
            f"{key_path}: {value!r} is not one of {', '.join(choices)}; "
            f"did you mean {suggestion!r}?"
        )
    return choice


def _convert_plain_value(value: Any, annotation: Any, format_name: Any, key_path: str) -> Any:
    """Converts a scalar, or a list or table of strings."""
    try:
        if isinstance(value, str) and format_name in ("duration", "size"):
            value = parse_duration(value) if format_name == "duration" else parse_size(value)
        converted = msgspec.convert(value, annotation, strict=False)
        if isinstance(converted, list):
            converted = [line.strip() for line in converted if line.strip()]
        if format_name == "patterns":
            compile_user_patterns(converted)
    except msgspec.ValidationError as error:
        message = f"{key_path} = {value!r}: {str(error).replace('`', '')}"
        raise ValueError(message[:_MAX_MESSAGE_LENGTH]) from None
    except ValueError as error:
        raise ValueError(f"{key_path}: {error}") from None
    return converted
