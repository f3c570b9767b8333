"""Tells the pages that name a URL as their canonical whether that URL can represent them.

A page and its canonical may be in different partitions, so they communicate by events.
"""

from dataclasses import dataclass, field

from ...common.model.events import CanonicalResolution
from ...common.model.record import UrlRecord
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from ..state.url_lists import UrlLists
from .duplicates import compute_precedence, compute_record_precedence


@dataclass(slots=True)
class CanonicalReferrers:
    records: RecordTable
    url_lists: UrlLists
    output: StepOutput
    # Set by `StatusUpdater.attribute_to_extraction`.
    is_extracting: bool = field(default=False, init=False)

    def add_referrer(self, canonical: UrlRecord, url: str) -> None:
        canonical.canonical_referrer_count = self.url_lists.append_url(
            _format_list_name(canonical), canonical.canonical_referrer_count, url
        )
        canonical.published_canonical_state = _compute_canonical_state(canonical)
        self.records.put_record(canonical)
        self._send_resolution(canonical, url)

    def publish_state(self, canonical: UrlRecord) -> None:
        """Does nothing if the referrers have the current state already."""
        state = _compute_canonical_state(canonical)
        if state == canonical.published_canonical_state:
            return
        canonical.published_canonical_state = state
        list_name = _format_list_name(canonical)
        for url in set(self.url_lists.read_urls(list_name, 0, canonical.canonical_referrer_count)):
            self._send_resolution(canonical, url)

    def delete_referrer_list(self, canonical: UrlRecord) -> None:
        list_name = _format_list_name(canonical)
        self.url_lists.delete_chunks(list_name, 0, canonical.canonical_referrer_count)

    def _send_resolution(self, canonical: UrlRecord, url: str) -> None:
        referrer_precedence = compute_precedence(url, has_canonical=True)
        has_precedence = compute_record_precedence(canonical) < referrer_precedence
        resolution = CanonicalResolution(
            url=url,
            canonical=canonical.url,
            is_accepted=bool(canonical.published_canonical_state) and has_precedence,
            is_denied=canonical.withheld,
            is_from_extraction=self.is_extracting,
        )
        self.output.outbox.canonical_resolutions.append(resolution)


def _compute_canonical_state(record: UrlRecord) -> str:
    """Includes the fingerprint, so that the referrers compare their text again if it changes."""
    metadata = record.metadata
    if not (metadata and record.indexed) or record.secured or record.withheld:
        return ""
    return f"{'some' if metadata.canonical else 'all'} {metadata.fingerprint}"


def _format_list_name(canonical: UrlRecord) -> str:
    return f"followers {canonical.url}"
