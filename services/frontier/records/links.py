"""Gives every link a record. A discovery never overwrites an outcome."""

from dataclasses import dataclass
from itertools import repeat

from ...common.model.attempt import Rejection
from ...common.model.events import Discovery, Outlinks
from ...common.model.record import UrlRecord
from ...common.model.urls import FILE_SCHEME, WEB_SCHEMES, get_site
from ...common.policy import revisits
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from .admission import Admission
from .canonical_referrers import CanonicalReferrers
from .purge_filter import is_blocked_by_purge
from .redirects import RedirectChecker
from .secured_targets import SecuredTargets
from .stored_links import LinkResender, create_link
from .traps import TrapDetector, compute_query_growth

_NOFOLLOW = Rejection(reason="nofollow", detail="every link to it is marked nofollow")


@dataclass(slots=True)
class LinkDiscovery:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    output: StepOutput
    admission: Admission
    traps: TrapDetector
    targets: SecuredTargets
    redirects: RedirectChecker
    canonical_referrers: CanonicalReferrers
    resender: LinkResender

    def follow_outlinks(self, outlinks: Outlinks) -> None:
        page = self.records.get_row(outlinks.page_url)
        if not page or page.is_stranded:
            return
        for url, date in zip(outlinks.urls, outlinks.dates or repeat(0.0), strict=False):
            self.discover_link(create_link(page, url, outlinks.kind, date))

    def discover_link(self, link: Discovery) -> UrlRecord | None:
        """Returns the record, unless another partition owns it or it has just been purged."""
        context = self.context
        url = link.url = context.policy.rewrite_url(link.url)
        if not self.records.is_owned(url):
            self.output.outbox.discoveries.append(link)
            return None
        record = self.records.get_row(url)
        is_new = record is None
        if record is None:
            crawl_state, purged_revision = context.crawl_state, self.checkpoint.purged_revision
            if crawl_state.purges and is_blocked_by_purge(crawl_state, purged_revision, url):
                return None
            record = UrlRecord(url=url, is_deny_all=link.is_deny_all)
        elif link.kind == "link" and link.depth >= record.depth:
            # Most links are plain links to a known URL, and change nothing.
            is_unusual_record = record.link_rejection or record.is_stranded or record.secured_by
            if not (is_unusual_record or link.date or link.secures_target):
                return record

        is_listed_file = url.startswith(FILE_SCHEME) and _is_from_file_system(link)
        is_deleted_by_feed = record.source == "feed" and record.is_stranded
        if is_deleted_by_feed and (is_listed_file or url.startswith(WEB_SCHEMES)):
            # The URL returns to its crawler, if it has one.
            if link.kind == "nofollow" or not context.policy.find_owner(url):
                return record
            record.source, record.generation = "web", 0
        if link.secures_target or record.secured_by:
            self.targets.review_target(record, link, is_new=is_new)
        if is_listed_file and record.source == "web":
            record.source, is_new = "file", True
        # Only a directory listing or a start URL affects a file, never a link from a page.
        if record.is_fetchable and (is_listed_file or record.source != "file"):
            self._apply_link(record, link, is_new)
        return record

    def _apply_link(self, record: UrlRecord, link: Discovery, is_new: bool) -> None:
        becomes_sitemap = link.kind == "sitemap" and not record.is_sitemap
        record.is_sitemap |= becomes_sitemap
        has_new_date = link.date and revisits.record_listed_date(
            record, link.date, self.context.now
        )
        if record.is_stranded and link.kind != "nofollow":
            self._restore_stranded(record)
            is_new = True
        may_be_better = is_new or record.link_rejection or link.depth < record.depth
        has_new_referrer = may_be_better and self._update_referrer(record, link, is_new)
        if has_new_referrer or becomes_sitemap or has_new_date:
            self.admission.admit_record(record)
        if link.kind == "canonical":
            self.canonical_referrers.add_referrer(record, link.referrer)
        elif link.kind == "redirect":
            self.redirects.check_cycle(record)

    def _restore_stranded(self, record: UrlRecord) -> None:
        record.is_stranded = False
        if record.feed_attributes and record.feed_attributes.is_deleted:
            record.feed_attributes, record.generation = None, 0
        for member in self.records.list_members(record):
            self._restore_stranded(member)
            self.admission.admit_record(member)

    def _update_referrer(self, record: UrlRecord, link: Discovery, is_new: bool) -> bool:
        """Stores `link` and returns True if it is the best so far: followable, then shallow."""
        is_same_site = link.referrer and get_site(link.referrer) == get_site(link.url)
        page = self.records.get_row(link.referrer) if is_same_site else None
        query_growth = compute_query_growth(page, link.url) if page else 0
        if link.kind == "nofollow":
            rejection: Rejection | None = _NOFOLLOW
        else:
            rejection = self.traps.check_link(page, link.url, query_growth) if page else None
        if not is_new:
            old_cost = _compute_link_cost(record.link_rejection, record.depth)
            if _compute_link_cost(rejection, link.depth) >= old_cost:
                return False
        record.referrer, record.depth, record.link_rejection = link.referrer, link.depth, rejection
        record.redirect_count, record.query_growth = link.redirect_count, query_growth
        if record.pending:
            host = self.hosts.get_host(record)
            for lease in host.active_leases:
                if record.url in lease.urls:
                    lease.shallower_urls.append(record.url)
                    self.hosts.mark_changed(host)
        if record.attempts:
            # A shorter path to a fetched page is a shorter path to all that it links to.
            self.resender.resend_links(record)
        return True


def _is_from_file_system(link: Discovery) -> bool:
    """A directory's URL without the final slash redirects to the URL with it."""
    is_redirect = link.kind == "redirect" and link.referrer.startswith(FILE_SCHEME)
    return is_redirect or link.kind in ("start", "entry")


def _compute_link_cost(rejection: Rejection | None, depth: int) -> tuple[bool, bool, int]:
    is_nofollow = rejection is not None and rejection.reason == "nofollow"
    return rejection is not None, is_nofollow, depth
