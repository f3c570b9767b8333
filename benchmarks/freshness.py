"""Compares the index freshness of the revisit policy with a fixed interval at equal fetch counts.

Pages change at random times. A page is fresh from a visit until its next change.
"""

import argparse
import random
from bisect import bisect_right
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.policy import revisits
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import DEFAULT_CRAWLER, EMPTY_RULES

HOUR, DAY = 3600.0, 86_400.0
# Each mix maps a mean interval between changes to the percentage of pages that have it.
MIXES = {
    "intranet": {4 * HOUR: 2, DAY: 8, 7 * DAY: 15, 30 * DAY: 25, 365 * DAY: 50},
    "news": {HOUR: 10, 4 * HOUR: 10, DAY: 20, 7 * DAY: 20, 365 * DAY: 40},
    "even": {4 * HOUR: 20, DAY: 20, 7 * DAY: 20, 30 * DAY: 20, 365 * DAY: 20},
    "all alike": {7 * DAY: 100},
}


class Comparison(NamedTuple):
    fetches: int
    freshness: float
    fixed_fetches: int
    fixed_freshness: float


def _generate_change_times(rng: random.Random, mean_interval: float, end: float) -> list[float]:
    """Samples a Poisson process from time 0 until `end`."""
    change_times = []
    now = rng.expovariate(1 / mean_interval)
    while now < end:
        change_times.append(now)
        now += rng.expovariate(1 / mean_interval)
    return change_times


def _simulate_adaptive_visits(change_times: list[float], end: float) -> list[float]:
    """The simulated server sends no dates, so the policy learns only from its visits."""
    crawler = CrawlPolicy(EMPTY_RULES).get_crawler(DEFAULT_CRAWLER)
    record = UrlRecord(
        url="http://h/", metadata=DocumentMetadata(document_key=""), attempts=[Attempt(at=0.0)]
    )
    visit_times = [0.0]
    while True:
        now = revisits.compute_next_visit(record, crawler)
        assert now is not None, "the policy scheduled no revisit"
        if now >= end:
            return visit_times
        has_changed = bisect_right(change_times, now) > bisect_right(change_times, visit_times[-1])
        revisits.record_visit(record, crawler, now, has_changed=has_changed)
        record.attempts = [Attempt(at=now)]
        visit_times.append(now)


def _compute_freshness(change_times: list[float], visit_times: list[float], end: float) -> float:
    """Returns the fraction of the time until `end` in which one page is fresh."""
    change_times = [*change_times, end]
    fresh_seconds = 0.0
    for visited_at, next_visit_at in pairwise([*visit_times, end]):
        next_change_at = change_times[bisect_right(change_times, visited_at)]
        fresh_seconds += min(next_change_at, next_visit_at) - visited_at
    return fresh_seconds / end


def compare_policies(pages: int, days: int, seed: int, mix: str = "intranet") -> Comparison:
    rng = random.Random(seed)
    end = days * DAY
    histories = [
        _generate_change_times(rng, mean_interval, end)
        for mean_interval, percentage in MIXES[mix].items()
        for _ in range(percentage * pages // 100)
    ]
    adaptive_schedules = [_simulate_adaptive_visits(history, end) for history in histories]
    fetch_count = sum(map(len, adaptive_schedules))
    # The same fetches, evenly distributed over pages and time: the best case of a fixed interval.
    visit_counts = [(fetch_count + index) // len(histories) for index in range(len(histories))]
    fixed_schedules = [[end * index / count for index in range(count)] for count in visit_counts]

    def compute_mean_freshness(schedules: list[list[float]]) -> float:
        pairs = zip(histories, schedules, strict=True)
        return fmean(_compute_freshness(history, schedule, end) for history, schedule in pairs)

    return Comparison(
        fetches=fetch_count,
        freshness=compute_mean_freshness(adaptive_schedules),
        fixed_fetches=sum(visit_counts),
        fixed_freshness=compute_mean_freshness(fixed_schedules),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--days", type=int, default=180)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| Mix | Fetches | Fresh, fixed interval | Fresh, learned | Stale time saved |")
    print("|---|--:|--:|--:|--:|")
    for mix in MIXES:
        result = compare_policies(args.pages, args.days, args.seed, mix)
        staleness_reduction = 1 - (1 - result.freshness) / (1 - result.fixed_freshness)
        print(
            f"| {mix} | {result.fetches:,} | {result.fixed_freshness:.1%} "
            f"| {result.freshness:.1%} | {staleness_reduction:.0%} |"
        )


if __name__ == "__main__":
    main()
