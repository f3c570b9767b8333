"""Every check that a URL must pass to be indexed, with its result."""

from msgspec import UNSET, Struct, UnsetType

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES
from ...common.policy.crawl_policy import AdmissionCheck, check_robots
from ..projection.record_writer import get_representative_url, get_type_and_size
from ..projection.snapshot import ProjectionSnapshot
from .permissions import Permissions

_QUESTIONS = {
    "indexed": "Is it in the index?",
    "fed": "Did a feed bring it?",
    "invalid_url": "Is it a valid URL?",
    "out_of_scope": "Is it in scope?",
    "do_not_crawl": "Is it clear of do_not_crawl?",
    "file_type": "Is it a file type to download?",
    "infinite_space": "Is it outside any URL trap?",
    "url_too_long": "Is it within max_url_length?",
    "too_deep": "Is it within max_depth?",
    "robots": "Does robots.txt allow it?",
    "linked": "Does a followable link lead to it?",
    "fetched": "Was it fetched?",
    "redirect": "Is it a page, not a redirect?",
    "converted": "Did it give any text?",
    "noindex": "May it be indexed?",
    "soft_404": "Is it a real page, not an error page?",
    "canonical": "Is it its own canonical?",
    "duplicate": "Is it the original, not a duplicate?",
    "secured": "May everyone see it in search?",
    "withheld": "May its stored text be shown?",
}
_CONVERSION_FAILURES = ("conversion_failed", "unsupported_type")


class ChecklistStep(Struct):
    step: str
    question: str
    # None for a step that the URL did not reach.
    passed: bool | None
    detail: str | None
    # The start and end index of the part of the URL that a pattern matched, and that part.
    span: list[int] | UnsetType = UNSET
    matched: str | UnsetType = UNSET


def evaluate_rule_steps(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[AdmissionCheck]:
    """Runs the frontier's admission checks, under the current rules."""
    checks = snapshot.policy.list_checks(record.url, record.depth, not record.needs_scope)
    is_web_page = record.url.startswith(WEB_SCHEMES) and record.source == "web"
    robots = snapshot.get_robots(record.url, record.crawler) if is_web_page else None
    if robots:
        checks.append(check_robots(robots, record.url))
    return checks


def build_checklist(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[ChecklistStep]:
    steps = [_create_step("indexed", record.indexed)]
    if record.source == "feed":
        steps.append(_build_feed_step(record))
    else:
        steps += _list_rule_steps(snapshot, record)
        steps.append(_build_link_step(record))
        steps += _list_fetch_steps(record)
    conversion_step = _build_conversion_step(record)
    steps.append(conversion_step)
    steps += _list_index_steps(snapshot, record, is_converted=bool(conversion_step.passed))
    return steps + _list_access_steps(snapshot, record)


def _create_step(name: str, passed: bool | None, detail: str | None = None) -> ChecklistStep:
    return ChecklistStep(name, _QUESTIONS[name], passed, detail or None)


def _build_feed_step(record: UrlRecord) -> ChecklistStep:
    if record.is_dropped:
        return _create_step("fed", False, record.detail)
    attributes = record.feed_attributes
    return _create_step("fed", True, f"of {attributes.datasource}" if attributes else None)


def _list_rule_steps(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[ChecklistStep]:
    steps = []
    for check in evaluate_rule_steps(snapshot, record):
        if check.passed and check.reason == record.reason and record.status == "excluded":
            # It was excluded for a cause that is not in the URL, or under earlier rules.
            steps.append(_create_step(check.reason, False, record.detail))
            continue
        step = _create_step(check.reason, check.passed, check.detail)
        if check.span:
            step.span = list(check.span)
            step.matched = record.url[slice(*check.span)]
        steps.append(step)
    if record.url.startswith(WEB_SCHEMES) and all(each.step != "robots" for each in steps):
        steps.append(_create_step("robots", None, "it has not been read"))
    return steps


def _build_link_step(record: UrlRecord) -> ChecklistStep:
    if record.is_dropped:
        is_fed = record.feed_attributes is not None
        detail = record.detail if is_fed else "the last full crawl found no way to it"
        return _create_step("linked", False, detail)
    rejection = record.link_rejection
    if rejection and (rejection.reason == "nofollow" or record.status == "unseen"):
        return _create_step("linked", False, rejection.detail)
    if record.status == "unseen":
        return _create_step("linked", False, "no link to it was found")
    if record.is_listed_by_feed:
        return _create_step("linked", True, "a feed lists it")
    if record.referrer:
        return _create_step("linked", True, f"from {record.referrer}")
    return _create_step("linked", True, "it is a start URL or a known sitemap")


def _list_fetch_steps(record: UrlRecord) -> list[ChecklistStep]:
    outcome = record.outcome
    is_fetched: bool | None = None
    detail = "it is waiting in the queue" if record.reason == "waiting" else ""
    if outcome and outcome.reason not in ("robots", "deleted"):
        has_unparsed_body = outcome.reason in _CONVERSION_FAILURES or bool(outcome.content_type)
        is_fetched = (
            has_unparsed_body or not outcome.reason or REASONS[outcome.reason].status == "crawled"
        )
        status_text = f"HTTP {outcome.http_status}" if outcome.http_status else ""
        detail = status_text if is_fetched else outcome.detail
    if outcome and outcome.redirect_to:
        redirect_step = _create_step("redirect", False, f"to {outcome.redirect_to}")
    else:
        redirect_step = _create_step("redirect", is_fetched or None)
    return [_create_step("fetched", is_fetched, detail), redirect_step]


def _build_conversion_step(record: UrlRecord) -> ChecklistStep:
    outcome, metadata = record.outcome, record.metadata
    media_type, size = get_type_and_size(record)
    if outcome and outcome.content_type:
        is_converted, detail = False, outcome.detail
    elif metadata and metadata.noindex_reason == "no_text":
        is_converted = False
        detail = record.detail if record.reason == "no_text" else metadata.noindex_detail
    elif metadata:
        is_converted, detail = True, f"{media_type}, {size:,} bytes"
        if metadata.scanned_page_count and record.reason == "indexed" and record.detail:
            detail += f"; {record.detail}"
    else:
        is_converted, detail = False, ""
    has_body = bool(media_type) and not (outcome and outcome.redirect_to)
    return _create_step("converted", is_converted if has_body else None, detail)


def _list_index_steps(
    snapshot: ProjectionSnapshot, record: UrlRecord, *, is_converted: bool
) -> list[ChecklistStep]:
    """A step fails if it has a cause in `failures`."""
    metadata = record.metadata
    pattern = snapshot.policy.find_no_index_pattern(record.url, record.crawler)
    failures = dict.fromkeys(("noindex", "soft_404", "canonical", "duplicate"), "")
    if pattern:
        failures["noindex"] = f"no_index: {pattern}"
    if metadata and metadata.noindex_detail and metadata.noindex_reason in ("noindex", "soft_404"):
        failures[metadata.noindex_reason] = metadata.noindex_detail
    if not record.is_canonicalized:
        failures["duplicate"] = get_representative_url(record)
    elif metadata:
        failures["canonical"] = metadata.canonical
    return [
        _create_step(name, False if cause else is_converted or None, cause)
        for name, cause in failures.items()
    ]


def _list_access_steps(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[ChecklistStep]:
    steps = []
    if record.secured:
        if Permissions(snapshot).get_acl_chain(record).acls:
            cause = "it has an access list"
        elif record.is_marked_secured:
            cause = "a feed marks it as secured"
        elif record.file_root:
            cause = "its crawler's files are not public"
        else:
            cause = "it is behind a login"
        steps.append(_create_step("secured", False, cause))
    if record.withheld:
        steps.append(_create_step("withheld", False, "access is denied"))
    return steps
