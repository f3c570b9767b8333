"""The result of `why`."""

from msgspec import Struct

from .checklist import ChecklistStep
from .extracted_content import ExtractedContent
from .permissions import AclRow
from .url_rows import UrlRow


class DeadEnd(Struct):
    url: str
    reason: str
    detail: str | None


class LikelyParent(Struct):
    url: str
    reason: str
    last_crawled: str | None
    next_crawl: str | None


class NearMatch(Struct):
    url: str
    status: str
    reason: str


class AttemptRow(Struct):
    time: str | None
    reason: str | None
    detail: str | None
    http_status: int | None
    download_ms: int
    change: str | None


class UrlExplanation(UrlRow):
    # These two are empty unless the status is "unseen".
    blocked_by: list[DeadEnd]
    likely_parents: list[LikelyParent]
    checklist: list[ChecklistStep]
    final_url: str | None
    script_shell: bool
    removal_held: bool
    has_copy: bool
    source: str
    metadata: dict[str, list[str]]
    # None for a page that is secured or withheld, or has no stored document.
    extraction: ExtractedContent | None
    acl: list[AclRow]
    acl_problem: str | None
    preview_detail: str | None
    crawl_ended_early: bool
    near_matches: list[NearMatch]
    # The chain of referrers, from a start URL to this URL.
    path: list[str]
    history: list[AttemptRow]
    explanation: str
    fix: str | None
