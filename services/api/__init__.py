"""The Client, with a typed method for each report and command, and the report registry."""

from .client import Client

__all__ = ["Client"]
