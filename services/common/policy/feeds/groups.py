"""A group's members are stored as ACLs that permit them, so feeds update them like other ACLs.

A large group takes several rows. The first has `row_count`, and any row past that is outdated.
"""

from typing import NamedTuple
from urllib.parse import quote, unquote

MEMBERS_PER_ROW = 1000
# No datasource's name has a colon, so a full group feed deletes no document.
DATASOURCE_PREFIX = "groups:"
# No canonical URL has capitals in its scheme, so no ACL can name such a row as its parent.
_KEY_PREFIX = "GROUP:"


class GroupRow(NamedTuple):
    # As `Principal.full_name`.
    group_name: tuple[str, ...]
    row_index: int

    @property
    def key(self) -> str:
        parts = [quote(part, safe="") for part in self.group_name[1:]]
        return f"{_KEY_PREFIX}{'/'.join(parts)}/{self.row_index}"


def is_group_key(key: str) -> bool:
    return key.startswith(_KEY_PREFIX)


def parse_group_key(key: str) -> GroupRow:
    *parts, row_index = key.removeprefix(_KEY_PREFIX).split("/")
    return GroupRow(("group", *map(unquote, parts)), int(row_index))


def get_member_name(full_name: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the name under which a principal's memberships are indexed, apart from its ACLs."""
    return "member", *full_name
