"""Stores the ACL and other attributes that a connector's response headers give a URL."""

from dataclasses import dataclass

from ...common.model.document_metadata import DocumentMetadata
from ...common.model.events import ConnectorUpdate, FetchResult
from ...common.model.feeds import Acl
from ...common.model.record import UrlRecord
from ...common.model.source_attributes import ConnectorState
from ...common.policy.feeds.connector_headers import create_default_update
from ..state.acl_table import AclTable
from .record_status import StatusUpdater


@dataclass(slots=True)
class ConnectorHeaders:
    acls: AclTable
    status: StatusUpdater

    def apply_headers(self, record: UrlRecord, result: FetchResult) -> None:
        """Runs before the result is stored, so that no new text is under an old ACL."""
        update = result.connector or _infer_update(record.url, result)
        if update is None:
            return
        state = record.connector = record.connector or ConnectorState()
        _update_state(state, update)
        if update.acl:
            self._put_header_acl(record, update.acl)
        elif update.replaces_acl:
            self.delete_header_acl(record)
        is_unchanged = result.metadata is None and not result.attempt.reason
        metadata = record.metadata if is_unchanged else result.metadata
        if metadata:
            metadata.has_secure_header = state.is_secured or bool(state.error)
            if update.new_document_key and metadata.document_key == update.old_document_key:
                metadata.document_key = update.new_document_key
                metadata.outlink_count = update.outlink_count
        if update.error:
            _clear_validators(record.metadata, result.metadata)
        self.status.update_with_members(record)

    def delete_header_acl(self, record: UrlRecord) -> None:
        """An ACL from a feed stays."""
        acl = self.acls.find_acl(record.url)
        if acl and acl.is_from_header:
            self.acls.put_acl(record.url, Acl(url=record.url, is_deleted=True))
            _clear_validators(record.metadata)

    def _put_header_acl(self, record: UrlRecord, acl: Acl) -> None:
        old_acl = self.acls.find_acl(record.url)
        if old_acl and not old_acl.is_from_header:
            # A feed secured the page, so a later `public` header must not publish it.
            record.is_deny_all = True
        acl.version = old_acl.version if old_acl else 0
        if acl != old_acl:
            self.acls.put_acl(record.url, acl)


def _infer_update(url: str, result: FetchResult) -> ConnectorUpdate | None:
    """For a connector's URL whose response has none of its headers."""
    attempt = result.attempt
    if attempt.reason == "http_error" and not attempt.http_status:
        # The response could not be parsed, as when an ACL exceeds the size limit of the headers.
        acl = Acl(url=url, is_from_header=True)
        return ConnectorUpdate(acl=acl, replaces_acl=True, error=attempt.detail)
    has_content = result.metadata is not None and attempt.http_status != 304
    return create_default_update() if has_content or attempt.reason == "not_found" else None


def _update_state(state: ConnectorState, update: ConnectorUpdate) -> None:
    if update.is_secured is not None:
        state.is_secured = update.is_secured
    if update.replaces_acl:
        state.error = update.error
    if update.display_url is not None:
        state.display_url = update.display_url
    if update.crawl_once is not None:
        state.crawl_once = update.crawl_once
    if update.has_metadata is not None:
        state.has_metadata = update.has_metadata


def _clear_validators(*versions: DocumentMetadata | None) -> None:
    """A 304 would not bring the ACL back, so the next request must be unconditional."""
    for metadata in filter(None, versions):
        metadata.clear_validators()
