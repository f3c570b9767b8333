"""Decides whether the target of a secured page's redirect, or of its signed link, is secured.

It is, unless a public page links to it. The record keeps one page of each kind, in `secured_by`
and `public_referrer`, so the result does not depend on which link arrives first.
"""

from dataclasses import dataclass

from ...common.model.commands import Command
from ...common.model.events import Discovery
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, get_origin, get_request_target
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.signed_urls import is_signed_url
from ..state.context import StepContext
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from .record_status import StatusUpdater

_MAX_REFERRER_CHAIN = 100


def secures_redirect_target(policy: CrawlPolicy, record: UrlRecord) -> bool:
    # A target that is exempt as a login page is its own `public_referrer`.
    if record.secured or record.public_referrer == record.url:
        return True
    # Removing a credential does not publish what was fetched with it.
    redirects = [attempt for attempt in record.attempts if attempt.redirect_to]
    used_credential = bool(redirects and redirects[-1].auth_method)
    return used_credential and policy.find_credential(record.url) is None


@dataclass(slots=True)
class SecuredTargets:
    context: StepContext
    records: RecordTable
    output: StepOutput
    status: StatusUpdater

    def review_target(self, record: UrlRecord, link: Discovery, *, is_new: bool) -> None:
        """Must run before `link` can replace `record.referrer`."""
        old_referrers = record.secured_by, record.public_referrer
        if link.kind == "start" and record.url in self.context.policy.start_urls:
            record.secured_by = record.public_referrer = ""
        elif not record.secured_by:
            self._mark_target(record, link, is_new=is_new)
        elif record.public_referrer:
            may_have_changed = link.secures_target or link.referrer == record.public_referrer
            if may_have_changed and not self._has_public_referrer(record):
                record.public_referrer = ""
        elif self._is_followed(record, link) and self._is_public_link(link.referrer, record):
            record.public_referrer = link.referrer
        if (record.secured_by, record.public_referrer) == old_referrers or is_new:
            return
        self.status.update_status(record)
        self.status.security_changes.add(record.url)
        if record.is_secured_target:
            self._request_relink(get_origin(record.url))

    def _mark_target(self, record: UrlRecord, link: Discovery, *, is_new: bool) -> None:
        url, policy = record.url, self.context.policy
        # A URL under a credential is secured anyway, and a site's root is no secret.
        is_root = get_request_target(url) == "/"
        if not url.startswith(WEB_SCHEMES) or policy.is_secured(url) or is_root:
            return
        is_fed = record.feed_attributes and not record.feed_attributes.is_deleted
        if url in policy.start_urls or is_fed:
            return
        record.secured_by = link.referrer
        is_unfollowed = record.link_rejection or record.is_stranded or record.reason == "too_deep"
        owner = policy.find_owner(url)
        if policy.is_login_page(url, owner.name if owner else "") and not is_signed_url(url):
            record.public_referrer = url
        elif not (is_new or is_unfollowed) and self._is_public_link(record.referrer, record):
            record.public_referrer = record.referrer

    def _is_followed(self, record: UrlRecord, link: Discovery) -> bool:
        """Whether `link` alone would get the URL crawled."""
        max_depth = self.context.policy.get_crawler(record.crawler).settings.max_depth
        is_too_deep = max_depth is not None and link.depth > max_depth
        return not (link.secures_target or link.kind == "nofollow" or is_too_deep)

    def _has_public_referrer(self, target: UrlRecord) -> bool:
        if target.public_referrer == target.url:
            return True
        page = self.records.find_in_any_partition(target.public_referrer)
        return page is not None and self._is_public_page(page, target)

    def _is_public_link(self, page_url: str, target: UrlRecord) -> bool:
        """False for a page that the crawl reached through `target` itself."""
        page = self.records.find_in_any_partition(page_url)
        if not page or page.is_inactive or not self._is_public_page(page, target):
            return False
        for _ in range(_MAX_REFERRER_CHAIN):
            if page is None or page.url == target.url:
                break
            page = self.records.find_in_any_partition(page.referrer)
        return page is None or page.url != target.url

    def _is_public_page(self, page: UrlRecord, target: UrlRecord) -> bool:
        policy = self.context.policy
        # `page.secured` lags a new credential until the reconciliation scan reaches the page.
        if page.secured or policy.is_secured(page.url):
            return False
        return not (page.redirect_target == target.url and secures_redirect_target(policy, page))

    def _request_relink(self, origin: str) -> None:
        """A record keeps one referrer, so only the stored documents have its other public links."""
        command = Command(action="relink", hosts=[origin])
        if command not in self.output.outbox.commands:
            self.output.outbox.commands.append(command)
