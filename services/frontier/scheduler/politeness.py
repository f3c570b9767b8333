"""A host's load limit and request delay. Where crawlers share a host, the strictest applies."""

import math
from dataclasses import dataclass

from ...common.model.host import Host
from ...common.policy.host_loads import LoadLimit
from ..state.context import StepContext
from ..state.robots_table import RobotsTable


@dataclass(slots=True)
class Politeness:
    context: StepContext
    robots: RobotsTable

    def compute_load_limit(self, host: Host) -> LoadLimit:
        limits = [self._get_crawler_limit(host, name) for name in host.crawlers]
        is_indefinite = any(limit.is_suspended_indefinitely for limit in limits)
        valid_until = math.inf if is_indefinite else min(limit.valid_until for limit in limits)
        return LoadLimit(min(limit.value for limit in limits), valid_until)

    def _get_crawler_limit(self, host: Host, crawler_name: str) -> LoadLimit:
        crawler = self.context.policy.get_crawler(crawler_name)
        limit = crawler.host_loads.get_limit(host.origin, self.context.now)
        run = self.context.crawl_state.get_crawler_state(crawler.name).run
        run_load = run.options.host_load
        if not (run.is_active and run_load):
            return limit
        # A run's option replaces the setting host_load, but never exceeds a row of host_loads.
        return limit._replace(value=min(run_load, limit.value) if limit.is_override else run_load)

    def compute_delay(self, host: Host) -> float:
        delays = [self.context.policy.get_crawler(name).settings.delay for name in host.crawlers]
        # Before robots_read_at the store has no robots.txt, and a read would cost a round trip.
        if host.robots_read_at:
            for name in host.crawlers:
                delays.append(self.robots.get_robots(host.origin, name).crawl_delay)
        return max(delays)

    def count_free_slots(self, host: Host, load: float) -> int:
        idle_count = sum(free_at > self.context.now for free_at in host.slot_free_times)
        return max(self._count_slots(host, load) - len(host.active_leases) - idle_count, 0)

    def start_delay(self, host: Host, busy_seconds: float) -> None:
        """For a lease that has ended. At a load of 0.25 its slot idles for 3 * `busy_seconds`."""
        # It counts from now, because the fetcher's clock cannot say when the request ended.
        now = self.context.now
        host.delay = self.compute_delay(host)
        host.not_before = max(host.not_before, now + host.delay)
        host.slot_free_times = [free_at for free_at in host.slot_free_times if free_at > now]
        load = self.compute_load_limit(host).value
        slot_count = self._count_slots(host, load)
        if slot_count > load:
            host.slot_free_times.append(now + busy_seconds * (slot_count / load - 1))

    def _count_slots(self, host: Host, load: float) -> int:
        is_serial = host.throttled_fetches_left or self.compute_delay(host)
        return min(math.ceil(load), 1) if is_serial else math.ceil(load)
