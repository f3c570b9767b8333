"""The requests that a host's pages wait for: robots.txt, and a health check after outages."""

from dataclasses import dataclass

from ...common.model.commands import Command
from ...common.model.events import Discovery, FetchResult, FetchTask
from ...common.model.host import Host
from ...common.model.urls import canonicalize_url, get_path
from ..records.fetch_results import FetchResults
from ..records.links import LinkDiscovery
from ..state import host_health
from ..state.context import StepContext
from ..state.outbox import StepOutput
from ..state.robots_table import RobotsTable
from .probes import HostProbes, create_soft_404_task

_ROBOTS_TTL_SECONDS = 24 * 3600
# For this long after a manual recrawl, a new robots.txt does not make the probes pending again.
_MANUAL_RECRAWL_SECONDS = 60.0
_MAX_DECLARED_SITEMAPS = 1000


def is_check_blocked(host: Host) -> bool:
    """A host has one check at a time, and no other lease beside it if it may be down."""
    is_suspected = host_health.is_outage_suspected(host)
    return any(lease.is_host_probe or is_suspected for lease in host.active_leases)


@dataclass(slots=True)
class HostChecks:
    context: StepContext
    robots: RobotsTable
    probes: HostProbes

    def is_check_pending(self, host: Host, crawler: str) -> bool:
        """The crawler's pages wait until this is false."""
        needs_robots = not host.is_on_disk and self.needs_robots(host, crawler)
        return needs_robots or host_health.is_outage_suspected(host)

    def needs_robots(self, host: Host, crawler: str) -> bool:
        generation = self.context.crawl_state.get_crawler_state(crawler).generation
        return host.robots_round < generation or self.context.now >= host.robots_expire_at

    def create_task(self, host: Host, crawler: str) -> FetchTask:
        """Returns the request that `is_check_pending` reports."""
        task_crawler = crawler if crawler in host.crawlers else host.crawlers[0]
        if host.is_on_disk:
            return FetchTask(url=host.origin, purpose="probe", crawler=task_crawler)
        probe = create_soft_404_task(host, task_crawler)
        if not self.needs_robots(host, crawler) and self.probes.is_task_allowed(host, probe):
            return probe
        return FetchTask(url=f"{host.origin}/robots.txt", purpose="robots", crawler=task_crawler)

    def list_declared_sitemaps(self, host: Host) -> list[str]:
        """Returns none for a host without `probe_prefix`, which is visited only for a sitemap."""
        if not host.probe_prefix:
            return []
        hrefs = self.robots.get_robots(host.origin, "").sitemaps[:_MAX_DECLARED_SITEMAPS]
        urls = (canonicalize_url(href, f"{host.origin}/robots.txt") for href in hrefs if href)
        return [url for url in urls if url]

    def list_sitemaps(self, host: Host) -> list[str]:
        """Returns the sitemaps that a crawl finds without any link."""
        if host.is_on_disk or not host.probe_prefix:
            return []
        probed_urls = [f"{host.origin}/sitemap.xml", host.sitemap_redirect_url]
        return [*filter(None, probed_urls), *self.list_declared_sitemaps(host)]


@dataclass(slots=True)
class HostCheckResults:
    """Applies the results of checks and probes."""

    context: StepContext
    robots: RobotsTable
    output: StepOutput
    links: LinkDiscovery
    fetch_results: FetchResults
    probes: HostProbes
    checks: HostChecks

    def apply_result(self, host: Host, result: FetchResult) -> None:
        if result.purpose == "robots":
            self._apply_robots(host, result)
        elif host_health.is_outage_suspected(host) and result.attempt.is_outage:
            host_health.record_failed_check(host, result, self.context)
        else:
            host.failed_check_count = 0
            host_health.record_result(host, result, self.context.now)
            self.probes.record_result(host, result)

    def _apply_robots(self, host: Host, result: FetchResult) -> None:
        """RFC 9309: a file that is missing or refused allows all, and a failure forbids all."""
        attempt, now = result.attempt, self.context.now
        is_missing = 300 <= attempt.http_status < 500 and attempt.http_status not in (408, 429)
        if attempt.reason and not is_missing:
            host_health.record_failed_check(host, result, self.context)
            return
        host.failed_check_count = host.probe_refusal_count = 0
        host_health.record_result(host, result, now)
        self.robots.replace_robots(host.origin, result.robots_txt)
        host.robots_read_at, host.robots_expire_at = now, now + _ROBOTS_TTL_SECONDS
        host.robots_round = self.context.crawl_state.round
        are_probes_old = now >= host.probed_at + _ROBOTS_TTL_SECONDS
        if are_probes_old and now >= host.recrawl_requested_at + _MANUAL_RECRAWL_SECONDS:
            host.sitemap_probe_round = host.probe_round = -1
        for url in self.checks.list_declared_sitemaps(host):
            self.links.discover_link(Discovery(url=url, kind="sitemap", referrer=result.url))

    def apply_sitemap_probe(self, host: Host, result: FetchResult) -> None:
        """Call it for an expired lease too, because the indexer will not send its links again."""
        target = result.attempt.redirect_to
        if result.metadata:
            record = self.links.discover_link(Discovery(url=result.url, kind="sitemap"))
            if record and record.pending:
                self.fetch_results.apply_result(record, result)
        elif result.attempt.reason == "redirect" and "sitemap" in get_path(target).lower():
            host.sitemap_redirect_url = target
            self.links.discover_link(Discovery(url=target, kind="sitemap", referrer=result.url))

    def record_network(self, host: Host, network: str) -> None:
        """The first value is final, so a public name cannot later resolve to a private address."""
        if not network or host.network:
            return
        host.network = network
        crawlers = self.context.policy.start_origins.get(host.origin, set())
        are_known = crawlers.issubset(self.context.crawl_state.private_crawlers)
        if network == "private" and not are_known:
            self.output.outbox.commands.append(Command(action="locate", url=host.origin))
