"""Makes a version of a document the current one of its record."""

from dataclasses import dataclass

from ...common.model.document_metadata import DocumentMetadata
from ...common.model.record import UrlRecord
from ..state.context import StepContext
from ..state.extraction_queues import ExtractionQueues
from .canonicals import CanonicalVerifier
from .links import LinkDiscovery
from .record_status import StatusUpdater
from .stored_links import create_link


@dataclass(slots=True)
class DocumentVersions:
    context: StepContext
    status: StatusUpdater
    links: LinkDiscovery
    verifier: CanonicalVerifier
    extraction_queues: ExtractionQueues

    def replace_metadata(self, record: UrlRecord, new: DocumentMetadata | None) -> None:
        old = record.metadata
        if new and new is not old and new.canonical:
            canonical = self.context.policy.rewrite_url(new.canonical)
            new.canonical = "" if canonical == record.url else canonical
        has_new_canonical = (new.canonical if new else "") != (old.canonical if old else "")
        if has_new_canonical and old:
            # Its precedence changes, so it leaves its duplicate group and joins it again.
            record.metadata = None
            record.is_canonicalized = record.has_canonical_mismatch = False
            self.status.update_status(record)
        record.metadata = new
        is_canonical_indexed = record.is_canonicalized or record.has_canonical_mismatch
        if is_canonical_indexed and new and old and new.fingerprint != old.fingerprint:
            record.has_canonical_mismatch = bool(self.verifier.find_mismatches([record]))
            record.is_canonicalized = not record.has_canonical_mismatch
        self.status.update_status(record)
        if new is not old:
            self.extraction_queues.enqueue_if_due(record)
        if new and new.canonical and has_new_canonical:
            self.links.discover_link(create_link(record, new.canonical, "canonical"))
