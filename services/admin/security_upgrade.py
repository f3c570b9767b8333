"""Secures the pages that version 0.1 left public, before any command reads the reports.

A frontier does that at its first start. Starting one also applies the messages that are waiting,
which a command that only reads should not do, so this starts one only if something may be exposed.
"""

from collections.abc import Sequence
from contextlib import closing

from ..common.model.commands import Command
from ..common.model.record import UrlRecord
from ..common.policy.feeds.connector_headers import CONNECTOR_HEADERS
from ..common.policy.signed_urls import is_signed_url
from ..common.store.interface import Store
from ..common.store.serialization import unpack_document
from ..reporter.projection.tables import ProjectionTables
from .coordinator_client import CoordinatorClient


def upgrade_security(coordinator: CoordinatorClient) -> None:
    """If it is interrupted, the reports still need the check, and the next command repeats it."""
    tables = ProjectionTables(coordinator.deployment.data_directory.reports_directory)
    with closing(tables), coordinator.deployment.open_backend() as backend:
        record_pages = tables.scan_records()
        needs_upgrade = any(_may_expose_text(backend.store, page) for page in record_pages)
        if not needs_upgrade:
            tables.set_properties(is_security_checked=True)
    if needs_upgrade:
        coordinator.execute_command(Command(action="apply"))


def _may_expose_text(store: Store, records: Sequence[UrlRecord]) -> bool:
    for record in records:
        if record.secured and any(attempt.redirect_to for attempt in record.attempts):
            return True
        if not record.secured and record.metadata and is_signed_url(record.url):
            return True
    # Every connector feeds at least its first URL.
    keys = [
        record.metadata.document_key
        for record in records
        if record.is_listed_by_feed and record.metadata
    ]
    documents = map(unpack_document, store.get_blobs(keys).values())
    return any(not CONNECTOR_HEADERS.isdisjoint(document.headers) for document in documents)
