"""Finds the record of a URL as a user pastes it, and the records of similar URLs."""

import re

from ...common.errors import UsageError
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, create_invalid_url_key, has_scheme, parse_user_url
from ...common.policy.session_ids import remove_session_parameter
from ..projection.keys import compute_fuzzy_url_hash
from ..projection.snapshot import ProjectionSnapshot

_MAX_NEAR_MATCHES = 10
_MAX_REDIRECT_HOPS = 25
# Mail and chat programs put these around a URL. The last two are invisible.
_ENCLOSING_CHARACTERS = "<>\"'`“”\u200b\ufeff"
# This may have been copied from the surrounding sentence, or may be part of the URL.
_TRAILING_PUNCTUATION = re.compile(r"(?:[.,;:!)]|%20){1,5}$")


def is_bare_path(user_url: str) -> bool:
    return user_url.startswith("/") and not user_url.startswith("//")


def list_candidate_keys(snapshot: ProjectionSnapshot, user_url: str) -> list[str]:
    """Returns the keys that the URL's record may have, the most likely first."""
    variants = _list_absolute_variants(snapshot, user_url)
    urls = list(filter(None, map(parse_user_url, variants)))
    # The key of a fed document includes the fragment.
    fragment_urls = [parse_user_url(each.replace("#", "%23")) for each in variants if "#" in each]
    fed_urls = [url for url in [*fragment_urls, *urls] if url and _is_fed_url(snapshot, url)]
    rewritten_urls = [snapshot.policy.rewrite_url(url) for url in urls]
    sessionless_urls = map(remove_session_parameter, rewritten_urls)
    keys = [*fed_urls, *rewritten_urls, *sessionless_urls, *urls, create_invalid_url_key(user_url)]
    return list(dict.fromkeys(keys))


def _list_absolute_variants(snapshot: ProjectionSnapshot, user_url: str) -> list[str]:
    text = user_url.strip().strip(_ENCLOSING_CHARACTERS)
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if not text:
        return []
    if is_bare_path(text):
        origins = list(snapshot.policy.start_origins)
        return [origins[0] + text] if len(origins) == 1 else []
    return [text] if has_scheme(text) else [text, f"https://{text.removeprefix('//')}"]


def _is_fed_url(snapshot: ProjectionSnapshot, url: str) -> bool:
    record = snapshot.get_record(url)
    return record is not None and record.source == "feed"


def resolve_record(snapshot: ProjectionSnapshot, user_url: str) -> UrlRecord:
    """For a URL that was never seen, returns a placeholder record with the status "unseen"."""
    keys = list_candidate_keys(snapshot, user_url)
    for key in keys:
        record = snapshot.get_record(key)
        if record:
            return record
    valid_urls = [key for key in keys if parse_user_url(key) == key]
    if not valid_urls:
        raise UsageError(f"{user_url!r} is not a URL")
    url = next(filter(snapshot.policy.find_owner, valid_urls), valid_urls[0])
    owner = snapshot.policy.find_owner(url)
    return UrlRecord(
        url=url,
        status="unseen",
        reason="not_linked",
        crawler=owner.name if owner else "",
        secured=snapshot.policy.is_secured(url),
    )


def find_near_matches(snapshot: ProjectionSnapshot, url: str) -> list[UrlRecord]:
    if not url.startswith(WEB_SCHEMES):
        return []
    url_hashes = map(compute_fuzzy_url_hash, (url, _TRAILING_PUNCTUATION.sub("", url)))
    rows = snapshot.execute_query(
        "SELECT url FROM urls WHERE likeness IN (?, ?) AND url != ? LIMIT ?",
        [*url_hashes, url, _MAX_NEAR_MATCHES],
    )
    records = snapshot.tables.get_records([similar_url for (similar_url,) in rows])
    return sorted(records, key=lambda record: (not record.indexed, record.url))


def get_redirect_chain(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[UrlRecord]:
    """Returns `record` and its redirect targets, up to the end of the chain or a loop."""
    chain = {record.url: record}
    while record.outcome and record.outcome.redirect_to and len(chain) < _MAX_REDIRECT_HOPS:
        target = snapshot.get_record(record.outcome.redirect_to)
        if not target or target.url in chain:
            break
        chain[target.url] = target
        record = target
    return list(chain.values())


def get_final_record(snapshot: ProjectionSnapshot, url: str) -> UrlRecord | None:
    """Returns the record at the end of the URL's redirects, or the one at which they fail."""
    record = snapshot.get_record(url)
    if not record:
        return None
    chain = get_redirect_chain(snapshot, record)
    return next((hop for hop in chain if hop.reason != "redirect"), chain[-1])
