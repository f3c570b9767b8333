"""The requests that operators and other frontiers send to the coordinator."""

from typing import Literal

from msgspec import field

from .run import RunOptions
from .value import Value


class Recrawl(Value, kw_only=True):
    """Requests an immediate fetch of `urls`, and of the URLs that the other fields select."""

    urls: list[str] = []
    # If both are set, a URL must match `pattern` and have `reason`.
    pattern: str = ""
    reason: str = ""
    everything: bool = False
    # Any string. A second event with the same id is ignored.
    request_id: str = field(name="request", default="")


class Command(Value, kw_only=True):
    """A request to the coordinator. `move`, `locate` and `relink` come from other frontiers."""

    action: Literal[
        "start",
        "pause",
        "resume",
        "stop",
        "schedule_on",
        "schedule_off",
        "confirm",
        "apply",
        "crawl",
        "interrupt",
        "serve",
        "move",
        "locate",
        "relink",
        "release",
        "purge",
    ]
    request_id: str = field(name="request", default="")
    # An empty list selects all crawlers.
    crawlers: list[str] = []
    # The hosts whose held removals to confirm, or whose withheld text to release.
    hosts: list[str] = []
    # The URL prefixes to purge, or to pause or resume instead of `crawlers`.
    prefixes: list[str] = []
    # If empty, `start` and `crawl` resume an unfinished generation.
    kind: Literal["", "full", "updates", "modified"] = ""
    options: RunOptions = field(default_factory=RunOptions)
    # No fetcher runs except those of the sender.
    owns_all_fetchers: bool = field(name="is_sole", default=False)
    url: str = ""
    # For `move`, the URL that the start URL `url` redirects to.
    redirect_url: str = field(name="to", default="")
    # By host, the number of held pages that the operator reviewed. If the current number differs,
    # the removals stay held.
    reviewed_counts: dict[str, int] = {}
