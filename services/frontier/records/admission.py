"""Checks a record against the crawl policy, and queues it if it needs a fetch."""

from dataclasses import dataclass

from ...common.model.attempt import Rejection
from ...common.model.document import DIRECTORY_CONTENT_TYPE
from ...common.model.record import UrlRecord
from ...common.model.urls import FILE_SCHEME
from ...common.policy.revisits import is_crawl_once_done
from ..state.acl_table import AclTable
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .priorities import FetchRequester
from .record_status import StatusUpdater
from .sampling import UrlSampler, get_sample_group

_LINK_TO_FILE = Rejection(
    reason="out_of_scope",
    detail="a file is found by listing a start URL's directory, never by a link",
)


@dataclass(slots=True)
class Admission:
    context: StepContext
    records: RecordTable
    acls: AclTable
    hosts: HostTable
    queues: HostQueues
    status: StatusUpdater
    requester: FetchRequester
    sampler: UrlSampler

    def admit_record(self, record: UrlRecord, rejection: Rejection | None = None) -> None:
        """`rejection` overrides the policy's result.

        An excluded page keeps its document, so that removing the rule needs no refetch.
        """
        if record.source == "feed":
            self.status.update_status(record)
            return
        old_exclusion, old_queue_key = record.exclusion, (record.crawler, record.file_root)
        if record.url.startswith(FILE_SCHEME):
            self._update_file_root(record)
            rejection = _LINK_TO_FILE if record.source == "web" else rejection
        if record.source == "archive":
            archive = self.records.get_row(record.container)
            if not archive:
                return  # A purge has deleted the archive, and is about to delete its members.
            policy = self.context.policy
            _, rejection = policy.check_admission(record.url, archive.depth, ignore_scope=True)
            record.crawler, record.exclusion = archive.crawler, archive.exclusion or rejection
        else:
            self._update_exclusion(record, rejection)
            self._update_queue(
                record, has_moved=old_queue_key != (record.crawler, record.file_root)
            )
        self.status.update_status(record)
        if record.exclusion != old_exclusion:
            for member in self.records.list_members(record):
                self.admit_record(member)

    def _update_exclusion(self, record: UrlRecord, rejection: Rejection | None) -> None:
        old_exclusion = record.exclusion
        record.crawler, policy_rejection = self.context.policy.check_admission(
            record.url, record.depth, record.is_sitemap
        )
        record.exclusion = rejection or policy_rejection or record.link_rejection
        group = get_sample_group(record.url)
        if group:
            self._inherit_feed_security(record, group.stripped_url)
            if not record.exclusion:
                record.exclusion = self.sampler.check_sample(record, group, old_exclusion)

    def _inherit_feed_security(self, record: UrlRecord, stripped_url: str) -> None:
        """A session ID in its URL must not publish a page that a feed has secured."""
        if not stripped_url or record.feed_attributes or self.acls.find_acl(record.url):
            return
        original = self.records.get_row(stripped_url)
        is_original_secured = original is not None and self.acls.is_secured_by_feed(original)
        if is_original_secured or self.acls.find_acl(stripped_url):
            record.is_deny_all = True

    def _update_file_root(self, record: UrlRecord) -> None:
        """A file that is no longer under any start URL stays counted under its old root."""
        new_root = self.context.policy.find_file_root(record.url)
        if not new_root or new_root == record.file_root:
            return
        if record.indexed:
            self._adjust_host_counts(record, -1)
        record.file_root = new_root
        if record.indexed:
            self._adjust_host_counts(record, 1)

    def _adjust_host_counts(self, record: UrlRecord, delta: int) -> None:
        host = self.hosts.get_host(record)
        host.indexed_count += delta
        host.stale_count += delta if record.is_stale else 0
        host.withheld_count += delta if record.withheld else 0
        self.hosts.mark_changed(host)

    def _update_queue(self, record: UrlRecord, *, has_moved: bool) -> None:
        """`has_moved` means a new crawler or file root, which invalidates its queue entries."""
        if has_moved and record.revisit_state:
            record.revisit_state.scheduled_at = 0.0
        if record.is_inactive:
            record.pending = None
        elif record.pending:
            if has_moved:
                self.queues.enqueue_record(record)
        elif self._needs_fetch(record):
            self.requester.request_fetch(record)
        else:
            self.queues.schedule_revisit(record)

    def _needs_fetch(self, record: UrlRecord) -> bool:
        crawler_state = self.context.get_crawler_state(record)
        if record.generation >= crawler_state.generation or is_crawl_once_done(record):
            return False
        if crawler_state.kind != "modified" or not record.attempts:
            return True
        metadata, revisit_state = record.metadata, record.revisit_state
        is_directory = metadata is not None and metadata.content_type == DIRECTORY_CONTENT_TYPE
        may_list_dates = record.is_sitemap or is_directory or not record.depth
        may_be_outdated = revisit_state and (revisit_state.is_hinted or revisit_state.failure_count)
        return may_list_dates or bool(may_be_outdated)
