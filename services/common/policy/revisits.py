"""Estimates how often a URL changes, and computes the time of its next visit.

A visit rate proportional to the change rate gives a staler index than a fixed interval does,
because the visits go to pages that are stale again at once. The revisit interval is therefore
proportional to the square root of the change interval.
"""

import math

from ..model.clock import is_at_or_after
from ..model.document_metadata import DocumentMetadata
from ..model.record import UrlRecord
from ..model.scheduling import RevisitState
from .crawler_policy import CrawlerPolicy
from .weekly_schedule import SECONDS_PER_DAY

# The delays after a page's first, second and later failures. The last one repeats.
RETRY_DELAYS = (600.0, 3600.0, 6 * 3600.0, float(SECONDS_PER_DAY))
MIN_FAILURES_TO_EXPIRE = 5
# The prior change interval of a page without a modification time, as a multiple of min_revisit.
_DEFAULT_PRIOR_FACTOR = 24
# The weight of the prior, as a number of observed changes.
_PRIOR_WEIGHT = 0.5
# Each change multiplies the weight of earlier observations by one of these. The second applies if
# the previous visit also found a change.
_DECAY = 0.85
_CONSECUTIVE_CHANGE_DECAY = 0.6
# After this many false hints, a sitemap's dates are ignored until the page really changes.
_MAX_FALSE_HINTS = 2


def estimate_change_interval(record: UrlRecord, crawler: CrawlerPolicy) -> float:
    """Returns the expected number of seconds between two changes."""
    state = record.revisit_state
    if state and state.change_count:
        return state.observed_seconds / state.change_count
    outcome = record.outcome
    return _get_prior_interval(record.metadata, outcome.at if outcome else 0.0, crawler)


def _get_prior_interval(
    metadata: DocumentMetadata | None, fetched_at: float, crawler: CrawlerPolicy
) -> float:
    """Uses the page's age, unless the server sets Last-Modified to the time of each response."""
    age = fetched_at - metadata.modified_at if metadata and metadata.modified_at else 0.0
    return age if age > 60 else _DEFAULT_PRIOR_FACTOR * crawler.settings.min_revisit


def record_visit(
    record: UrlRecord, crawler: CrawlerPolicy, visited_at: float, *, has_changed: bool
) -> None:
    """Call this for a visit that got a response, before its attempt is added to `record`."""
    previous_outcome = record.outcome
    if not previous_outcome:
        return
    state = record.revisit_state = record.revisit_state or RevisitState()
    if has_changed:
        state.false_hint_count = 0
    elif state.is_hinted:
        state.false_hint_count += 1
    if not state.failure_count:
        if not state.change_count:
            prior_interval = _get_prior_interval(record.metadata, previous_outcome.at, crawler)
            state.change_count = _PRIOR_WEIGHT
            state.observed_seconds = _PRIOR_WEIGHT * prior_interval
        elapsed_seconds = max(visited_at - previous_outcome.at, 0.0)
        if has_changed:
            decay = _CONSECUTIVE_CHANGE_DECAY if state.has_changed else _DECAY
            state.change_count = state.change_count * decay + 1
            # On average the change occurred halfway, and later changes were not observable.
            state.observed_seconds = state.observed_seconds * decay + elapsed_seconds / 2
        else:
            state.observed_seconds += elapsed_seconds
    state.has_changed = has_changed
    state.is_hinted = False
    state.failure_count = 0
    state.failing_since = 0.0
    state.redirected_to = ""


def record_failure(record: UrlRecord, crawler: CrawlerPolicy, failed_at: float) -> bool:
    """Returns True once the page has failed for so long that its last good document expires."""
    state = record.revisit_state = record.revisit_state or RevisitState()
    previous_outcome = record.outcome
    if previous_outcome and previous_outcome.reason == "redirect":
        state.redirected_to = previous_outcome.redirect_to
    state.failure_count += 1
    state.failing_since = min(state.failing_since or failed_at, failed_at)
    is_past_limit = failed_at >= state.failing_since + crawler.settings.keep_failing_for
    return is_past_limit and state.failure_count >= MIN_FAILURES_TO_EXPIRE


def record_listed_date(record: UrlRecord, listed_date: float, now: float) -> bool:
    """Stores a modification time from a sitemap or directory listing. False if it is not newer."""
    state = record.revisit_state or RevisitState()
    if is_at_or_after(state.listed_date, listed_date, now):
        return False
    outcome = record.outcome
    # A date without a time of day can advance and still be earlier than the last visit.
    if outcome and (state.listed_date or not is_at_or_after(outcome.at, listed_date, now)):
        state.is_hinted = True
    state.listed_date = listed_date
    record.revisit_state = state
    return True


def _has_trusted_hint(record: UrlRecord, state: RevisitState) -> bool:
    is_trusted = record.source == "file" or state.false_hint_count < _MAX_FALSE_HINTS
    return state.is_hinted and is_trusted


def compute_revisit_interval(record: UrlRecord, crawler: CrawlerPolicy) -> float:
    """Returns the seconds between visits, before retries, hints and held removals shorten it."""
    min_revisit = crawler.settings.min_revisit
    max_revisit = crawler.settings.max_revisit
    if crawler.recrawl_often.find_pattern(record.url):
        return min_revisit
    if crawler.recrawl_rarely.find_pattern(record.url):
        return max_revisit
    change_interval = estimate_change_interval(record, crawler)
    state = record.revisit_state
    if state and state.failure_count and not record.metadata and record.outcome:
        change_interval = max(change_interval, record.outcome.at - state.failing_since)
    return min(max(math.sqrt(min_revisit * change_interval), min_revisit), max_revisit)


def is_crawl_once_done(record: UrlRecord) -> bool:
    """Whether a feed or a connector set `crawl_once`, and the URL has been fetched."""
    is_set_by_feed = record.feed_attributes and record.feed_attributes.crawl_once
    is_set_by_connector = record.connector and record.connector.crawl_once
    return bool((is_set_by_feed or is_set_by_connector) and record.metadata)


def compute_next_visit(record: UrlRecord, crawler: CrawlerPolicy) -> float | None:
    """Returns None for a URL that is not revisited automatically."""
    outcome = record.outcome
    if not outcome or record.is_inactive or not record.is_fetchable or is_crawl_once_done(record):
        return None
    state = record.revisit_state
    failure_count = state.failure_count if state else 0
    is_hinted = state is not None and _has_trusted_hint(record, state)
    delay = compute_revisit_interval(record, crawler)
    if failure_count and (record.metadata or failure_count < len(RETRY_DELAYS)):
        retry_delay = RETRY_DELAYS[min(failure_count, len(RETRY_DELAYS)) - 1]
        delay = min(retry_delay, crawler.settings.max_revisit)
    elif is_hinted and not crawler.recrawl_rarely.find_pattern(record.url):
        delay = crawler.settings.min_revisit
    elif record.removal_state == "held":
        delay = min(delay, RETRY_DELAYS[-2])
    return outcome.at + delay
