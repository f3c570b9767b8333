"""Reads what a page says of itself: meta tags, Open Graph, JSON-LD and configured fields."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from turbohtml import Document

from ..common.model.timestamps import parse_date
from ..common.policy.field_selectors import split_field_selector
from .html_tree import HtmlPage
from .plain_text import read_label

MAX_NAME_COUNT = 100
MAX_VALUES_PER_NAME = 50
MAX_VALUE_LENGTH = 1000
MAX_TOTAL_LENGTH = 20_000
_MAX_NAME_LENGTH = 100
_MAX_JSON_LD_DEPTH = 12
_MAX_JSON_LD_VALUES = 1000

_JSON_LD_PREFIX = "schema:"
_DESCRIPTION_NAMES = (
    *("description", "og:description", "twitter:description"),
    *("dc.description", "dcterms.description"),
)
_MODIFIED_NAMES = (
    *("article:modified_time", "og:updated_time", "schema:dateModified", "datemodified"),
    *("dcterms.modified", "dc.date.modified", "dc.modified", "last-modified", "last_modified"),
    *("lastmod", "modified", "revised"),
)
# These address a browser, a crawler or a script, and say nothing about the page.
_MACHINE_NAME = re.compile(
    r"[cx]srf|token|nonce|verification|verify|validate|(?:session|request|app|client)[-_:]?id"
    r"|(?:api|site|public|secret)[-_]?key|trace(?:parent|state|[-_]?id)|-trace$|^baggage$"
    r"|^(?:viewport|robots|\w+bot|referrer|theme-color|color-scheme|format-detection)$"
    r"|^(?:msapplication|apple-|mobile-web-app|fb:|handheldfriendly|mobileoptimized)"
)
# A JSON value, a UUID, or a long run of letters and digits such as a hash.
_MACHINE_VALUE = re.compile(
    r"""\{\s*["'].*|\[\s*[{"].*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"""
    r"|(?=\D*\d)(?=[^a-z]*[a-z])(?=.*[a-z0-9]{20})[\w+/=.-]+",
    re.IGNORECASE | re.ASCII,
)
# These repeat the page's text or its menus.
_SKIPPED_JSON_LD_KEYS = frozenset({"articleBody", "breadcrumb", "potentialAction"})
_SKIPPED_JSON_LD_TYPES = ("BreadcrumbList", "SiteNavigationElement")
# JSON can also hold a lone surrogate, which cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class PageMetadata:
    """Collects distinct values by name, and ignores what exceeds the limits."""

    def __init__(self) -> None:
        self.values: dict[str, list[str]] = {}
        self._total_length = 0

    def add_value(self, name: str, value: str) -> None:
        if len(name) > _MAX_NAME_LENGTH or self._total_length >= MAX_TOTAL_LENGTH:
            return
        if name not in self.values and len(self.values) >= MAX_NAME_COUNT:
            return
        value = _normalize_value(value)
        known_values = self.values.get(name, [])
        if value and value not in known_values and len(known_values) < MAX_VALUES_PER_NAME:
            self.values[name] = [*known_values, value]
            self._total_length += len(value)

    def get_description(self) -> str:
        return next(
            (self.values[name][0] for name in _DESCRIPTION_NAMES if name in self.values), ""
        )

    def get_modified_at(self) -> float | None:
        dates = (date for name in _MODIFIED_NAMES for date in self.values.get(name, ()))
        return next(filter(None, map(parse_date, dates)), None)


def read_fields(document: Document, field_selectors: Mapping[str, str]) -> dict[str, list[str]]:
    """Evaluates the `fields` of an extraction rule. A field that matches nothing is omitted."""
    fields = PageMetadata()
    for name, field_selector in field_selectors.items():
        selector, attribute = split_field_selector(field_selector)
        for element in document.select(selector):
            value = element.attr(attribute) if attribute else read_label(element, MAX_VALUE_LENGTH)
            fields.add_value(name, value or "")
    return fields.values


def read_metadata(page: HtmlPage) -> PageMetadata:
    metadata = PageMetadata()
    script_types = (script.attr("type") or "" for script in page.elements["script"])
    has_json_ld = any("ld+json" in script_type.lower() for script_type in script_types)
    json_ld = page.document.json_ld() if has_json_ld else []
    json_ld_values = islice(_flatten_json_ld(json_ld, "", 0), _MAX_JSON_LD_VALUES)
    for name, value in (*_list_meta_tags(page), *json_ld_values):
        if len(name) > _MAX_NAME_LENGTH or _is_machine_name(name):
            continue
        if not _MACHINE_VALUE.fullmatch(value[:MAX_VALUE_LENGTH]):
            metadata.add_value(name, value)
    return metadata


def _list_meta_tags(page: HtmlPage) -> Iterator[tuple[str, str]]:
    for meta in page.elements["meta"]:
        content = meta.attr("content")
        if not content:
            continue
        names = [meta.attr("name"), meta.attr("property"), meta.attr("itemprop")]
        if (meta.attr("http-equiv") or "").lower() == "last-modified":
            names.append("last-modified")
        for name in filter(None, names):
            yield name.strip().lower(), content


def _flatten_json_ld(value: object, path: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yields each scalar under the dotted path of its keys, such as "schema:author.name"."""
    if depth > _MAX_JSON_LD_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            yield from _flatten_json_ld(item, path, depth + 1)
    elif isinstance(value, dict):
        if value.get("@type") in _SKIPPED_JSON_LD_TYPES:
            return
        for key, item in value.items():
            if key in ("@graph", "@value"):
                yield from _flatten_json_ld(item, path, depth + 1)
            elif key == "@type" and not path:
                yield from _flatten_json_ld(item, "type", depth + 1)
            elif not key.startswith("@") and key not in _SKIPPED_JSON_LD_KEYS:
                yield from _flatten_json_ld(item, f"{path}.{key}" if path else key, depth + 1)
    elif path and value is not None:
        yield _JSON_LD_PREFIX + path, str(value).lower() if isinstance(value, bool) else str(value)


@lru_cache(maxsize=1024)
def _is_machine_name(name: str) -> bool:
    return not name or not name.isprintable() or _MACHINE_NAME.search(name.lower()) is not None


def _normalize_value(value: str) -> str:
    value = value[: 2 * MAX_VALUE_LENGTH]
    if not value.isprintable():
        value = _UNPRINTABLE.sub(" ", value)
    return " ".join(value.split())[:MAX_VALUE_LENGTH]
