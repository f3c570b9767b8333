"""Who may read a secured document: its ACL, combined with the ACLs that it inherits from.

The chain is evaluated for each query, so a change to a parent applies to its children at once.
"""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ...common.errors import UsageError
from ...common.model.feeds import DEFAULT_NAMESPACE, Acl, Principal
from ...common.model.record import UrlRecord
from ..projection.keys import compute_principal_key
from ..projection.snapshot import ProjectionSnapshot
from .memberships import find_direct_groups

MAX_CHAIN_LENGTH = 1000
_ACL_CACHE_SIZE = 10_000
# With more readable ACLs than this, an unrestricted search soon reaches a readable hit.
_MAX_CANDIDATES = 20_000
_MAX_PRINCIPAL_LENGTH = 1000
# NAMESPACE::DOMAIN\name, where both qualifiers are optional, or the output of format_principal.
_PRINCIPAL_SYNTAX = re.compile(
    r"(?:\( (?P<spaced>.+) \) ::|(?P<namespace>.+?)::)?\s*"
    r"(?:\[\s*(?P<bracketed>[^\]]*?)\s*\]\s*|(?P<domain>.*)\\)?(?P<name>.+)"
)
_decode_acl = msgspec.json.Decoder(Acl).decode

# Scope, namespace, domain and name.
PrincipalName = tuple[str, ...]
# True permits, False denies, and None is undecided.
AclDecision = bool | None


class AclChain(NamedTuple):
    """Starts with the document's own ACL. A chain with a problem permits nobody."""

    acls: list[Acl]
    problem: str = ""


class AclRow(Struct):
    url: str
    inherit_from: str | None
    inheritance_type: str
    datasource: str
    # These are None for a caller without the operator's token.
    permitted_users: list[str] | None = None
    permitted_groups: list[str] | None = None
    denied_users: list[str] | None = None
    denied_groups: list[str] | None = None


class Identity:
    def __init__(self, user: str, groups: Sequence[str]) -> None:
        self.names = {_parse_principal("user", user)} if user else set()
        self.names.update(_parse_principal("group", group) for group in groups)
        self._lowercase_names = set(map(_to_lowercase, self.names))

    def add_fed_groups(self, snapshot: ProjectionSnapshot) -> None:
        """Adds the groups that it is a member of, directly or through other groups."""
        new_names = set(self.names)
        while new_names:
            new_names = find_direct_groups(snapshot, new_names, self.evaluate_acl) - self.names
            self.names |= new_names
            self._lowercase_names.update(map(_to_lowercase, new_names))

    def evaluate_acl(self, acl: Acl) -> AclDecision:
        """Within one ACL, a deny overrides a permit."""
        accesses = {each.access for each in acl.principals if self._matches_principal(each)}
        return "deny" not in accesses if accesses else None

    def _matches_principal(self, principal: Principal) -> bool:
        if principal.is_case_sensitive:
            return principal.full_name in self.names
        return _to_lowercase(principal.full_name) in self._lowercase_names


def _parse_principal(scope: str, text: str) -> PrincipalName:
    match = (
        _PRINCIPAL_SYNTAX.fullmatch(text.strip()) if len(text) <= _MAX_PRINCIPAL_LENGTH else None
    )
    if not match:
        raise UsageError(f"{text[:100]!r} is not a {scope}, such as alice or CORP\\alice")
    namespace = match["spaced"] or match["namespace"] or DEFAULT_NAMESPACE
    domain = match["bracketed"] or match["domain"] or ""
    return scope, namespace, domain, match["name"]


def _to_lowercase(name: PrincipalName) -> PrincipalName:
    return tuple(part.lower() for part in name)


def combine_decisions(
    parent: Acl, parent_decision: AclDecision, child_decision: AclDecision
) -> AclDecision:
    if parent.inheritance == "child-overrides":
        return parent_decision if child_decision is None else child_decision
    if parent.inheritance == "parent-overrides":
        return child_decision if parent_decision is None else parent_decision
    return bool(parent_decision and child_decision)


class _EvaluatedAcl(NamedTuple):
    acl: Acl
    decision: AclDecision


class Permissions:
    """Caches recent ACLs, because the documents of a directory share their parents."""

    def __init__(self, snapshot: ProjectionSnapshot, identity: Identity | None = None) -> None:
        self._snapshot = snapshot
        self._identity = identity or Identity("", [])
        self._identity.add_fed_groups(snapshot)
        self._get_acl = lru_cache(_ACL_CACHE_SIZE)(self._load_acl)

    def _load_acl(self, url: str) -> _EvaluatedAcl | None:
        row = self._snapshot.execute_query("SELECT acl FROM acls WHERE url = ?", [url]).fetchone()
        acl = _decode_acl(row[0]) if row else None
        if not acl or acl.is_deleted:
            return None
        return _EvaluatedAcl(acl, self._identity.evaluate_acl(acl))

    def get_acl_chain(self, record: UrlRecord) -> AclChain:
        """An archive member uses the archive's ACL."""
        own_entry = self._get_acl(record.url)
        has_own_acl = own_entry and own_entry.acl.applies_to_record(record)
        url = record.url if has_own_acl else record.container
        acls: dict[str, Acl] = {}
        problem = ""
        while url and not problem:
            entry = self._get_acl(url)
            if entry and entry.acl.is_alias:
                url = entry.acl.inherit_from
                entry = self._get_acl(url)
            if url in acls:
                problem = f"the chain has a cycle at {url}"
            elif len(acls) == MAX_CHAIN_LENGTH:
                problem = f"the chain is over {MAX_CHAIN_LENGTH} lists long"
            elif not entry:
                problem = f"no feed has given its parent list, {url}" if acls else ""
                break
            else:
                if acls and entry.acl.inheritance == "leaf-node":
                    problem = f"{url} is a leaf-node, which cannot be a parent"
                acls[url] = entry.acl
                url = entry.acl.inherit_from
        return AclChain(list(acls.values()), problem)

    def list_candidate_urls(self) -> list[str] | None:
        """Returns the URLs whose chain has a permit for the identity. None from _MAX_CANDIDATES."""
        keys = json.dumps([compute_principal_key(name) for name in self._identity.names])
        rows = self._snapshot.execute_query(
            """WITH RECURSIVE subtree (url) AS (
                   SELECT * FROM (
                       SELECT DISTINCT url FROM json_each(?1) CROSS JOIN grants ON principal = value
                       CROSS JOIN acls ON acls.id = grants.acl LIMIT ?2
                   )
                   UNION SELECT acls.url FROM subtree
                   JOIN acls ON parent = subtree.url AND parent != ''
                   LIMIT ?2
               ) SELECT url FROM subtree""",
            [keys, _MAX_CANDIDATES],
        ).fetchall()
        return [url for (url,) in rows] if len(rows) < _MAX_CANDIDATES else None

    def is_permitted(self, record: UrlRecord) -> bool:
        acls, problem = self.get_acl_chain(record)
        if problem or not acls:
            return False
        entries = (self._get_acl(acl.url) for acl in acls)
        decision, *parent_decisions = (entry.decision for entry in entries if entry)
        for parent, parent_decision in zip(acls[1:], parent_decisions, strict=True):
            decision = combine_decisions(parent, parent_decision, decision)
        return decision is True


def format_principal(principal: Principal) -> str:
    domain = f"[ {principal.domain} ] " if principal.domain else ""
    return f"( {principal.namespace} ) :: {domain}{principal.name}"


def describe_chain(chain: AclChain, *, include_principals: bool) -> list[AclRow]:
    rows = []
    for acl in chain.acls:
        row = AclRow(acl.url, acl.inherit_from or None, acl.inheritance, acl.datasource)
        if include_principals:
            row.permitted_users = _list_principals(acl, "permit", "user")
            row.permitted_groups = _list_principals(acl, "permit", "group")
            row.denied_users = _list_principals(acl, "deny", "user")
            row.denied_groups = _list_principals(acl, "deny", "group")
        rows.append(row)
    return rows


def _list_principals(acl: Acl, access: str, scope: str) -> list[str]:
    return [
        format_principal(principal)
        for principal in acl.principals
        if principal.access == access and principal.scope == scope
    ]
