"""Adds the diet's findings to settings, and to the configuration file."""

import codecs
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterable, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from ..common.errors import CrawlsightError
from ..common.model.urls import get_authority, parse_user_url
from ..common.settings.additions import SettingAddition, apply_additions
from ..common.settings.schema import DEFAULT_CRAWLER, CrawlerSettings, Settings
from .list_files import FileListResolver
from .loader import load_configuration, parse_configuration

# A row of the `diet` report. This module reads its crawler, setting, value and safe.
DietFinding = Mapping[str, Any]
_TomlTable = MutableMapping[str, Any]

_LIST_SETTINGS = ("do_not_crawl", "no_index", "strip_parameters")
# Includes the blank lines, and then the comments, directly above the header.
_TABLE_HEADER = re.compile(r"^\n*(?:[ \t]*#.*\n)*[ \t]*\[", re.MULTILINE)
_MAX_INLINE_ARRAY_LENGTH = 80


def add_findings(settings: Settings, findings: Iterable[DietFinding]) -> Settings:
    """Returns a copy of `settings`. It skips unsafe findings and those that are already present."""
    additions = (
        SettingAddition(finding["crawler"], finding["setting"], finding["value"])
        for finding in findings
        if finding.get("safe", True)
    )
    return apply_additions(settings, additions)


def write_findings(path: Path, findings: Iterable[DietFinding]) -> Settings:
    """Adds the safe findings to `path`, creating it if necessary. Returns its new settings."""
    path = path.resolve()
    before = load_configuration(path).settings if path.exists() else None
    before = before or Settings(crawlers={DEFAULT_CRAWLER: CrawlerSettings()})
    after = add_findings(before, findings)
    if after == before:
        return before
    data = path.read_bytes() if path.exists() else b""
    text = data.decode("utf-8-sig")
    newline = next((ending for ending in ("\r\n", "\r") if ending in text), "\n")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    try:
        document = tomlkit.parse(_insert_missing_lists(text, after.crawlers[DEFAULT_CRAWLER]))
        _extend_list_settings(document, before, after)
        _extend_duplicate_hosts(document, before, after)
        text = document.as_string()
        # Whatever the file's layout, it is replaced only by text that parses to exactly `after`.
        reparsed = parse_configuration(text, path.parent, FileListResolver(path.parent))
        if reparsed.settings != after:
            raise ValueError("its layout is too unusual")
    except (ValueError, TOMLKitError) as error:
        raise CrawlsightError(
            f"Could not add the rules to {path} ({error}); add them by hand"
        ) from None
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    _write_atomically(path, bom + text.replace("\n", newline).encode())
    return after


def _insert_missing_lists(text: str, default_crawler: CrawlerSettings) -> str:
    """tomlkit would insert a new key between the first table and the comment above it."""
    document = tomllib.loads(text)
    empty_lists = "".join(
        f"{key} = []\n"
        for key in _LIST_SETTINGS
        if getattr(default_crawler, key) and key not in document
    )
    for header in _TABLE_HEADER.finditer(text):
        preceding_text = text[: header.start()]
        # If preceding_text does not parse, the match is part of a multi-line value.
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(preceding_text)
            return preceding_text + empty_lists + text[header.start() :]
    return text + empty_lists


def _extend_list_settings(document: Any, before: Settings, after: Settings) -> None:
    for setting in _LIST_SETTINGS:
        inherited_entries = getattr(after.crawlers[DEFAULT_CRAWLER], setting)
        # Unexpanded, so that a crawler that gets its own list still refers to the list files.
        inherited_items = _to_item_list(document.unwrap().get(setting, []))
        for name, crawler in after.crawlers.items():
            table = document if name == DEFAULT_CRAWLER else document["crawlers"][name]
            entries = getattr(crawler, setting)
            added_entries = entries[len(getattr(before.crawlers[name], setting)) :]
            if table is document or setting in table:
                _extend_list(table, setting, added_entries)
            elif entries != inherited_entries:
                # A finding is validated for one crawler only, so this one stops inheriting.
                table[setting] = _create_array([*inherited_items, *added_entries])


def _extend_duplicate_hosts(document: Any, before: Settings, after: Settings) -> None:
    for host, aliases in after.duplicate_hosts.items():
        added_aliases = aliases[len(before.duplicate_hosts.get(host, [])) :]
        if added_aliases:
            table = document.setdefault("duplicate_hosts", {})
            # The file may spell the host differently, for example with a scheme.
            keys = (key for key in table if get_authority(parse_user_url(key) or "") == host)
            _extend_list(table, next(keys, host), added_aliases)


def _extend_list(table: _TomlTable, key: str, entries: list[str]) -> None:
    """table[key] may be absent, an array, a multi-line string, or a reference to a list file."""
    if not entries:
        return
    value = table.get(key)
    if isinstance(value, Array):
        is_inline = "\n" not in value.as_string()
        value.extend(map(_create_string, entries))
        if is_inline and len(value.as_string()) > _MAX_INLINE_ARRAY_LENGTH:
            value.multiline(True)
    elif isinstance(value, str):
        text = "\n".join([*value.strip("\n").splitlines(), *entries])
        can_be_literal = "'''" not in text and text.replace("\n", "").isprintable()
        table[key] = tomlkit.string(f"\n{text}\n", literal=can_be_literal, multiline=True)
    elif value is None:
        table[key] = _create_array(entries)
    else:
        table[key] = _create_array([value.unwrap(), *entries])


def _to_item_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return value if isinstance(value, list) else [value]


def _create_string(text: str) -> str:
    return tomlkit.string(text, literal="\\" in text and "'" not in text)


def _create_array(items: list[Any]) -> Array:
    array = tomlkit.array()
    array.extend(_create_string(item) if isinstance(item, str) else item for item in items)
    return array.multiline(len(array.as_string()) > _MAX_INLINE_ARRAY_LENGTH)


def _write_atomically(path: Path, data: bytes) -> None:
    """An existing file keeps its permissions."""
    is_new = not path.exists()
    try:
        if not is_new and not os.access(path, os.W_OK):
            raise CrawlsightError(f"Could not write {path}: it is read-only")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as directory:
            temporary_path = Path(directory, path.name)
            with temporary_path.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file)
            if not is_new:
                shutil.copymode(path, temporary_path)
            temporary_path.replace(path)
    except OSError as error:
        raise CrawlsightError(f"Could not write {path}: {error.strerror}") from None
