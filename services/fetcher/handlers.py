"""The registry of fetch handlers, one for each URL scheme."""

from typing import Protocol

from ..common.model.events import FetchResponse, FetchTask
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.system.registry import Registry
from .transport.context import FetchContext

ENTRY_POINT_GROUP = "crawlsight.fetch_handlers"
BUILTIN_PATHS = {
    "http": ".http.handler:HttpHandler",
    "https": ".http.handler:HttpHandler",
    "file": ".file_handler:FileHandler",
}


class FetchHandler(Protocol):
    """Fetches URLs from one kind of source. All the threads of a fetcher share an instance."""

    def __init__(self, policy: CrawlPolicy) -> None:
        """Called for each version of the rules. Must be fast, and must not open connections."""

    def fetch_url(self, task: FetchTask, context: FetchContext, response: FetchResponse) -> None:
        """Sets `response.headers` and `response.body`, which is compressed by `compress_blob`.

        Leaves the body empty if the content still matches `task.etag` or `task.last_modified`.
        Reports a failure by raising FetchError, or by setting `response.attempt.reason`. Raises
        FetchCancelledError if the cause is unrelated to the URL, which then stays pending.
        """


FETCH_HANDLERS = Registry[type[FetchHandler]](ENTRY_POINT_GROUP, BUILTIN_PATHS, __package__)


def load_handler_classes() -> dict[str, type[FetchHandler]]:
    """Imports every handler, and returns the classes by URL scheme."""
    return {scheme: FETCH_HANDLERS.load_entry(scheme) for scheme in FETCH_HANDLERS.list_names()}
