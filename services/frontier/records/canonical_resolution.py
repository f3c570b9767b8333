"""Applies what the owner of a canonical reports to the pages that name it."""

from contextlib import nullcontext
from dataclasses import dataclass

from ...common.model.events import CanonicalResolution
from ...common.model.record import UrlRecord
from ..state.record_table import RecordTable
from .canonicals import CanonicalVerifier
from .denials import DenialTracker
from .record_status import StatusUpdater
from .removals import RemovalTracker


@dataclass(slots=True)
class CanonicalResolver:
    records: RecordTable
    status: StatusUpdater
    verifier: CanonicalVerifier
    removals: RemovalTracker
    denials: DenialTracker

    def apply_resolutions(self, resolutions: list[CanonicalResolution]) -> None:
        """Ignores a resolution whose page has since named another canonical."""
        current_pairs = []
        for resolution in resolutions:
            record = self.records.get_row(resolution.url)
            if record and record.metadata and record.metadata.canonical == resolution.canonical:
                current_pairs.append((record, resolution))
        accepted_pages = [record for record, resolution in current_pairs if resolution.is_accepted]
        mismatches = self.verifier.find_mismatches(accepted_pages)
        for record, resolution in current_pairs:
            is_mismatch = resolution.is_accepted and record.url in mismatches
            is_from_extraction = resolution.is_from_extraction
            with self.status.attribute_to_extraction() if is_from_extraction else nullcontext():
                self._apply_resolution(record, resolution, is_mismatch)

    def _apply_resolution(
        self, record: UrlRecord, resolution: CanonicalResolution, is_mismatch: bool
    ) -> None:
        is_canonicalized = resolution.is_accepted and not is_mismatch
        old_state = record.is_canonicalized, record.has_canonical_mismatch
        if old_state == (is_canonicalized, is_mismatch):
            return
        if resolution.is_denied and record.is_canonicalized:
            self.denials.withhold_until_fetched(record)
        # The index loses no text if the page is new, or if its canonical now has its new text.
        is_revisited = sum(not attempt.retried for attempt in record.attempts) > 1
        had_own_text = record.indexed and is_revisited and not record.has_canonical_mismatch
        record.is_canonicalized, record.has_canonical_mismatch = is_canonicalized, is_mismatch
        self.status.update_status(record)
        is_removal = is_canonicalized and had_own_text and not resolution.is_from_extraction
        if is_removal and not record.removal_state:
            self.removals.review_change(record, record.metadata)
