"""Parses a configuration file into settings. Each error names the key that caused it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..common.errors import UsageError
from ..common.settings.connections import ConnectionSettings
from ..common.settings.schema import DEFAULT_CRAWLER, CrawlerSettings, Settings, SharedSettings
from .connection_validation import validate_connections
from .conversion import TOP_LEVEL_KEYS, convert_table, reject_unknown_keys, require_table
from .list_files import FileListResolver, ListResolver, UploadedListResolver, expand_list_files
from .settings_validation import validate_crawler, validate_settings

DEFAULT_FILE = Path("crawlsight.toml")
MAX_FILE_BYTES = 10_000_000
_NON_INHERITED_SETTINGS = ("start_urls", "follow")
# Typographic quotes and spaces, which word processors insert.
_TYPOGRAPHIC_CHARACTERS = "“”‘’\u00a0\u200b"


class Configuration(NamedTuple):
    connections: ConnectionSettings
    # None if there is no file, in which case the stored rules remain in force.
    settings: Settings | None


def load_configuration(
    path: Path | None, *, with_rules: bool = True, list_resolver: ListResolver | None = None
) -> Configuration:
    """If with_rules is false, only the connection settings are parsed and validated."""
    if path is None and not DEFAULT_FILE.exists():
        return Configuration(ConnectionSettings(), None)
    path = path or DEFAULT_FILE
    try:
        text = read_config_text(path)
        base_directory = path.resolve().parent
        if not with_rules:
            return Configuration(_parse_connections(_parse_toml(text), base_directory), None)
        list_resolver = list_resolver or FileListResolver(base_directory)
        return parse_configuration(text, base_directory, list_resolver)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None


def read_config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"{path}: the file is over {MAX_FILE_BYTES} bytes")
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line_number = data[: error.start].count(b"\n") + 1
        raise UsageError(
            f"{path}: line {line_number} is not UTF-8; save the file as UTF-8"
        ) from None


def parse_configuration(
    text: str, base_directory: Path, list_resolver: ListResolver | None = None
) -> Configuration:
    """File names in `text` are relative to base_directory.

    Only list_resolver may open a file, because `text` can come from a remote client.
    """
    document = _parse_toml(text)
    reject_unknown_keys(document, TOP_LEVEL_KEYS, "")
    expand_list_files(document, list_resolver or UploadedListResolver())
    crawlers = _parse_crawlers(document)
    settings = convert_table(_select_fields(document, SharedSettings), Settings, "")
    settings.crawlers = crawlers
    validate_settings(settings, base_directory)
    return Configuration(_parse_connections(document, base_directory), settings)


def replace_crawler_values(crawler: CrawlerSettings, values: Mapping[str, Any]) -> CrawlerSettings:
    """Returns a copy of `crawler` with `values`, which are converted like those of a file."""
    converted = convert_table(dict(values), CrawlerSettings, "")
    edited = msgspec.structs.replace(crawler, **{key: getattr(converted, key) for key in values})
    validate_crawler(edited, Path())
    return edited


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}{_build_syntax_hint(text, error)}") from None


def _build_syntax_hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    # tomllib has no error codes. If its wording changes, only the hint is lost.
    if "Unescaped" in error.msg or "hex value" in error.msg:
        return ". Write text that has backslashes in 'single quotes'"
    for character in _TYPOGRAPHIC_CHARACTERS:
        if character in text:
            return (
                f". The file has the character {character!r}, "
                "where TOML needs plain quotes and spaces"
            )
    return ""


def _select_fields(document: dict[str, Any], struct_type: type[msgspec.Struct]) -> dict[str, Any]:
    return {key: document[key] for key in struct_type.__struct_fields__ if key in document}


def _parse_connections(document: dict[str, Any], base_directory: Path) -> ConnectionSettings:
    values = _select_fields(document, ConnectionSettings)
    connections = convert_table(values, ConnectionSettings, "")
    validate_connections(connections, base_directory)
    return connections


def _parse_crawlers(document: dict[str, Any]) -> dict[str, CrawlerSettings]:
    default_values = _select_fields(document, CrawlerSettings)
    crawlers = {DEFAULT_CRAWLER: _parse_crawler({}, default_values, "")}
    inherited_values = {
        key: value for key, value in default_values.items() if key not in _NON_INHERITED_SETTINGS
    }
    for name, table in require_table(document.get("crawlers", {}), "crawlers").items():
        if name == DEFAULT_CRAWLER:
            raise ValueError("crawlers.default: the top level of the file is that crawler")
        key_path = f"crawlers.{name}"
        crawlers[name] = _parse_crawler(inherited_values, require_table(table, key_path), key_path)
    return crawlers


def _parse_crawler(
    inherited_values: dict[str, Any], own_values: dict[str, Any], key_path: str
) -> CrawlerSettings:
    """Only a full crawl has a schedule, so a schedule implies mode = "full"."""
    values = inherited_values | own_values
    if values.get("schedule"):
        values.setdefault("mode", "full")
    if own_values.get("schedule"):
        values["mode"] = own_values.get("mode", "full")
    crawler = convert_table(values, CrawlerSettings, key_path)
    if own_values.get("schedule") and crawler.mode == "continuous":
        setting = f"{key_path}.schedule".lstrip(".")
        raise ValueError(
            f'{setting}: it has no effect with mode = "continuous"; remove one of the two'
        )
    return crawler
