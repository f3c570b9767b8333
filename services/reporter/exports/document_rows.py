"""The public form of a document."""

from msgspec import Struct
from msgspec.structs import asdict

from ..reports.permissions import AclChain, AclRow, describe_chain


class PrincipalRow(Struct):
    # "user" or "group".
    scope: str
    # "permit" or "deny".
    access: str
    namespace: str
    domain: str
    name: str
    case_sensitive: bool


class DocumentAcl(AclRow):
    """An access list as `why` shows it, with all that is needed to match its principals."""

    principals: list[PrincipalRow] = []


class DocumentRow(Struct, kw_only=True):
    """An unknown value is None. Times are in RFC 3339 format."""

    url: str
    action: str = "upsert"
    # Never decreases for a URL. It also increases with a fetch that finds no change.
    version: int
    # The hash of `title`, `description` and `text`.
    content_hash: str
    title: str | None
    description: str | None
    text: str
    markdown: str
    headings: list[str]
    metadata: dict[str, list[str]]
    language: str | None
    content_type: str | None
    last_modified: str | None
    last_crawled: str | None
    collections: list[str]
    display_url: str | None
    secured: bool
    # The document's own access list, then each list that it inherits from. Empty if it is public.
    acl: list[DocumentAcl]
    # It is secured and has no usable access list, so nobody may read it. `acl` is then empty.
    denied_to_all: bool
    # The text may be indexed, but must not be shown as a copy of the page.
    noarchive: bool
    # In characters. None is no limit, and nosnippet is 0.
    max_snippet_length: int | None
    # If it is not None, a snippet may quote only this.
    snippet_text: str | None


def describe_document_acls(chain: AclChain) -> list[DocumentAcl]:
    """A chain with a problem permits nobody, so no consumer gets a part of it to evaluate."""
    if chain.problem:
        return []
    rows = []
    acl_rows = describe_chain(chain, include_principals=True)
    for acl, acl_row in zip(chain.acls, acl_rows, strict=True):
        principals = [
            PrincipalRow(
                each.scope,
                each.access,
                each.namespace,
                each.domain,
                each.name,
                each.is_case_sensitive,
            )
            for each in acl.principals
        ]
        rows.append(DocumentAcl(**asdict(acl_row), principals=principals))
    return rows
