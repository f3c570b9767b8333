"""The sinks by name: the built-in ones, and those in the entry point group `crawlsight.sinks`."""

from typing import TYPE_CHECKING

from ..common.system.registry import Registry

if TYPE_CHECKING:
    from .interface import Sink

SINKS: Registry[type[Sink]] = Registry(
    "crawlsight.sinks", {"opensearch": ".opensearch.sink:OpenSearchSink"}, __package__
)
