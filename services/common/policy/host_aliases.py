"""Rewrites a URL on an alias in `duplicate_hosts` to the same URL on the main host."""

from collections.abc import Mapping

from ..model.urls import canonicalize_url, get_authority


class HostAliases:
    """Compares by value, so that it can be part of a cache key."""

    def __init__(self, duplicate_hosts: Mapping[str, list[str]]) -> None:
        self._main_hosts = {
            alias: main_host for main_host, aliases in duplicate_hosts.items() for alias in aliases
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HostAliases) and self._main_hosts == other._main_hosts

    def __hash__(self) -> int:
        return hash(frozenset(self._main_hosts.items()))

    def is_superset(self, other: HostAliases) -> bool:
        return other._main_hosts.items() <= self._main_hosts.items()

    def resolve_alias(self, url: str) -> str:
        if not self._main_hosts:
            return url
        authority = get_authority(url)
        main_host = self._main_hosts.get(authority)
        if not main_host:
            return url
        return canonicalize_url(url.replace(f"//{authority}", f"//{main_host}", 1)) or url
