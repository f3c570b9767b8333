"""The text form of the status, and of the conditions that need an operator."""

import shlex
from typing import TYPE_CHECKING

from ..common.model.reasons import REASONS
from ..common.model.stage_latency import BOTTLENECKS
from .render import format_count
from .render_runs import format_window

if TYPE_CHECKING:
    from ..api import types

_MAX_POSTPONED_HOSTS = 10
_STOP_CAUSES = {
    "operator": "on request",
    "time_limit": "at its time limit",
    "max_urls": "at max_urls",
    "max_documents": "at max_documents",
    "retry_after": "by a host's Retry-After",
    None: "before it finished",
}


def format_state(status: types.Status | types.CrawlerStatus) -> str:
    if status.state == "stopped":
        return f"stopped {_STOP_CAUSES[status.stopped_by]}"
    return status.state


def format_counts(status: types.Status | types.CrawlerStatus) -> str:
    return (
        f"{status.found:,} found, {status.crawled:,} crawled, {status.indexed:,} indexed, "
        f"{format_count(status.errors, 'error')}, {status.excluded:,} excluded, "
        f"{status.queued:,} queued"
    )


def format_reasons(status: types.Status) -> str:
    width = len(f"{max(status.reasons.values(), default=0):,}")
    lines = []
    for reason, count in status.reasons.items():
        info = REASONS[reason]
        lines.append(f"  {count:>{width},}  {info.status:<8}  {reason:<18}  {info.description}")
    return "\n".join(lines)


def format_status(status: types.Status) -> str:
    lines = [f"Crawl {format_state(status)}: {format_counts(status)}"]
    if status.limited_by:
        lines.append(f"Limited by {status.limited_by}: {BOTTLENECKS[status.limited_by]}.")
    lines += ["", format_reasons(status)]
    crawler_lines = [
        f"  {name} ({format_state(crawler)}): {format_counts(crawler)}"
        for name, crawler in status.crawlers.items()
        if crawler.scope
    ]
    if len(crawler_lines) > 1:
        lines += ["", *crawler_lines]
    alerts = list_alerts(status)
    if alerts:
        lines += ["", *alerts]
    return "\n".join(lines)


def format_held_removal(row: types.HeldRemovalRow) -> str:
    pages = f"{row.held:,} of the {row.indexed:,} indexed pages of {row.host}"
    if row.withheld:
        return (
            f"{pages} would leave the index. Access to {row.withheld:,} is denied, so their "
            "text is withheld. If only the crawler is blocked, run `crawlsight removals --release "
            f"{shlex.quote(row.host)}`. If they are private, use `--confirm` instead."
        )
    if row.released:
        return f"{pages} deny access, but were released and stay searchable."
    if row.needs_confirmation:
        return f"{pages} are gone, but held in the index until `crawlsight removals --confirm`."
    return f"{pages} are gone, but held in the index while the rest of the host is checked."


def _describe_postponed_hosts(hosts: list[types.PostponedHost]) -> list[str]:
    lines = [
        f"{host.host} sent Retry-After, and may be tried again at {host.not_before}. "
        f"Crawl again then for its {host.queued:,} queued."
        for host in hosts[:_MAX_POSTPONED_HOSTS]
    ]
    remaining_count = len(hosts) - _MAX_POSTPONED_HOSTS
    if remaining_count > 0:
        lines.append(f"{remaining_count:,} more hosts did so. `crawlsight hosts` lists them.")
    return lines


def list_alerts(status: types.Status) -> list[str]:
    lines = [format_held_removal(row) for row in status.held_removals]
    lines += [
        f"Runaway crawl under {prefix}: its queue keeps growing, and its pages have no new "
        "content. `crawlsight diet` looks for the rule."
        for prefix in status.runaway
    ]
    if status.at_max_documents and status.queued:
        lines.append(
            "The index is at max_documents. `crawlsight urls --status queued` lists what waits."
        )
    if status.pending_extractions:
        lines.append(f"Stored responses still to extract again: {status.pending_extractions:,}.")
    if status.pending_ocr:
        lines.append(f"Scanned files still to read by OCR: {status.pending_ocr:,}.")
    lines += _describe_postponed_hosts(status.postponed_hosts)
    lines += [f"{prefix} is paused." for prefix in status.paused_prefixes]
    for name, crawler in status.crawlers.items():
        if crawler.schedule == "off":
            lines.append(f"The schedule of {name} is switched off.")
        elif crawler.schedule:
            window_text = format_window(crawler.windows[0], crawler.time_zone)
            lines.append(f"The window of {name}: {window_text} ({crawler.time_zone}).")
    return lines
