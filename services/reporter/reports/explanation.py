"""Builds the sentences of `why`: what happened to a URL, and how to fix it."""

from ...common.model.crawl_state import CrawlerState
from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, get_origin
from ..projection.snapshot import ProjectionSnapshot
from .explanation_templates import (
    FEED_EXPLANATIONS,
    FILE_EXPLANATIONS,
    REASON_EXPLANATIONS,
    SCRIPT_SHELL_EXPLANATION,
    Explanation,
)
from .fetch_blockers import find_fetch_blocker
from .hosts import describe_host_delay
from .permissions import AclChain
from .scope_advice import build_follow_line
from .url_rows import format_rfc3339
from .why_rows import DeadEnd, UrlExplanation

_UNREACHED_REASONS = ("not_linked", "blocked_parent", "waiting")


def build_explanation(
    snapshot: ProjectionSnapshot, record: UrlRecord, result: UrlExplanation, acl_chain: AclChain
) -> Explanation:
    """`result` has every field set except `explanation` and `fix`."""
    is_unseen = record.status == "unseen"
    if is_unseen and record.url == f"{get_origin(record.url)}/robots.txt":
        text = "A robots.txt file is read for its rules, and gets no record of its own."
        fix = None
    else:
        explanation = _explain_reason(snapshot, record, result)
        explanation = _append_queue_state(snapshot, record, result.reason, explanation)
        text, fix = _append_index_state(record, explanation)
    if record.indexed and record.secured:
        security_text, fix = _explain_security(record, acl_chain)
        text += f" {security_text}"
    if not is_unseen:
        if snapshot.crawl_state.rules_version < snapshot.policy.version:
            text += " The rules have changed since; the next crawl evaluates it again."
        return Explanation(text, fix)
    purge = snapshot.crawl_state.find_purge(record.url)
    if purge:
        text += f" The URLs under its prefix were purged at {format_rfc3339(purge.requested_at)}."
    if result.near_matches:
        text += f" A similar URL is known: {result.near_matches[0].url}"
    return Explanation(text, fix)


def _explain_reason(
    snapshot: ProjectionSnapshot, record: UrlRecord, result: UrlExplanation
) -> Explanation:
    reason = result.reason
    if reason == "blocked_parent":
        return explain_dead_end(snapshot, result.blocked_by[0], is_confirmed=False)
    text, fix = _select_template(record, reason)
    matched = next((step.matched for step in result.checklist if step.step == reason), None)
    values = {
        "detail": record.detail,
        "matched": f", which matches `{matched}`" if matched and matched != record.detail else "",
        "target": result.redirect_to if reason == "redirect" else result.duplicate_of,
    }
    if reason == "out_of_scope" and record.url.startswith(WEB_SCHEMES):
        values["follow"] = build_follow_line(snapshot, "", record.url)
    elif reason == "out_of_scope":
        # No `follow` pattern admits a URL of another scheme.
        fix = None
    return Explanation(text.format_map(values), fix and fix.format_map(values))


def _select_template(record: UrlRecord, reason: str) -> Explanation:
    if record.source == "feed" and reason in FEED_EXPLANATIONS:
        return FEED_EXPLANATIONS[reason]
    if record.file_root and record.status == "error" and reason in FILE_EXPLANATIONS:
        return FILE_EXPLANATIONS[reason]
    if record.metadata and record.metadata.is_script_shell and reason in ("no_text", "indexed"):
        return SCRIPT_SHELL_EXPLANATION
    return REASON_EXPLANATIONS[reason]


def _append_queue_state(
    snapshot: ProjectionSnapshot, record: UrlRecord, reason: str, explanation: Explanation
) -> Explanation:
    """Adds what delays the URL's fetch or its discovery."""
    text, fix = explanation
    delay_text = describe_host_delay(snapshot, record.url) if reason == "waiting" else None
    if delay_text:
        text += f" {delay_text}"
    blocker = find_fetch_blocker(snapshot, record) if record.pending else None
    if blocker:
        text += f" {blocker.explanation}"
        if reason == "waiting":
            fix = blocker.fix
    elif reason in _UNREACHED_REASONS and has_crawl_ended_early(snapshot, record):
        stopped_by = _get_crawler_state(snapshot, record).run.stopped_by
        cause = f" ({stopped_by})" if stopped_by else ""
        text += f" The crawl stopped early{cause}, with URLs still queued."
        if reason != "blocked_parent":
            fix = "Run `crawlsight crawl` to finish the crawl."
    elif reason == "not_linked" and snapshot.is_crawl_running:
        text += " The crawl is still running, and may yet find it."
    return Explanation(text, fix)


def _append_index_state(record: UrlRecord, explanation: Explanation) -> Explanation:
    """Adds why an earlier copy of the page is still in the index."""
    text, fix = explanation
    if record.withheld:
        text += " Its stored text is withheld until the page can be read again."
        if record.removal_state == "held":
            fix = (
                "If only the crawler is blocked, run `crawlsight removals --release HOST`. "
                "If the pages are private for good, run `crawlsight removals --confirm HOST`."
            )
    elif record.removal_state == "held":
        text += (
            " Much of its host is leaving the index at once, so its last good copy is held there."
        )
        fix = "Repair the site and recrawl it, or run `crawlsight removals --confirm`."
    elif record.indexed and record.status == "error":
        text += " Its last good copy stays in the index."
    return Explanation(text, fix)


def explain_dead_end(
    snapshot: ProjectionSnapshot, dead_end: DeadEnd, *, is_confirmed: bool
) -> Explanation:
    """is_confirmed means that a live fetch found the link behind dead_end."""
    url, reason = dead_end.url, dead_end.reason
    if REASONS[reason].status == "crawled":
        cause, template = "an empty JavaScript shell", SCRIPT_SHELL_EXPLANATION
    else:
        cause, template = REASONS[reason].description, REASON_EXPLANATIONS[reason]
        if dead_end.detail:
            cause += f": {dead_end.detail}"
    relation = "the link to it is behind" if is_confirmed else "the way to it is probably through"
    follow_line = build_follow_line(snapshot, "", url) if reason == "out_of_scope" else ""
    dead_end_fix = (template.fix or "").format(follow=follow_line)
    return Explanation(
        f"It was never found, because {relation} {url}, which is a dead end ({cause}).",
        f"Link to it from a crawled page or a sitemap, or open the dead end. {dead_end_fix}",
    )


def _explain_security(record: UrlRecord, chain: AclChain) -> Explanation:
    if record.connector and record.connector.error:
        return Explanation(
            "Search shows it to nobody, because its connector's headers could not be read "
            f"({record.connector.error}).",
            "Correct the connector's response, and recrawl this URL.",
        )
    if chain.problem:
        return Explanation(
            f"It is secured, and search shows it to nobody, because {chain.problem}.",
            "Feed the lists of its chain, each parent with an inheritance-type.",
        )
    if chain.acls:
        return Explanation(
            "It is secured, so search shows it only to those whom its access lists permit.",
            "To search as one of them, give --user and --group.",
        )
    if record.is_secured_target:
        return Explanation(
            f"The secured page {record.secured_by} leads to it and no public page links to it, "
            "so search leaves it out.",
            "To show it to everyone, link to it from a public page or make it a start URL.",
        )
    if record.is_secured_by_header:
        return Explanation(
            "Its connector marked it as secure and gives no access list, so search leaves it out.",
            "Have the connector send a list, or X-Gsa-Serve-Security: public.",
        )
    if record.is_deny_all:
        return Explanation(
            "A feed secured it, or a URL that leads to it, and it has no access list of its own, "
            "so search leaves it out.",
            "Feed this URL with an <acl>, or without one to show it to everyone.",
        )
    if record.feed_attributes and record.feed_attributes.is_secured:
        return Explanation(
            "Its feed marks it as secured but gives no access list, so search leaves it out.",
            "Feed it with an <acl>, or again without one and with authmethod none.",
        )
    if record.file_root:
        return Explanation(
            "Files are secured, so search leaves it out.",
            "To show its crawler's files to everyone, set public = true on that crawler.",
        )
    return Explanation(
        "It is behind a login, so search leaves it out.",
        "To show it to everyone, set public = true on its [[credentials]] entry.",
    )


def has_crawl_ended_early(snapshot: ProjectionSnapshot, record: UrlRecord) -> bool:
    if record.source == "feed":
        return False
    crawler_state = _get_crawler_state(snapshot, record)
    run = crawler_state.run
    if run.is_active and snapshot.has_running_services:
        return False
    if run.is_active and run.is_continuous:
        return crawler_state.stage != "done"
    return run.state != "complete"


def _get_crawler_state(snapshot: ProjectionSnapshot, record: UrlRecord) -> CrawlerState:
    return snapshot.crawl_state.get_crawler_state(snapshot.policy.get_fetching_crawler(record))
