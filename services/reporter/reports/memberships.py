"""Finds the groups of a user or a group, according to the group feeds."""

import json
from collections.abc import Callable, Collection

import msgspec

from ...common.model.feeds import Acl
from ...common.policy.feeds.groups import GroupRow, get_member_name, parse_group_key
from ..projection.keys import compute_principal_key
from ..projection.snapshot import ProjectionSnapshot

_decode_acl = msgspec.json.Decoder(Acl).decode


def find_direct_groups(
    snapshot: ProjectionSnapshot,
    names: Collection[tuple[str, ...]],
    has_member: Callable[[Acl], object],
) -> set[tuple[str, ...]]:
    """`grants` also has former members, so `has_member` checks each row that it names."""
    keys = json.dumps([compute_principal_key(get_member_name(name)) for name in names])
    rows = snapshot.execute_query(
        """SELECT acl FROM acls WHERE id IN (
               SELECT grants.acl FROM json_each(?) CROSS JOIN grants ON principal = value
           )""",
        [keys],
    )
    member_rows = (_decode_acl(acl_json) for (acl_json,) in rows)
    group_rows = [parse_group_key(acl.url) for acl in member_rows if has_member(acl)]
    return {row.group_name for row in group_rows if _is_current_row(snapshot, row)}


def _is_current_row(snapshot: ProjectionSnapshot, row: GroupRow) -> bool:
    select = "SELECT json_extract(acl, '$.row_count') FROM acls WHERE url = ?"
    first_row = snapshot.execute_query(select, [GroupRow(row.group_name, 0).key]).fetchone()
    return first_row is not None and row.row_index < (first_row[0] or 0)
