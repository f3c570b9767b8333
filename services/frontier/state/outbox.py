"""The events that a step publishes after it is saved."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import field

from ...common.model.batching import batch_by_size
from ...common.model.commands import Command
from ...common.model.events import (
    CanonicalResolution,
    CanonicalResolutionBatch,
    Discovery,
    DiscoveryBatch,
    Event,
    Lease,
    ReachableUrls,
)
from ...common.model.extraction import ExtractionBatch
from ...common.model.feeds import FeedBatch
from ...common.model.run import Run
from ...common.model.urls import get_site
from ...common.model.value import Value

_DISCOVERY_OVERHEAD_BYTES = 20


class Outbox(Value, kw_only=True):
    """Saved with the step, so that the partition's next owner can publish it again."""

    # The keys of the changed rows, which are published on `changes`.
    urls: list[str] = []
    hosts: list[str] = []
    acls: list[str] = []
    datasources: list[str] = []
    has_crawl_state: bool = field(default=False, name="plan")
    ended_runs: list[Run] = []
    discoveries: list[Discovery] = []
    canonical_resolutions: list[CanonicalResolution] = field(default_factory=list, name="deferrals")
    reachability_events: list[ReachableUrls] = field(default_factory=list, name="reaches")
    commands: list[Command] = []
    # The crawlers that any of these affects.
    crawlers: list[str] = []

    def create_frontier_events(self) -> Iterator[Event]:
        """Yields the events for frontiers. Each batch has one site, which is its partition key."""
        links_by_site: dict[str, list[Discovery]] = defaultdict(list)
        for link in self.discoveries:
            links_by_site[get_site(link.url)].append(link)
        for links in links_by_site.values():
            for link_batch in batch_by_size(links, _estimate_link_size):
                yield DiscoveryBatch(links=link_batch)

        resolutions_by_site: dict[str, list[CanonicalResolution]] = defaultdict(list)
        for resolution in self.canonical_resolutions:
            resolutions_by_site[get_site(resolution.url)].append(resolution)
        for resolutions in resolutions_by_site.values():
            for resolution_batch in batch_by_size(resolutions, _estimate_resolution_size):
                yield CanonicalResolutionBatch(resolutions=resolution_batch)

        yield from self.reachability_events
        yield from self.commands


@dataclass(slots=True)
class StepOutput:
    """Collects the current step's output. The journal replaces the fields when it commits."""

    outbox: Outbox
    # The crawlers that the step affects, besides those of the records that it changes.
    affected_crawlers: set[str]
    # Not saved in the outbox: a lost lease expires, and a repeated one would break politeness.
    # `FeedQueue` and `ExtractionDispatcher` send a lost batch again.
    work_events: list[Lease | FeedBatch | ExtractionBatch]


def _estimate_link_size(link: Discovery) -> int:
    return len(link.url) + len(link.referrer) + _DISCOVERY_OVERHEAD_BYTES


def _estimate_resolution_size(resolution: CanonicalResolution) -> int:
    return len(resolution.url) + len(resolution.canonical)
