"""Converts the <membership> elements of a group feed to rows of members."""

from collections.abc import Mapping

from ..common.model.feeds import Acl, FeedEntry, Principal
from ..common.policy.feeds.acls import create_principal
from ..common.policy.feeds.grammar import MalformedFeedError
from ..common.policy.feeds.groups import MEMBERS_PER_ROW, GroupRow
from .spool import FeedSpool

_MISSING_GROUP_MESSAGE = 'a <membership> must start with one <principal scope="group">'


class MembershipParser:
    """Buffers at most two rows, whatever the size of a group."""

    def __init__(self, spool: FeedSpool) -> None:
        self._spool = spool
        self._group_name: tuple[str, ...] = ()
        self._first_row = self._last_row = Acl(url="")

    def end_element(self, name: str, parent: str, attributes: Mapping[str, str], text: str) -> None:
        if name == "principal" and parent == "membership":
            self._begin_group(_create_principal({"scope": "group", **attributes}, text))
        elif name != "xmlgroups" and not self._group_name:
            raise MalformedFeedError(_MISSING_GROUP_MESSAGE)
        elif name == "principal":
            self._add_member(_create_principal(attributes, text))
        elif name == "membership":
            self._store_last_row()
            self._spool.add_entry(FeedEntry(url=self._first_row.url, acl=self._first_row))
            self._group_name = ()

    def _begin_group(self, group: Principal) -> None:
        if self._group_name or group.scope != "group":
            raise MalformedFeedError(_MISSING_GROUP_MESSAGE)
        self._group_name = group.full_name
        self._first_row = self._last_row = Acl(url=GroupRow(group.full_name, 0).key, row_count=1)

    def _add_member(self, member: Principal) -> None:
        if len(self._last_row.principals) == MEMBERS_PER_ROW:
            self._store_last_row()
            self._last_row = Acl(url=GroupRow(self._group_name, self._first_row.row_count).key)
            self._first_row.row_count += 1
        self._last_row.principals.append(member)

    def _store_last_row(self) -> None:
        """The first row is stored last, when its `row_count` is known."""
        if self._last_row is not self._first_row:
            self._spool.add_entry(FeedEntry(url=self._last_row.url, acl=self._last_row))


def _create_principal(attributes: Mapping[str, str], text: str) -> Principal:
    if "access" in attributes:
        raise MalformedFeedError("a <principal> in a <membership> takes no access attribute")
    return create_principal({**attributes, "access": "permit"}, text)
