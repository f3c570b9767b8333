"""The access check. Every interface calls it before it outputs stored text or a title.

Version 0.1 stored no denial flag, so the check also derives denials from a record's attempts.
"""

from ..model import causes
from ..model.attempt import Attempt
from ..model.record import UrlRecord

_FORBIDDEN = 403
_PROXY_AUTHENTICATION_REQUIRED = 407
_UNAVAILABLE_FOR_LEGAL_REASONS = 451


def may_disclose_text(record: UrlRecord, *, is_authorized: bool = False) -> bool:
    """`is_authorized` means that the recipient may read `record` if it is secured."""
    return (is_authorized or not record.secured) and not is_withheld(record)


def may_serve_copy(record: UrlRecord) -> bool:
    """For cached copies, previews and WARC. `Document.no_archive` also forbids them."""
    metadata = record.metadata
    if not metadata or record.is_inactive or record.status == "excluded":
        return False
    outcome = record.outcome
    if record.removal_state == "held" and outcome and not outcome.reason and not metadata.is_denied:
        # The held removal restored an older version, and the current one may have noindex.
        return False
    # While a page fails, `reason` names the failure and not its no_index pattern.
    is_indexable = record.indexed or record.duplicate_group or record.is_canonicalized
    matches_no_index = record.status == "error" and not (is_indexable or metadata.noindex_reason)
    if matches_no_index or "noindex" in (record.reason, metadata.noindex_reason):
        return False
    return may_disclose_text(record)


def is_withheld(record: UrlRecord) -> bool:
    """Whether `record` has text that nobody may read, because its source denies access."""
    if record.withheld:
        return True
    return record.metadata is not None and not record.metadata.is_denied and has_denial(record)


def redact_record(record: UrlRecord) -> UrlRecord:
    """Returns `record`, or if it is withheld, a copy without the fields that quote the page."""
    return record.copy_as_withheld() if is_withheld(record) else record


def has_denial(record: UrlRecord, *, has_proxy: bool = True) -> bool:
    """Whether an attempt was denied since the last one that succeeded."""
    for attempt in reversed(record.attempts):
        if not attempt.reason:
            return False
        if is_denial(attempt, is_secured=record.secured, has_proxy=has_proxy):
            return True
    return False


def is_denial(attempt: Attempt, *, is_secured: bool, has_proxy: bool) -> bool:
    """Whether the source denied access, as opposed to a network, proxy or login failure."""
    if attempt.http_status == _UNAVAILABLE_FOR_LEGAL_REASONS:
        return True
    if attempt.reason == "conversion_failed":
        return attempt.cause == causes.PASSWORD_PROTECTED
    if attempt.reason == "connection":
        # Only a file:// start URL has this cause. Any other error there is an outage.
        return attempt.cause == causes.PERMISSION_DENIED
    if attempt.reason != "auth_required":
        return False
    if attempt.http_status == _PROXY_AUTHENTICATION_REQUIRED:
        return not has_proxy
    if not attempt.auth_method:
        return True
    if is_secured:
        # An expired password does not change who may read a page that was never public.
        return attempt.http_status == _FORBIDDEN
    # Without a status, the login failed before the page was requested.
    return attempt.http_status != 0
