"""The text form of the reports about URLs, and of a report that has none of its own."""

import json
from typing import TYPE_CHECKING

from msgspec import to_builtins

if TYPE_CHECKING:
    from ..api import types

TREE_HEADING = "  crawled    errors  excluded    queued   indexed"


def format_fields(row: object) -> str:
    """Gives a line for each field that is not null. A value other than a string is JSON."""
    lines = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}\n"
        for name, value in to_builtins(row).items()
        if value is not None
    ]
    return "".join(lines)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_columns(row: object, heading: str) -> str:
    """The words of `heading` name integer attributes of `row`. Zero is shown as a dot."""
    return " ".join(f"{getattr(row, name) or '.':>9}" for name in heading.split())


def format_url_row(row: types.UrlRow) -> str:
    note = row.redirect_to if row.reason == "redirect" else row.detail
    line = f"{row.status:<8}  {row.reason:<18}  {row.url}"
    return f"{line}  ({note})" if note else line


def format_search_hit(hit: types.SearchHit) -> str:
    note = "  (matches only outside its main content)" if hit.boilerplate_only else ""
    return f"{hit.title or '(no title)'}{note}\n  {hit.url}\n  {hit.snippet}\n"


def format_tree_row(row: types.TreeRow) -> str:
    line = f"{format_columns(row, TREE_HEADING)}  {row.prefix}"
    return f"{line}  ({row.reason})" if row.kind == "file" else line


def format_broken_link(row: types.BrokenLinkRow) -> str:
    lines = [f"{row.url}  ({row.reason})", *(f"  on {url}" for url in row.linked_from)]
    remaining_count = row.inlinks - len(row.linked_from)
    if remaining_count:
        lines.append(f"  on {remaining_count:,} more pages")
    return "\n".join(lines)


def format_redirect_chain(row: types.RedirectChainRow) -> str:
    return "\n  -> ".join(hop.url for hop in row.hops) + f"  ({row.hops[-1].reason})"


def format_duplicate_group(row: types.DuplicateGroupRow) -> str:
    heading = f"{row.url}  ({format_count(row.duplicates, 'duplicate')})"
    return "\n".join([heading, *(f"  {example.url}" for example in row.examples)])


def format_stranded_page(page: types.StrandedPage) -> str:
    if not page.referrer:
        return f"{page.url}  (was a start URL)"
    reason = page.referrer_reason
    referrer_state = "" if reason in (None, "indexed") else f", which is now {reason}"
    return f"{page.url}  (found on {page.referrer}{referrer_state})"


def format_content_types(counts: types.ContentTypeCounts) -> str:
    line_format = "{:>11,} URLs {:>17,} bytes  {}"
    type_lines = [line_format.format(row.urls, row.bytes, row.content_type) for row in counts.types]
    size_lines = [line_format.format(row.urls, row.bytes, row.size) for row in counts.sizes]
    return "\n".join([*type_lines, "", *size_lines])


def format_host(row: types.HostRow) -> str:
    return f"{row.host}  {row.queued:,} queued, {row.in_flight} in flight. {row.waiting_for}"
