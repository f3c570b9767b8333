"""The result of each command. Field names are those of `--json` and of the console's routes.

A field that is UNSET is absent from the JSON.
"""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from ..reporter.reports.feeds import FeedProblem, FeedRow
from ..reporter.reports.rule_tests import RuleTestRow
from ..reporter.reports.why_rows import UrlExplanation
from ..reporter.simulation.results import WhatIfResult
from .request_types import CrawlerAction


class SettingChange(Struct, kw_only=True):
    setting: str
    # None if the setting is absent from that version of the rules.
    before: Any
    after: Any


class ApplyResult(Struct, kw_only=True):
    version: int
    applied: bool
    needs_confirmation: bool
    confirmation: str
    changes: list[SettingChange]
    # Edits from the console that remain in force although the configuration file lacks them.
    kept: list[SettingChange]
    # The next three are 0 or empty unless a setting changed that can remove pages from the index.
    indexed: int
    removed: int
    removed_sample: list[str]
    # Whether services were running. UNSET if the command did not wait for the coordinator.
    running: bool | UnsetType = UNSET


class RuleEditResult(ApplyResult, kw_only=True):
    # One row for each URL in RuleEditRequest.test.
    tests: list[RuleTestRow]
    # The `whatif` report, unless the edit was applied or cannot affect the index.
    forecast: WhatIfResult | None


class CrawlerCommandResult(Struct, kw_only=True):
    action: CrawlerAction
    crawlers: list[str]
    prefixes: list[str]
    running: bool
    message: str


class ConfirmRemovalsResult(Struct, kw_only=True):
    hosts: list[str]
    removed: int
    message: str


class ReleaseWithheldResult(Struct, kw_only=True):
    hosts: list[str]
    released: int
    message: str


class RecrawlResult(Struct, kw_only=True):
    matched: int
    requested: bool
    running: bool
    confirmation: str
    sample: list[str]
    message: str


class PurgeResult(Struct, kw_only=True):
    prefixes: list[str]
    urls: int
    indexed: int
    sample: list[str]
    in_scope: bool
    purged: bool
    complete: bool
    needs_confirmation: bool
    message: str
    # Only in a preview.
    confirmation: str | UnsetType = UNSET


class FeedResult(FeedRow, kw_only=True):
    # Only with FeedRequest.wait, and only where the reports are on this machine.
    not_indexed: int | UnsetType = UNSET
    not_indexed_sample: list[FeedProblem] | UnsetType = UNSET


class LiveFetch(Struct, kw_only=True):
    """One fetch of `why --live`."""

    url: str
    reason: str | None
    detail: str | None
    http_status: int | None = None
    redirect_to: str | None = None
    script_shell: bool = False
    # Whether the page links to the URL being explained. None if its links are unknown.
    has_link: bool | None = None


class LiveExplanation(UrlExplanation):
    live: list[LiveFetch]
    # The page on which a link to the URL was found.
    link_found_on: str | None


class DeadLetterRow(Struct, kw_only=True):
    topic: str
    partition: int
    at: str | None
    size: int
    error: str
    replayable: bool


class DeadLetterReplayResult(Struct, kw_only=True):
    replayed: int
    # The number that cannot be replayed, and remain in the queue.
    kept: int


class DeadLetterDiscardResult(Struct, kw_only=True):
    discarded: int
