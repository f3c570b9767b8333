"""Prevents server-side request forgery: a public site cannot direct requests to local networks."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

from ..errors import FetchError

_NAT64 = ip_network("64:ff9b::/96")
_LOCAL_NAT64 = ip_network("64:ff9b:1::/48")


@lru_cache(maxsize=4096)
def _parse_destination(text: str) -> IPv4Address | IPv6Address:
    """If `text` is an IPv6 form that embeds an IPv4 destination, returns that IPv4 address."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64 or 1 < int(address) < 2**32:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


@lru_cache(maxsize=4096)
def classify_address(text: str) -> Literal["public", "private", "link-local"]:
    address = _parse_destination(text)
    if address.is_link_local:
        return "link-local"
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    is_internal = is_site_local or address.is_multicast or address in _LOCAL_NAT64
    return "public" if address.is_global and not is_internal else "private"


class AddressPolicy:
    """For one lease. Link-local addresses, used by cloud metadata, require allow_networks."""

    def __init__(self, addresses: Literal["public", "private", "first"]) -> None:
        self._allowed_addresses = addresses
        self.allow_networks: Sequence[str] = ()
        # The network type of the lease's first connection.
        self.network: Literal["", "public", "private"] = ""

    def is_allowed(self, address: str) -> bool:
        kind = classify_address(address)
        if kind == "public" or (kind == "private" and self._allowed_addresses != "public"):
            return True
        networks = (ip_network(network, strict=False) for network in self.allow_networks)
        return any(_parse_destination(address) in network for network in networks)

    def filter_addresses(self, host: str, addresses: Sequence[str]) -> list[str]:
        allowed_addresses = [address for address in addresses if self.is_allowed(address)]
        if allowed_addresses:
            return allowed_addresses
        detail = f"{host} is at {addresses[0]}, a {classify_address(addresses[0])} address"
        raise FetchError("blocked_address", f"{detail} that allow_networks does not list")

    def record_connection(self, address: str) -> None:
        if not self.network:
            self.network = "public" if classify_address(address) == "public" else "private"
            if self._allowed_addresses == "first":
                self._allowed_addresses = self.network
