"""The bulk changes to fed records and ACLs, after a full feed or a change of rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...common.model.events import Discovery
from ...common.model.source_attributes import FeedAttributes
from ...common.policy.crawl_policy import CrawlPolicy
from ..state.acl_table import AclTable
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.record_table import RecordTable
from .datasource_urls import DatasourceUrls
from .fed_records import FedRecords
from .feed_results import create_acl_tombstone
from .links import LinkDiscovery
from .record_status import StatusUpdater


@dataclass(slots=True)
class FeedReconciler:
    """Both methods yield after each page of rows."""

    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    acls: AclTable
    status: StatusUpdater
    links: LinkDiscovery
    datasource_urls: DatasourceUrls
    fed_records: FedRecords

    def delete_omitted_urls(self, datasource: str, feed_number: int) -> Iterator[None]:
        """Deletes the records and ACLs of `datasource` that its full feed did not name."""
        self.checkpoint.feed_number = max(self.checkpoint.feed_number, feed_number)
        for urls in self.datasource_urls.scan_urls(datasource):
            for url in urls:
                self._delete_if_omitted(url, datasource, feed_number)
            yield

    def _delete_if_omitted(self, url: str, datasource: str, feed_number: int) -> None:
        record, acl = self.records.get_row(url), self.acls.find_acl(url)
        attributes = record.feed_attributes if record else None
        if attributes and attributes.is_deleted:
            attributes = None
        is_acl_omitted = acl and acl.datasource == datasource and acl.feed_number < feed_number
        if acl and is_acl_omitted:
            self.acls.put_acl(acl.url, create_acl_tombstone(acl.url, datasource, feed_number))
            is_in_feed = attributes and attributes.feed_number == feed_number
            if record and acl.applies_to_record(record) and not is_in_feed:
                record.is_deny_all = True
        if not record:
            return
        is_record_omitted = (
            attributes
            and attributes.datasource == datasource
            and attributes.feed_number < feed_number
        )
        if is_record_omitted:
            new_attributes = FeedAttributes(
                datasource=datasource, feed_type="full", feed_number=feed_number
            )
            detail = f"left out of a full feed of {datasource}"
            self.fed_records.mark_deleted(record, new_attributes, detail)
        if is_record_omitted or is_acl_omitted:
            self.status.update_with_members(record)

    def secure_rewritten_urls(self, old_policy: CrawlPolicy) -> Iterator[None]:
        """Makes deny-all each new URL that the policy rewrites an ACL's URL to.

        The scan of the records cannot do that, because an ACL's URL may have no record.
        """
        if not self.checkpoint.has_acls:
            return
        for page in self.acls.scan_stored_rows():
            for url in page:
                new_url = self.context.policy.rewrite_url(url)
                if new_url not in (url, old_policy.rewrite_url(url)) and self.acls.find_acl(url):
                    link = Discovery(url=new_url, kind="nofollow", is_deny_all=True)
                    self.links.discover_link(link)
            yield
