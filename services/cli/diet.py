"""`crawlsight diet` and `crawlsight whatif`."""

import sys
import textwrap
from argparse import Namespace
from typing import TYPE_CHECKING

from ..api import Client
from ..common.errors import UsageError
from ..common.settings.schema import DEFAULT_CRAWLER
from ..config.toml_writer import format_string
from .render import format_count
from .report_options import get_parameter_values
from .terminal import print_rows, print_text

if TYPE_CHECKING:
    from ..api import types

_LINE_WIDTH = 100
_MAX_SAMPLE_URLS = 3
_MAX_SECTION_LINES = 10


def run_diet(args: Namespace, client: Client) -> None:
    if args.apply:
        client.require_local("--apply writes the configuration file")
    findings = client.get_diet().findings
    print_rows(findings[: args.limit], args.json, format_finding)
    safe_findings = [finding for finding in findings if finding.safe]
    if args.apply and safe_findings:
        path = client.save_diet_findings(safe_findings)
        destination = path or "the stored rules, as there is no file here"
        rule_count = format_count(len(safe_findings), "rule")
        summary = f"Added {rule_count} to {destination}. Crawl on, and run this again."
    elif safe_findings:
        safe_share = f"{len(safe_findings):,} of {len(findings):,}"
        summary = f"{safe_share} are safe: `crawlsight diet --apply` adds them."
    else:
        summary = "None is safe to apply as it stands." if findings else "No waste was found."
    print_text(summary, sys.stderr if args.json else sys.stdout)


def simulate_rules(args: Namespace, client: Client) -> None:
    added_values = get_parameter_values(args)
    if not any(value.strip() for values in added_values.values() for value in values):
        raise UsageError("Give a rule to try: --do-not-crawl, --no-index or --strip-parameter")
    print_rows([client.simulate_rules(**added_values)], args.json, format_forecast)


def _format_setting(setting: str, value: str | list[str] | dict[str, list[str]]) -> str:
    if isinstance(value, dict):
        entries = (_format_setting(format_string(key), items) for key, items in value.items())
        return f"[{setting}] {', '.join(entries)}"
    items = [value] if isinstance(value, str) else value
    return f"{setting} = [{', '.join(map(format_string, items))}]"


def format_finding(finding: types.Finding) -> str:
    safety = "safe" if finding.safe else "NOT SAFE"
    if finding.orphaned:
        safety += f", orphans {format_count(finding.orphaned, 'page')}"
    table = "" if finding.crawler == DEFAULT_CRAWLER else f"[crawlers.{finding.crawler}] "
    lines = [
        f"{format_count(finding.urls, 'URL')}  {finding.kind}  {finding.template}  ({safety})",
        *textwrap.wrap(
            finding.evidence, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False
        ),
        *(f"  {url}" for url in finding.sample[:_MAX_SAMPLE_URLS]),
        table + _format_setting(finding.setting, finding.value),
    ]
    if finding.alternative:
        lines.append("In no_index, the same pattern would cut off nothing.")
    return "\n  ".join(lines) + "\n"


def _format_section(title: str, lines: list[str], total_count: int) -> str:
    """Returns "" if total_count is 0."""
    if not total_count:
        return ""
    lines = lines[:_MAX_SECTION_LINES]
    if total_count > _MAX_SECTION_LINES:
        lines.append(f"... and {total_count - _MAX_SECTION_LINES:,} more")
    return "\n  ".join([title, *lines])


def format_forecast(result: types.WhatIfResult) -> str:
    removed_title = f"{format_count(result.removed, 'page')} would leave the index:"
    orphaned_title = (
        f"A crawl from scratch would no longer reach {format_count(result.orphaned, 'page')} "
        "that the rule does not match:"
    )
    bridge_lines = [
        f"{page.url}  (links to {page.orphans:,} of them)" if page.orphans else page.url
        for page in result.bridge_pages
    ]
    removed_section = _format_section(removed_title, result.removed_urls, result.removed)
    orphaned_section = _format_section(orphaned_title, result.orphaned_urls, result.orphaned)
    paragraphs = [
        removed_section or "No page would leave the index.",
        orphaned_section or "No page would be cut off.",
        _format_section("The bridge to them:", bridge_lines, result.bridges),
    ]
    if result.alternative:
        rule = _format_setting(result.alternative.setting, result.alternative.values)
        paragraphs.append(
            f"This keeps the bridge out of the index, and still follows its links:\n  {rule}"
        )
    paragraphs += [_format_forecast_counts(result), "Nothing was changed."]
    return "\n\n".join(filter(None, paragraphs))


def _format_forecast_counts(result: types.WhatIfResult) -> str:
    counts = {
        "Pages whose exact text no indexed page would have": result.lost,
        "Duplicates that would be indexed instead of another page": result.promoted,
        "Queued URLs that would be cut off": result.orphaned_unfetched,
        "URLs not fetched yet, whose links may lead to more": result.unfetched,
    }
    lines = [f"URLs in a crawl from scratch: {result.fetches_before:,} -> {result.fetches_after:,}"]
    lines += [f"{label}: {count:,}" for label, count in counts.items() if count]
    return "\n".join(lines)
