"""The request, row and result types of the Client. Importing this module loads every report."""

from ..admin.request_types import (
    ApplyRequest,
    CrawlerCommandRequest,
    DietApplyRequest,
    HeldRemovalsRequest,
    PurgeRequest,
    RecrawlRequest,
    RuleEditRequest,
)
from ..admin.result_types import (
    ApplyResult,
    ConfirmRemovalsResult,
    CrawlerCommandResult,
    DeadLetterDiscardResult,
    DeadLetterReplayResult,
    DeadLetterRow,
    FeedResult,
    LiveExplanation,
    LiveFetch,
    PurgeResult,
    RecrawlResult,
    ReleaseWithheldResult,
    RuleEditResult,
    SettingChange,
)
from ..reporter.diet.results import Finding
from ..reporter.exports.document_rows import DocumentAcl, DocumentRow, PrincipalRow
from ..reporter.exports.files import ExportFile
from ..reporter.reports.checklist import ChecklistStep
from ..reporter.reports.collections import CollectionRow
from ..reporter.reports.content_types import ContentTypeCounts
from ..reporter.reports.crawlers import RunRow, ScheduleRow, WindowRow
from ..reporter.reports.extracted_content import ExtractedContent
from ..reporter.reports.feeds import DatasourceRow, FeedProblem, FeedRow
from ..reporter.reports.fetch_blockers import PostponedHost
from ..reporter.reports.findings import BrokenLinkRow, DuplicateGroupRow, RedirectChainRow
from ..reporter.reports.held_removals import HeldRemovalRow
from ..reporter.reports.hosts import HostRow
from ..reporter.reports.overview import Overview
from ..reporter.reports.pagination import Page
from ..reporter.reports.permissions import AclRow
from ..reporter.reports.status import CrawlerStatus, Status
from ..reporter.reports.summary import CrawlSummary
from ..reporter.reports.tree import TreeRow
from ..reporter.reports.url_rows import UrlRow
from ..reporter.reports.why_rows import AttemptRow, LikelyParent, UrlExplanation
from ..reporter.search.full_text import SearchHit
from ..reporter.simulation.results import StrandedPage, WhatIfResult
from .admin_reports import CrawlersReport, DietReport
from .result_types import (
    BackupResult,
    CachedPage,
    DocumentExport,
    ExportedFile,
    GsaImportResult,
    MarkdownExport,
    RestoreResult,
)
from .rule_form import RuleForm

__all__ = [
    "AclRow",
    "ApplyRequest",
    "ApplyResult",
    "AttemptRow",
    "BackupResult",
    "BrokenLinkRow",
    "CachedPage",
    "ChecklistStep",
    "CollectionRow",
    "ConfirmRemovalsResult",
    "ContentTypeCounts",
    "CrawlSummary",
    "CrawlerCommandRequest",
    "CrawlerCommandResult",
    "CrawlerStatus",
    "CrawlersReport",
    "DatasourceRow",
    "DeadLetterDiscardResult",
    "DeadLetterReplayResult",
    "DeadLetterRow",
    "DietApplyRequest",
    "DietReport",
    "DocumentAcl",
    "DocumentExport",
    "DocumentRow",
    "DuplicateGroupRow",
    "ExportFile",
    "ExportedFile",
    "ExtractedContent",
    "FeedProblem",
    "FeedResult",
    "FeedRow",
    "Finding",
    "GsaImportResult",
    "HeldRemovalRow",
    "HeldRemovalsRequest",
    "HostRow",
    "LikelyParent",
    "LiveExplanation",
    "LiveFetch",
    "MarkdownExport",
    "Overview",
    "Page",
    "PostponedHost",
    "PrincipalRow",
    "PurgeRequest",
    "PurgeResult",
    "RecrawlRequest",
    "RecrawlResult",
    "RedirectChainRow",
    "ReleaseWithheldResult",
    "RestoreResult",
    "RuleEditRequest",
    "RuleEditResult",
    "RuleForm",
    "RunRow",
    "ScheduleRow",
    "SearchHit",
    "SettingChange",
    "Status",
    "StrandedPage",
    "TreeRow",
    "UrlExplanation",
    "UrlRow",
    "WhatIfResult",
    "WindowRow",
]
