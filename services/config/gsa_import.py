"""Converts an appliance's export into an equivalent configuration, and lists what differs."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from ..common.errors import UsageError
from ..common.model.urls import parse_user_url
from ..common.policy.pattern_validation import compile_user_patterns
from ..common.policy.patterns import PatternList
from ..common.policy.userinfo import strip_userinfo
from ..common.settings.schema import DEFAULT_COLLECTION
from .gsa_export import ListGroup, ListLine, read_export
from .loader import MAX_FILE_BYTES
from .settings_validation import validate_start_url
from .toml_writer import format_arrays, format_comment, format_key

# An empty `follow` would admit each start URL's directory, so this pair is used to admit nothing.
_MATCH_NOTHING_PATTERNS = ["/", "-/"]
_NETWORK_SHARE = re.compile(r"(?:-\s*)?(?:(?:smb|nfs|unc):/|\\\\)", re.IGNORECASE)
_SECRET_KEYWORD = re.compile(r"passw|pwd|secret|token|login", re.IGNORECASE)
_MOUNT_HINT = "mount the share, and give its directory as a start URL such as file:///mnt/share/"

# Each list setting's lines, including comments.
_ListSettings = dict[str, list[str]]


class _ConversionWarning(NamedTuple):
    """Something that was omitted or altered. The field names are those of the JSON output."""

    line: int
    section: str
    # Empty if the warning is about a whole section.
    value: str
    reason: str


def import_export(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            export = read_export(file)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    converter = _ExportConverter()
    crawl_lists = converter.convert_crawl(export.crawl)
    collections = converter.convert_collections(export.collections)
    section_warnings = [
        _ConversionWarning(line_number, section, "", "this section is not imported")
        for section, line_number in export.other_sections.items()
    ]
    warnings = sorted(converter.warnings + section_warnings)
    toml_text = _format_toml(crawl_lists, collections, warnings)
    if len(toml_text.encode()) >= MAX_FILE_BYTES:
        raise UsageError(f"{path}: its configuration would be over {MAX_FILE_BYTES:,} bytes")
    configuration: dict[str, Any] = _remove_comments(crawl_lists)
    if collections:
        configuration["collections"] = {
            name: _remove_comments(lists) for name, lists in collections.items()
        }
    return {
        "configuration": configuration,
        "not_carried_over": [warning._asdict() for warning in warnings],
        "toml": toml_text,
    }


class _ExportConverter:
    def __init__(self) -> None:
        self.warnings: list[_ConversionWarning] = []

    def convert_crawl(self, crawl: ListGroup) -> _ListSettings:
        follow = self._convert_patterns(crawl, "good_urls", "globalparams")
        scope = PatternList(follow)
        if not scope:
            reason = (
                "it has no pattern to carry over, so nothing is crawled; "
                "delete `follow` to crawl each start URL's directory"
            )
            self.warnings.append(_ConversionWarning(0, "globalparams/good_urls", "", reason))
            follow += _MATCH_NOTHING_PATTERNS
        start_urls: list[str] = []
        for line in crawl.lists.get("start_urls", []):
            start_urls += self._convert_start_url(line, scope)
        return {
            "start_urls": start_urls,
            "follow": follow,
            "do_not_crawl": self._convert_patterns(crawl, "bad_urls", "globalparams"),
        }

    def convert_collections(self, groups: list[ListGroup]) -> dict[str, _ListSettings]:
        collections: dict[str, _ListSettings] = {}
        reserved_names = {"", DEFAULT_COLLECTION, *(group.name for group in groups)}
        for group in groups:
            name, section = group.name, f"collections/{group.name}"
            lists = {
                "include": self._convert_patterns(group, "good_urls", section),
                "exclude": self._convert_patterns(group, "bad_urls", section),
            }
            if name == DEFAULT_COLLECTION and _includes_every_url(lists):
                continue
            rename_cause = _find_rename_cause(name, collections)
            if rename_cause:
                name = f"{name or 'collection'}_imported"
                if name in reserved_names:
                    name += f"_{len(reserved_names)}"
                reserved_names.add(name)
                reason = f"kept as {name}, since {rename_cause}"
                self.warnings.append(_ConversionWarning(group.line_number, section, "", reason))
            collections[name] = lists
        return collections

    def _add_warning(self, line: ListLine, section: str, reason: str) -> None:
        value = strip_userinfo(line.text)
        self.warnings.append(_ConversionWarning(line.number, section, value, reason))

    def _convert_start_url(self, line: ListLine, scope: PatternList) -> list[str]:
        """Returns the line to keep, or an empty list."""
        section = "globalparams/start_urls"
        if line.text.startswith("#"):
            return _sanitize_comment(line.text)
        if _NETWORK_SHARE.match(line.text):
            self._add_warning(line, section, f"left out: {_MOUNT_HINT}")
            return []
        if line.text.lower().startswith("file:"):
            # It would expose a directory of this machine, which the appliance never crawled.
            self._add_warning(line, section, "left out: add it yourself if that directory is here")
            return []
        # Without "://", the text before an @ is not necessarily a login: see "mailto:name@host".
        url = strip_userinfo(line.text) if "://" in line.text else line.text
        try:
            start_url = validate_start_url(url)
        except ValueError:
            self._add_warning(line, section, "left out: it is not an http or https URL")
            return []
        if url != line.text:
            self._add_warning(line, section, "kept without its login; add [[credentials]] for it")
        if scope and not scope.find_pattern(parse_user_url(url) or url):
            reason = "kept, but not crawled, here as on the appliance: `follow` lacks it"
            self._add_warning(line, section, reason)
        return [start_url]

    def _convert_patterns(self, group: ListGroup, list_name: str, parent_section: str) -> list[str]:
        """list_name is "good_urls", which admits URLs, or "bad_urls", which excludes them."""
        section = f"{parent_section}/{list_name}"
        patterns: list[str] = []
        for line in group.lists.get(list_name, []):
            if line.text.startswith("#"):
                patterns += _sanitize_comment(line.text)
                continue
            if _NETWORK_SHARE.match(line.text):
                reason = "left out: once the share is mounted, use its file:/// URL"
                self._add_warning(line, section, reason)
                continue
            problem = _find_pattern_problem(line.text)
            if problem:
                admits_urls = (list_name == "good_urls") != line.text.startswith("-")
                effect = "fewer" if admits_urls else "MORE"
                self._add_warning(
                    line, section, f"left out, so {effect} URLs may get in: {problem}"
                )
                continue
            patterns.append(line.text)
            if "\\" in line.text and not re.match(r"-?\s*regexp", line.text):
                reason = "kept, but only a pattern that starts with regexp: has \\ as an escape"
                self._add_warning(line, section, reason)
        return patterns


def _includes_every_url(collection: _ListSettings) -> bool:
    lists = _remove_comments(collection)
    has_exception = any(pattern.startswith("-") for pattern in lists["include"])
    return "/" in lists["include"] and not has_exception and not lists["exclude"]


def _find_rename_cause(name: str, collections: dict[str, _ListSettings]) -> str | None:
    if name == DEFAULT_COLLECTION:
        return f"{DEFAULT_COLLECTION} always contains every URL here"
    if not name:
        return "it has no name"
    return "another has its name" if name in collections else None


def _find_pattern_problem(pattern: str) -> str | None:
    if strip_userinfo(pattern) != pattern:
        return "it contains a login, and no crawled URL does"
    try:
        compile_user_patterns([pattern])
    except ValueError as error:
        # The warning already quotes the pattern.
        return str(error).replace(repr(pattern), "it").replace("it: ", "", 1)
    return None


def _sanitize_comment(text: str) -> list[str]:
    """Returns an empty list for a comment that may contain a password."""
    return [] if _SECRET_KEYWORD.search(text) else ["#" + strip_userinfo(text[1:])]


def _remove_comments(lists: _ListSettings) -> _ListSettings:
    return {key: [line for line in lines if line[0] != "#"] for key, lines in lists.items()}


def _format_toml(
    crawl_lists: _ListSettings,
    collections: dict[str, _ListSettings],
    warnings: list[_ConversionWarning],
) -> str:
    lines = ["# From a search appliance's export."]
    lines += (
        ["#", "# Not carried over as it stood:"] if warnings else ["# All of it was carried over."]
    )
    for warning in warnings:
        location = f"line {warning.line}, {warning.section}" if warning.line else warning.section
        lines.append(format_comment(f"#   {location}: {warning.value or warning.reason}"))
        if warning.value:
            lines.append(format_comment(f"#     {warning.reason}"))
    lines += ["", *format_arrays(crawl_lists)]
    for name, lists in collections.items():
        lines += ["", f"[collections.{format_key(name)}]", *format_arrays(lists)]
    return "\n".join(lines)
