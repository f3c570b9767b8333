"""Re-evaluates a known URL under a new policy, without fetching it."""

from dataclasses import dataclass

import msgspec

from ...common.model import causes
from ...common.model.attempt import Rejection
from ...common.model.events import Discovery
from ...common.model.record import UrlRecord
from ...common.policy.crawl_policy import CrawlPolicy
from ..state.acl_table import AclTable
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .admission import Admission
from .links import LinkDiscovery
from .priorities import FetchRequester
from .record_status import StatusUpdater
from .security_propagation import SecurityPropagator

_PROXY_SETTINGS = ("proxy", "proxy_password_env")
# For each reason, the settings that may fix it: a number by increasing, any other by changing.
_SETTINGS_BY_REASON = {
    "too_large": (
        "max_download_size",
        "max_archive_size",
        "max_archive_members",
        "max_archive_depth",
    ),
    "conversion_failed": ("conversion_timeout", "conversion_memory"),
    "timeout": ("timeout", *_PROXY_SETTINGS),
    "robots_unreachable": ("timeout", "user_agent", "request_headers", *_PROXY_SETTINGS),
    "http_error": ("request_headers",),
    "connection": _PROXY_SETTINGS,
    "dns": _PROXY_SETTINGS,
    "tls": ("ca_file", *_PROXY_SETTINGS),
    "auth_required": ("login_pages", "user_agent", "request_headers", *_PROXY_SETTINGS),
    "robots": ("user_agent",),
    "file_type": ("download_anyway",),
}


@dataclass(slots=True)
class PolicyReevaluator:
    context: StepContext
    records: RecordTable
    acls: AclTable
    hosts: HostTable
    status: StatusUpdater
    requester: FetchRequester
    admission: Admission
    links: LinkDiscovery
    propagator: SecurityPropagator

    def reevaluate_url(self, record: UrlRecord, old_policy: CrawlPolicy | None = None) -> None:
        """With `old_policy`, it also queues a URL whose failure the change may have fixed."""
        was_changed = record.url in self.records.writes
        old_encoding = msgspec.msgpack.encode(record)
        rejection = self._check_rewrite(record) if record.source == "web" else None
        link_rejection = record.link_rejection
        exceeds_repeats = link_rejection and link_rejection.cause == causes.MAX_REPEATS
        if old_policy and exceeds_repeats and self._is_relaxed(old_policy, record, "max_repeats"):
            record.link_rejection = None
        self.admission.admit_record(record, rejection)
        if old_policy:
            self._review_security(record)
        if record.reason == "blocked_address" and not record.pending:
            # The new revision may allow its address.
            self.requester.request_fetch(record)
        elif old_policy and not record.is_inactive and self._may_be_fixed(old_policy, record):
            self._refetch_unconditionally(record)
        if not was_changed and msgspec.msgpack.encode(record) == old_encoding:
            del self.records.writes[record.url]

    def _check_rewrite(self, record: UrlRecord) -> Rejection | None:
        """If the policy rewrites the URL, discovers the new URL and rejects the old one."""
        new_url = self.context.policy.rewrite_url(record.url)
        if new_url == record.url:
            return None
        link = Discovery(
            url=new_url,
            kind="nofollow" if record.link_rejection else "link",
            referrer=record.secured_by if record.is_secured_target else record.referrer,
            depth=record.depth,
            is_deny_all=self.acls.is_secured_by_feed(record),
            secures_target=record.is_secured_target,
        )
        if not record.is_stranded:
            self.links.discover_link(link)
        detail = f"strip_parameters or duplicate_hosts now reads it as {new_url}"
        return Rejection(reason="do_not_crawl", detail=detail)

    def _review_security(self, record: UrlRecord) -> None:
        self.propagator.review_referrer(record)
        if not record.redirect_target:
            return
        if record.secured or self.context.policy.find_credential(record.url):
            # Its target may have a new URL or credential, or its own credential may now be public.
            self.status.security_changes.add(record.url)

    def _may_be_fixed(self, old_policy: CrawlPolicy, record: UrlRecord) -> bool:
        outcome = record.outcome
        if not outcome or record.reason == "indexed":
            return False
        setting_names = _SETTINGS_BY_REASON.get(outcome.reason, ())
        if any(self._is_relaxed(old_policy, record, name) for name in setting_names):
            return True
        # A missing login can look like any error, a redirect, or one page under many URLs.
        credential = self.context.policy.find_credential(record.url)
        return credential is not None and credential != old_policy.find_credential(record.url)

    def _is_relaxed(self, old_policy: CrawlPolicy, record: UrlRecord, setting_name: str) -> bool:
        old_value = getattr(old_policy.get_crawler(record.crawler).settings, setting_name)
        new_value = getattr(self.context.policy.get_crawler(record.crawler).settings, setting_name)
        is_number = isinstance(new_value, int | float)
        return bool(new_value > old_value if is_number else new_value != old_value)

    def _refetch_unconditionally(self, record: UrlRecord) -> None:
        record = self.records.get_fetched_record(record)
        if record.metadata:
            record.metadata.clear_validators()
        self.hosts.get_host(record).outage_until = 0.0
        if not record.pending and not record.exclusion:
            self.requester.request_fetch(record)
