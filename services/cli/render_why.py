"""The text form of `why`."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..api import types

_RECORD_FIELDS = (
    *("title", "http_status", "content_type", "size", "language"),
    *("last_crawled", "last_modified", "next_crawl", "crawl_frequency", "pagerank", "inlinks"),
    *("auth_method", "display_url", "datasource", "feed_type", "preview_status", "preview_detail"),
)
_PRINCIPAL_FIELDS = ("permitted_users", "permitted_groups", "denied_users", "denied_groups")
_MAX_PATH_LENGTH = 12


def format_explanation(
    result: types.UrlExplanation, live_fetches: Sequence[types.LiveFetch] = ()
) -> str:
    fields = {name: getattr(result, name) for name in _RECORD_FIELDS}
    sections = {
        "Checklist": [line for step in result.checklist for line in _format_step(step, result.url)],
        "Record": [f"{name:<15} {value}" for name, value in fields.items() if value is not None],
        "Extracted": _format_extraction(result),
        "Metadata": [f"{name}: {'; '.join(values)}" for name, values in result.metadata.items()],
        "Access lists": [line for acl in result.acl for line in _format_acl(acl)],
        "Reached by": _format_path(result.path),
        "Attempts": [_format_attempt(attempt) for attempt in result.history],
        "Dead ends that may hide it": [
            f"{page.url}  ({page.reason})" for page in result.blocked_by
        ],
        "Likely parents": [_format_parent(page) for page in result.likely_parents],
        "Similar URLs": [f"{page.url}  ({page.reason})" for page in result.near_matches],
        "Fetched just now": [_format_live_fetch(fetch) for fetch in live_fetches],
    }
    paragraphs = [f"{result.url}\n  {result.status}, {result.reason}"]
    paragraphs += ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    fix_line = f"\nFix: {result.fix}" if result.fix else ""
    return "\n\n".join([*paragraphs, result.explanation + fix_line])


def _format_step(step: types.ChecklistStep, url: str) -> list[str]:
    answer = {True: "yes", False: "NO ", None: " - "}[step.passed]
    detail = f"  {step.detail}" if step.detail else ""
    lines = [f"{answer}  {step.question}{detail}"]
    if step.span:
        start, end = step.span
        lines += [f"       {url}", f"       {' ' * start}{'^' * (end - start)}"]
    return lines


def _format_extraction(result: types.UrlExplanation) -> list[str]:
    extraction = result.extraction
    if not extraction:
        return []
    boilerplate_size = f"{extraction.boilerplate_length:,} characters"
    fields = [
        ("chosen", extraction.method_description),
        ("main content", f"{extraction.text_length:,} characters"),
        ("", extraction.text_excerpt),
        ("left out", extraction.method and boilerplate_size),
        ("", extraction.boilerplate_excerpt),
        ("headings", extraction.heading_count),
        ("description", extraction.description),
        *(("metadata", f"{name}: {'; '.join(each)}") for name, each in extraction.metadata.items()),
        *(("not read", part) for part in extraction.unread_parts),
        ("note", extraction.restriction),
        ("document", result.indexed and f"crawlsight document {shlex.quote(result.url)}"),
    ]
    return [f"{label:<15} {value}" for label, value in fields if value]


def _format_acl(acl: types.AclRow) -> list[str]:
    lines = [f"{acl.url}  ({acl.inheritance_type})"]
    if acl.permitted_users is None:
        lines.append("  principals        shown only with the operator's token in CRAWLSIGHT_TOKEN")
    for field in _PRINCIPAL_FIELDS:
        label = field.replace("_", " ")
        lines += [f"  {label:<16}  {principal}" for principal in getattr(acl, field) or ()]
    if acl.inherit_from:
        lines.append(f"  inherits from     {acl.inherit_from}")
    return lines


def _format_path(urls: list[str]) -> list[str]:
    if len(urls) < 2:
        return []
    if len(urls) > _MAX_PATH_LENGTH:
        urls = [*urls[:3], f"({len(urls) - 6} more)", *urls[-3:]]
    return [f"   {urls[0]}", *(f"-> {url}" for url in urls[1:])]


def _format_parent(page: types.LikelyParent) -> str:
    crawl_text = f"crawled {page.last_crawled}" if page.last_crawled else "not crawled yet"
    return f"{page.url}  ({crawl_text}; due {page.next_crawl or 'when you next crawl'})"


def _format_live_fetch(fetch: types.LiveFetch) -> str:
    link_texts = {True: "; has the link", False: "; does not have the link", None: ""}
    return f"{fetch.url}  ({fetch.reason or 'read'}{link_texts[fetch.has_link]})"


def _format_attempt(attempt: types.AttemptRow) -> str:
    line = f"{attempt.time}  {attempt.reason or attempt.change or 'read'}"
    detail = attempt.detail or (attempt.http_status and f"HTTP {attempt.http_status}")
    return f"{line}: {detail}" if detail else line
