"""The parameters of each command. Field names are those of the console's routes.

This module imports nothing else of the package, so that a remote client loads it quickly.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from ..common.settings.schema import DEFAULT_CRAWLER

CrawlerAction = Literal["start", "pause", "resume", "stop", "schedule_on", "schedule_off"]


class _Request(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ApplyRequest(_Request, kw_only=True):
    # The text of a configuration file.
    file: str | None = None
    # The directory that file names in `file` are relative to.
    folder: str = "/"
    # As JSON, the entries of each list in `file` that names a list file. A server opens none.
    lists: str = ""
    # Start URLs to remove, of those that were added on the command line.
    forget: list[str] = []
    rollback: bool = False
    overwrite: bool = False
    yes: bool = False
    dry_run: bool = False


class DietApplyRequest(_Request, kw_only=True):
    pass


class RuleEditRequest(_Request, kw_only=True):
    crawler: str = DEFAULT_CRAWLER
    # The version of the rules that `values` were edited from. None means the current one.
    version: int | None = None
    # The crawler's new settings by name, written as in a configuration file.
    values: dict[str, Any] = {}
    # URLs to evaluate under the edited rules, one per line.
    test: str = ""
    yes: bool = False
    dry_run: bool = False


class CrawlerCommandRequest(_Request, kw_only=True):
    # Empty means every crawler.
    crawler: list[str] = []
    kind: Literal["", "full", "updates", "modified"] = ""
    prefix: str = ""


class HeldRemovalsRequest(_Request, kw_only=True):
    # Empty means every host that has held removals.
    host: list[str] = []


class RecrawlRequest(_Request, kw_only=True):
    url: str = ""
    pattern: str = ""
    reason: str = ""
    all: bool = False
    wait: bool = False
    dry_run: bool = False


class PurgeRequest(_Request, kw_only=True):
    prefix: str = ""
    # If false, the result only shows what would be deleted.
    yes: bool = False


class FeedRequest(Struct, kw_only=True):
    """A stream, so unlike the other requests it has no JSON form."""

    xml_chunks: Iterable[bytes]
    # The form fields `datasource` and `feedtype`. An upload adds them while xml_chunks is read.
    form_fields: Mapping[str, str] = {}
    # If false, the command returns once the feed is durable, and not once it is searchable.
    wait: bool = False
