"""Parses the `X-Gsa-` response headers of Google's connectors.

A header that cannot be parsed secures the document with an ACL that permits nobody.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import unquote_to_bytes

import msgspec

from ...model.events import ConnectorUpdate
from ...model.feeds import DEFAULT_NAMESPACE, Acl, Inheritance, MetadataFields
from ...model.urls import MAX_KEY_LENGTH, canonicalize_url
from ..userinfo import strip_password
from . import acls
from .grammar import PRINCIPAL_CHOICES, MalformedFeedError, parse_choice

_SECURITY = "x-gsa-serve-security"
_CONTROLS = "x-gsa-doc-controls"
_METADATA = "x-gsa-external-metadata"
_ANCHORS = "x-gsa-external-anchor"
_SKIP_CONTENT = "x-gsa-skip-updating-content"
CONNECTOR_HEADERS = frozenset([_SECURITY, _CONTROLS, _METADATA, _ANCHORS, _SKIP_CONTENT])
_CONTROL_NAMES = ("acl", "display_url", "crawl_once", "lock", "scoring")
_INCOMPLETE_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")


class _JsonEntry(msgspec.Struct, forbid_unknown_fields=True):
    access: str
    scope: str
    name: str
    namespace: str = DEFAULT_NAMESPACE
    case_sensitivity_type: str = "everything_case_sensitive"


class _JsonAcl(msgspec.Struct, forbid_unknown_fields=True):
    entries: list[_JsonEntry] = []
    inherit_from: str | None = None
    inheritance_type: str = "leaf_node"


@dataclass
class ConnectorHeaders:
    update: ConnectorUpdate
    # None if a 304 leaves it as it is.
    metadata: MetadataFields | None = None
    anchor_urls: list[str] = field(default_factory=list)
    skips_content: bool = False


def create_default_update() -> ConnectorUpdate:
    """Returns the values that absent headers imply in a full response. `public` is not implied."""
    return ConnectorUpdate(replaces_acl=True, display_url="", crawl_once=False, has_metadata=False)


def parse_headers(url: str, headers: Mapping[str, str], *, is_partial: bool) -> ConnectorHeaders:
    """With `is_partial`, as for a 304, a header that is absent changes nothing."""
    update = ConnectorUpdate() if is_partial else create_default_update()
    parsed = ConnectorHeaders(update, metadata=None if is_partial else {})
    parsed.anchor_urls = list(_parse_anchors(url, headers.get(_ANCHORS, "")))
    parsed.skips_content = "true" in _split_items(headers.get(_SKIP_CONTENT, "").lower())
    header_parsers = {
        _SECURITY: _parse_security,
        _CONTROLS: _parse_controls,
        _METADATA: _parse_metadata,
    }
    for name, parse_header in header_parsers.items():
        try:
            if name in headers:
                parse_header(url, headers[name], parsed)
        except (MalformedFeedError, msgspec.DecodeError) as error:
            update.error = f"{name.title()}: {str(error)[:200]}"
    # A site that sends only metadata never sends `public`, so its error must end with the ACL.
    has_security_headers = _SECURITY in headers or _CONTROLS in headers
    is_metadata_only = not has_security_headers and "acl" not in headers.get(_METADATA, "").lower()
    if update.error:
        update.acl = Acl(url=url)
    if update.acl:
        update.is_secured = None if update.error and is_metadata_only else True
        update.acl.is_inline = False
        update.acl.is_from_header = True
    update.replaces_acl |= update.acl is not None or update.is_secured is False
    return parsed


def _split_items(header: str) -> list[str]:
    """The fetcher joins repeated headers with newlines, and a proxy joins them with commas."""
    return [item.strip() for item in re.split("[\n,]", header) if item.strip()]


def _decode_escapes(text: str) -> str:
    """`text` holds the header's bytes as Latin-1."""
    if _INCOMPLETE_ESCAPE.search(text):
        raise MalformedFeedError("a percent escape is incomplete")
    try:
        return unquote_to_bytes(text.encode("latin-1")).decode()
    except UnicodeError:
        raise MalformedFeedError("a value is not UTF-8") from None


def _split_pair(item: str) -> tuple[str, str]:
    name, separator, value = item.partition("=")
    if not separator:
        raise MalformedFeedError("an item is not of the form name=value")
    return _decode_escapes(name.strip()), _decode_escapes(value.strip())


def _parse_security(_url: str, header: str, parsed: ConnectorHeaders) -> None:
    values = _split_items(header) or [""]
    choices = {parse_choice("a security level", value, ("secure", "public")) for value in values}
    parsed.update.is_secured = "secure" in choices


def _parse_controls(url: str, header: str, parsed: ConnectorHeaders) -> None:
    update = parsed.update
    controls: dict[str, str] = {}
    for name, value in map(_split_pair, _split_items(header)):
        control_name = parse_choice("a control", name, _CONTROL_NAMES)
        if controls.setdefault(control_name, value) != value:
            raise MalformedFeedError(f"{control_name} has two different values")
    if "acl" in controls:
        update.replaces_acl = True
        update.acl = _parse_json_acl(url, controls["acl"]) if controls["acl"] else None
    if "display_url" in controls:
        update.display_url = strip_password(controls["display_url"][:MAX_KEY_LENGTH])
    if "crawl_once" in controls:
        update.crawl_once = controls["crawl_once"].lower() == "true"


def _parse_json_acl(url: str, text: str) -> Acl:
    json_acl = msgspec.json.decode(text, type=_JsonAcl)
    inheritance = parse_choice(
        "an inheritance_type", json_acl.inheritance_type, get_args(Inheritance)
    )
    attributes = {"inheritance-type": inheritance}
    if json_acl.inherit_from is not None:
        attributes["inherit-from"] = json_acl.inherit_from
    acl = acls.create_acl(url, attributes, is_inline=False)
    for entry in json_acl.entries:
        values = {"access": entry.access, "scope": entry.scope}
        values["case-sensitivity-type"] = entry.case_sensitivity_type
        principal = {
            key: parse_choice(f"a value of {key}", value, PRINCIPAL_CHOICES[key])
            for key, value in values.items()
        }
        acls.add_principal(acl, principal | {"namespace": entry.namespace}, entry.name)
    return acl


def _parse_metadata(url: str, header: str, parsed: ConnectorHeaders) -> None:
    """Older connectors send the ACL here, so a malformed item may have denied a principal."""
    metadata: MetadataFields = {}
    for name, value in map(_split_pair, _split_items(header)):
        metadata.setdefault(name, []).append(value)
    parsed.update.acl = acls.extract_metadata_acl(url, metadata, parsed.update.acl)
    if any(name.lower().startswith("google:acl") for name in metadata):
        raise MalformedFeedError("a name starts with google:acl, and is not a known ACL field")
    parsed.metadata = metadata
    parsed.update.has_metadata = bool(metadata)


def _parse_anchors(url: str, header: str) -> Iterator[str]:
    for item in _split_items(header):
        encoded_href = item.rpartition("=")[2].encode("latin-1", errors="replace")
        target = canonicalize_url(unquote_to_bytes(encoded_href).decode(errors="replace"), url)
        if target and target != url:
            yield target
