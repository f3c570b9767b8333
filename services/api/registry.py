"""The reports. An entry gives a report its command, its route, its export and Client access.

Another distribution adds one with an entry point in the group `crawlsight.reports`.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..common.errors import UsageError
from ..common.system.registry import Registry
from ..reporter.reports.definition import BaseReport
from ..reporter.reports.filters import require_known

AnyReport = BaseReport[Any, Any]

# In the order of the console's menu.
REPORTS = Registry[AnyReport](
    "crawlsight.reports",
    {
        "status": "..reporter.reports.status:STATUS",
        "overview": "..reporter.reports.overview:OVERVIEW",
        "crawlers": ".admin_reports:CRAWLERS",
        "rules": ".rule_form:RULE_FORM",
        "config": ".admin_reports:CONFIG",
        "tree": "..reporter.reports.tree:TREE",
        "urls": "..reporter.reports.url_list:URLS",
        "why": "..reporter.reports.why:WHY",
        "document": "..reporter.exports.documents:DOCUMENT",
        "documents": "..reporter.exports.documents:DOCUMENTS",
        "search": "..reporter.search.full_text:SEARCH",
        "broken": "..reporter.reports.findings:BROKEN_LINKS",
        "redirects": "..reporter.reports.findings:REDIRECT_CHAINS",
        "duplicates": "..reporter.reports.findings:DUPLICATE_GROUPS",
        "diet": ".admin_reports:DIET",
        "whatif": "..reporter.simulation.whatif:WHAT_IF",
        "stranded": "..reporter.simulation.stranded:STRANDED_PAGES",
        "types": "..reporter.reports.content_types:CONTENT_TYPES",
        "hosts": "..reporter.reports.hosts:HOSTS",
        "feeds": "..reporter.reports.feeds:DATASOURCES",
        "runs": "..reporter.reports.crawlers:RUNS",
        "schedule": "..reporter.reports.crawlers:SCHEDULES",
        "removals": "..reporter.reports.held_removals:HELD_REMOVALS",
        "collections": "..reporter.reports.collections:COLLECTIONS",
        "exports": "..reporter.exports.url_export:EXPORTS",
    },
    package=__package__,
)


def load_report(name: str) -> AnyReport:
    if name not in REPORTS:
        require_known("report", [name], REPORTS.list_names())
    return REPORTS.load_entry(name)


def get_report_path(name: str) -> str:
    return "/" if name == "overview" else f"/{name}"


def convert_parameters[T: msgspec.Struct](values: Mapping[str, Any], parameter_type: type[T]) -> T:
    """Raises UsageError for an unknown name or an invalid value. "1" and "true" are converted."""
    try:
        return msgspec.convert(values, parameter_type, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
