"""Fetches for `why --live`. They go first, obey politeness, and change no record."""

from dataclasses import dataclass

from ...common.model import causes
from ...common.model.attempt import Attempt, Rejection
from ...common.model.events import FetchResult, FetchTask, Inspection
from ...common.model.host import Host
from ...common.model.urls import get_origin
from ...common.policy.crawl_policy import check_robots
from ..state import host_health
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.robots_table import RobotsTable
from ..state.write_back_cache import WriteBackCache
from .host_checks import HostChecks
from .leases import LeaseIssuer
from .politeness import Politeness

_MAX_INSPECTIONS_PER_HOST = 20
# `why --live` times out after a minute, so a longer Retry-After is reported at once.
_MAX_RETRY_AFTER_SECONDS = 50.0


@dataclass(slots=True)
class Inspections:
    context: StepContext
    hosts: HostTable
    robots: RobotsTable
    results: WriteBackCache[FetchResult]
    politeness: Politeness
    checks: HostChecks
    issuer: LeaseIssuer

    def add_request(self, inspection: Inspection) -> None:
        origin = get_origin(inspection.url)
        if not origin:
            return
        host = self.hosts.by_origin.get(origin) or Host(origin=origin, crawlers=[""])
        if inspection.refreshes_robots:
            host.robots_expire_at = host.outage_until = 0.0
        urls = list(dict.fromkeys([*host.inspections, inspection.url]))
        host.inspections = urls[-_MAX_INSPECTIONS_PER_HOST:]
        self.hosts.mark_changed(host)

    def serve_host(self, host: Host) -> None:
        """Issues at most one lease."""
        now = self.context.now
        if host.retry_at > now + _MAX_RETRY_AFTER_SECONDS:
            self._reject_all(host)
        elif now >= host.not_before:
            load = self.politeness.compute_load_limit(host).value
            task = self._pop_task(host) if self.politeness.count_free_slots(host, load) else None
            if task:
                self.issuer.issue_check_lease(host, "", task)

    def store_result(self, result: FetchResult) -> None:
        """The requester polls this row."""
        self.results.put_row(result.url, result)

    def _reject_all(self, host: Host) -> None:
        detail = f"the host's Retry-After ends in {host.retry_at - self.context.now:.0f} s"
        rejection = Rejection(reason="http_error", detail=detail, cause=causes.RETRY_AFTER)
        for url in host.inspections:
            self._store_rejection(url, rejection)
        host.inspections = []
        self.hosts.mark_changed(host)

    def _pop_task(self, host: Host) -> FetchTask | None:
        """For a host with a free slot. Rejects at once the URLs that may not be fetched."""
        outage = host_health.find_outage(host, self.context)
        while host.inspections:
            if not outage and self.checks.needs_robots(host, ""):
                return None if host.active_leases else self.checks.create_task(host, "")
            url = host.inspections.pop(0)
            self.hosts.mark_changed(host)
            owner = self.context.policy.find_owner(url)
            crawler = owner.name if owner else ""
            check = check_robots(self.robots.get_robots(host.origin, crawler), url)
            if check.passed and not outage:
                return FetchTask(url=url, purpose="inspect", crawler=crawler)
            self._store_rejection(
                url, outage or Rejection(reason=check.reason, detail=check.detail)
            )
        return None

    def _store_rejection(self, url: str, rejection: Rejection) -> None:
        attempt = Attempt.from_rejection(rejection, self.context.now)
        self.store_result(FetchResult(url=url, purpose="inspect", attempt=attempt))
