"""Replaces each `{ file = "seeds.txt" }` in a configuration with the entries of that file.

Only FileListResolver opens a file, and a server never creates one: a client sends it the entries.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ..common.settings.schema import Collection, CrawlerSettings, Patterns
from .conversion import find_closest_match

# For all files of one configuration together, since the rules are stored and sent as one value.
MAX_TOTAL_BYTES = 20_000_000

# Returns a list's entries, given its key path, such as "crawlers.shop.follow", and its items.
ListResolver = Callable[[str, list[Any]], list[Any]]

_LIST_FILE_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".xls", ".ods")


class _FileReference(msgspec.Struct, kw_only=True):
    file: str
    column: str = ""
    sheet: str = ""
    may_be_empty: bool = False


def expand_list_files(document: dict[str, Any], resolve_list: ListResolver) -> None:
    """Modifies `document` in place. Other errors in it are left for the conversion to report."""
    for key_prefix, table, struct_type in _iter_tables(document):
        for field in msgspec.structs.fields(struct_type):
            accepts_files = field.type == Patterns or field.name == "start_urls"
            if not accepts_files or field.name not in table:
                continue
            key_path = key_prefix + field.name
            value = table[field.name]
            items = value if isinstance(value, list) else [value]
            try:
                entries = resolve_list(key_path, items)
            except ValueError as error:
                raise ValueError(f"{key_path}: {error}") from None
            if entries is not items:
                table[field.name] = entries


def _iter_tables(
    document: dict[str, Any],
) -> Iterator[tuple[str, dict[str, Any], type[msgspec.Struct]]]:
    """Yields each table that can have lists, with its key prefix and its struct type."""
    yield "", document, CrawlerSettings
    for key, struct_type in ("crawlers", CrawlerSettings), ("collections", Collection):
        tables = document.get(key)
        if not isinstance(tables, dict):
            continue
        for name, table in tables.items():
            if isinstance(table, dict):
                yield f"{key}.{name}.", table, struct_type


def _has_file_reference(items: list[Any]) -> bool:
    return any(isinstance(item, dict) for item in items)


def omit_list_files(_key_path: str, items: list[Any]) -> list[Any]:
    """The ListResolver of a service, which validates the file but loads rules from the store."""
    if not _has_file_reference(items):
        return items
    return [item for item in items if not isinstance(item, dict)]


class UploadedListResolver:
    """Resolves lists from the output of a client's FileListResolver.to_json."""

    def __init__(self, lists_json: str = "") -> None:
        try:
            self._lists = msgspec.json.decode(lists_json or "{}", type=dict[str, list[str]])
        except msgspec.DecodeError as error:
            raise ValueError(f"lists: {error}") from None

    def __call__(self, key_path: str, items: list[Any]) -> list[Any]:
        if not _has_file_reference(items):
            return items
        if key_path not in self._lists:
            raise ValueError(
                "a server reads no list files; use `crawlsight apply --server`, which sends them"
            )
        return self._lists[key_path]


class FileListResolver:
    def __init__(self, base_directory: Path) -> None:
        self._base_directory = base_directory
        self._remaining_bytes = MAX_TOTAL_BYTES
        self._resolved_lists: dict[str, list[Any]] = {}

    def to_json(self) -> str:
        """Returns all entries of each list that referred to a file, by key path."""
        return msgspec.json.encode(self._resolved_lists).decode() if self._resolved_lists else ""

    def __call__(self, key_path: str, items: list[Any]) -> list[Any]:
        for item in items:
            self._reject_bare_file_name(item)
        if not _has_file_reference(items):
            return items
        setting = key_path.rpartition(".")[2]
        entries_per_item = [
            self._read_entries(_parse_reference(item), setting)
            if isinstance(item, dict)
            else [item]
            for item in items
        ]
        entries = [entry for item_entries in entries_per_item for entry in item_entries]
        self._resolved_lists[key_path] = entries
        has_empty_file = [] in entries_per_item
        # An exception or a comment admits no URL.
        admits_nothing = all(str(entry).strip()[:1] in "-#" for entry in entries)
        if setting in ("start_urls", "follow") and has_empty_file and admits_nothing:
            raise ValueError("an empty file leaves it no entry, which would change the scope")
        return entries

    def _reject_bare_file_name(self, item: Any) -> None:
        """A name such as "seeds.txt" would otherwise be accepted as a host name."""
        if not isinstance(item, str) or item.startswith("/"):
            return
        has_list_suffix = item.lower().endswith(_LIST_FILE_SUFFIXES)
        if has_list_suffix and os.path.isfile(self._base_directory / item):
            raise ValueError(f"{item!r} is a file here; to read it, write {{ file = {item!r} }}")

    def _read_entries(self, reference: _FileReference, setting: str) -> list[str]:
        from .list_reader import read_list

        path = self._base_directory / os.path.expanduser(reference.file.strip())
        try:
            # A pipe would block, and have different entries each time it is read.
            if path.exists() and not path.is_file():
                raise ValueError("it is not a file")
            with path.open("rb") as file:
                data = file.read(self._remaining_bytes + 1)
            self._consume_budget(len(data))
            entries = read_list(data, path.suffix, setting, reference.column, reference.sheet)
            # A workbook is compressed, so its entries can be larger than the file.
            self._consume_budget(max(sum(map(len, entries)) - len(data), 0))
            if not entries and not reference.may_be_empty:
                raise ValueError(
                    "it has no entries; if that is meant, add may_be_empty = true beside its name"
                )
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return entries

    def _consume_budget(self, byte_count: int) -> None:
        self._remaining_bytes -= byte_count
        if self._remaining_bytes < 0:
            raise ValueError(f"the list files have over {MAX_TOTAL_BYTES:,} bytes together")


def _parse_reference(item: dict[str, Any]) -> _FileReference:
    known_keys = _FileReference.__struct_fields__
    for key in item:
        if key not in known_keys:
            suggestion = find_closest_match(key, known_keys)
            raise ValueError(f"unknown key {key}; did you mean {suggestion}?")
    try:
        return msgspec.convert(item, _FileReference)
    except msgspec.ValidationError as error:
        raise ValueError(f'{error}; a list file is named as {{ file = "list.txt" }}') from None
