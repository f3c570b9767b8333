"""Crawlsight: a distributed web crawler that can say why."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> type[Client]:
    """Imports Client on first use, because every service process imports this package."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .api.client import Client

    return Client
