"""Writes access control lists and the history of each datasource."""

from collections.abc import Iterable

from ...common.model.feeds import Acl, Datasource, Principal
from ...common.model.value import encode_json
from ...common.policy.feeds.groups import get_member_name, is_group_key
from .keys import compute_principal_key
from .tables import ProjectionTables


def write_acls(tables: ProjectionTables, acls: Iterable[Acl]) -> None:
    """Call it before writing the batch's records, so that no new text has an old ACL."""
    acls = list(acls)
    if not acls:
        return
    with tables.database.begin_transaction(synced=True) as db:
        db.executemany(
            """INSERT INTO acls VALUES (NULL, ?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
               SET (version, parent, acl) = (?2, ?3, ?4) WHERE ?2 > version""",
            [(acl.url, acl.version, acl.inherit_from, encode_json(acl)) for acl in acls],
        )
        db.executemany(
            "INSERT OR IGNORE INTO grants SELECT ?, id FROM acls WHERE url = ?",
            (
                (_get_grant_key(acl, principal), acl.url)
                for acl in acls
                for principal in acl.principals
                if principal.access == "permit"
            ),
        )


def _get_grant_key(acl: Acl, principal: Principal) -> int:
    name = principal.full_name
    return compute_principal_key(get_member_name(name) if is_group_key(acl.url) else name)


def write_datasources(tables: ProjectionTables, sources: Iterable[Datasource]) -> None:
    rows = [(source.name, source.version, encode_json(source)) for source in sources]
    if rows:
        with tables.database.begin_transaction(synced=True) as db:
            db.executemany(
                """INSERT INTO datasources VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                   SET (version, datasource) = (?2, ?3) WHERE ?2 > version""",
                rows,
            )
