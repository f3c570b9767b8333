"""Builds an access control list from a feed's elements, or from an older client's metadata."""

from collections.abc import Mapping
from typing import Any, get_args

import msgspec

from ...model.feeds import DEFAULT_NAMESPACE, Acl, Inheritance, MetadataFields, Principal
from .grammar import MalformedFeedError, get_required_attribute, parse_choice
from .url_keys import parse_feed_url

MAX_PRINCIPALS = 10_000
# With this limit, an ACL of MAX_PRINCIPALS principals fits one event.
MAX_PRINCIPAL_BYTES = 256
# Maps a metadata name to the attributes of the equivalent <principal>.
_PRINCIPAL_FIELDS = {
    "google:aclusers": {"scope": "user", "access": "permit"},
    "google:aclgroups": {"scope": "group", "access": "permit"},
    "google:acldenyusers": {"scope": "user", "access": "deny"},
    "google:acldenygroups": {"scope": "group", "access": "deny"},
}
# Maps a metadata name to the equivalent attribute of <acl>.
_ACL_FIELDS = {
    "google:aclinheritfrom": "inherit-from",
    "google:aclinheritancetype": "inheritance-type",
}


def create_acl(url: str, attributes: Mapping[str, str], *, is_inline: bool) -> Acl:
    inheritance: Any = attributes.get("inheritance-type", "leaf-node")
    acl = Acl(url=url, is_inline=is_inline, inheritance=inheritance)
    if "inherit-from" in attributes:
        acl.inherit_from = parse_feed_url(attributes["inherit-from"])
    return acl


def add_principal(acl: Acl, attributes: Mapping[str, str], text: str) -> None:
    if len(acl.principals) == MAX_PRINCIPALS:
        raise MalformedFeedError(f"an ACL may have {MAX_PRINCIPALS:,} principals at most")
    acl.principals.append(create_principal(attributes, text))


def create_principal(attributes: Mapping[str, str], text: str) -> Principal:
    domain, _, name = map(str.strip, text.rpartition("\\"))
    if not name:
        raise MalformedFeedError("<principal> has no name")
    namespace = attributes.get("namespace", DEFAULT_NAMESPACE)
    byte_count = len((namespace + domain + name).encode())
    if byte_count > MAX_PRINCIPAL_BYTES:
        raise MalformedFeedError(
            f"a principal may have {MAX_PRINCIPAL_BYTES} bytes at most, and one has {byte_count:,}"
        )
    fields = {
        key: get_required_attribute(attributes, key, "principal") for key in ("scope", "access")
    }
    principal = msgspec.convert(fields | {"name": name}, Principal)
    principal.domain = domain
    principal.namespace = namespace
    case_sensitivity = attributes.get("case-sensitivity-type")
    principal.is_case_sensitive = case_sensitivity != "everything-case-insensitive"
    return principal


def extract_metadata_acl(url: str, metadata: MetadataFields, acl: Acl | None) -> Acl | None:
    """Removes the `google:acl` fields from `metadata`, and returns them merged into `acl`."""
    names = [name for name in metadata if name.lower() in _PRINCIPAL_FIELDS | _ACL_FIELDS]
    if not names:
        return acl
    attributes = {
        _ACL_FIELDS[name.lower()]: metadata[name][0]
        for name in names
        if name.lower() in _ACL_FIELDS
    }
    inheritance = attributes.get("inheritance-type")
    if inheritance:
        inheritance = parse_choice("an inheritance type", inheritance, get_args(Inheritance))
        attributes["inheritance-type"] = inheritance
    metadata_acl = create_acl(url, attributes, is_inline=True)
    acl = acl or metadata_acl
    # Dropping the parent would also drop the principals that it denies.
    acl.inherit_from = acl.inherit_from or metadata_acl.inherit_from
    for name in names:
        for value in metadata.pop(name):
            if name.lower() in _PRINCIPAL_FIELDS:
                add_principal(acl, _PRINCIPAL_FIELDS[name.lower()], value)
    return acl
