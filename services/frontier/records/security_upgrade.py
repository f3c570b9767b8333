"""Secures the records that version 0.1 left public."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

from ...common.model.record import UrlRecord
from ...common.model.source_attributes import ConnectorState
from ..state.context import StepContext
from ..state.stored_documents import DOCUMENTS_PER_READ, StoredDocuments
from .priorities import FetchRequester
from .record_status import StatusUpdater
from .secured_targets import secures_redirect_target
from .security_propagation import SecurityPropagator


@dataclass(slots=True)
class SecurityUpgrade:
    context: StepContext
    documents: StoredDocuments
    status: StatusUpdater
    requester: FetchRequester
    propagator: SecurityPropagator

    def upgrade_records(self, records: Sequence[UrlRecord]) -> None:
        pages = [record for record in records if record.source != "feed" and record.attempts]
        self.status.security_changes.update(
            page.url for page in pages if secures_redirect_target(self.context.policy, page)
        )
        for record in records:
            self.propagator.review_referrer(record)
        web_pages = [page for page in pages if page.source == "web" and not page.connector]
        for page_batch in batched(web_pages, DOCUMENTS_PER_READ, strict=False):
            versions = [page.metadata for page in page_batch if page.metadata]
            headers_by_key = self.documents.load_headers(versions)
            for page in page_batch:
                if page.metadata and page.metadata.document_key in headers_by_key:
                    self._upgrade_connector_page(page, headers_by_key[page.metadata.document_key])

    def _upgrade_connector_page(self, page: UrlRecord, headers: Mapping[str, str]) -> None:
        """The stored headers may be truncated or outdated, so the ACL comes from a new fetch."""
        assert page.metadata
        values = [value for name, value in headers.items() if name.startswith("x-gsa-")]
        if not values:
            return
        has_acl = any("acl=%7B" in value or "google%3Aacl" in value for value in values)
        is_public = headers.get("x-gsa-serve-security") == "public" and not has_acl
        page.connector = ConnectorState(is_secured=not is_public)
        page.metadata.clear_validators()
        self.status.update_status(page)
        if not (page.pending or page.is_inactive):
            self.requester.request_fetch(page)
