"""The frontier service: follows its assignment of partitions, and runs a step of each."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby

from msgspec.structs import replace

from ..common.bus.routing import EventConsumer
from ..common.bus.topics import GROUP_TOPICS, Topic
from ..common.model.clock import is_in_future
from ..common.model.commands import Command, Recrawl
from ..common.model.crawl_state import CrawlState
from ..common.model.events import Discovery, DiscoveryBatch, Event
from ..common.model.feeds import Feed
from ..common.model.value import encode_json
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.runtime.backend import Backend
from ..common.runtime.service_loop import IDLE_SECONDS
from ..common.settings.schema import EMPTY_RULES
from ..common.store.shared_rows import load_crawl_state, load_rules
from . import clock_correction, lifecycle_log
from .assembly import claim_partition
from .coordinator.coordinator import Coordinator
from .coordinator.feed_queue import FeedQueue
from .coordinator.state_editor import CrawlStateEditor
from .partition_processor import PartitionProcessor
from .scheduler.crawl_quota import CrawlQuota, has_limits
from .scheduler.demand import QueueAgeTracker
from .scheduler.lease_window import WindowExpander
from .stage_timer import StageTimer
from .state.checkpoint import PartitionCheckpoint, read_checkpoints
from .state.context import StepContext
from .state.mode import FrontierMode
from .state.tables import MAX_CACHED_RECORDS

# An owner that was fenced while idle would otherwise never detect it.
_PROVE_OWNERSHIP_SECONDS = 30.0
# For a condition that no event announces.
_POLL_SECONDS = 0.01
_MIN_REVIEW_SECONDS = 0.005


class Frontier:
    def __init__(
        self,
        backend: Backend,
        clock: Callable[[], float] = time.time,
        mode: FrontierMode = FrontierMode.SERVE,
    ) -> None:
        self.consumer = EventConsumer(backend.bus, GROUP_TOPICS["frontier"], "frontier")
        # How long the next step waits for events.
        self.poll_timeout = 0.0
        self._backend, self._clock, self._mode = backend, clock, mode
        self._assignment_epoch = 0
        self._processors: dict[int, PartitionProcessor] = {}
        # Only the owner of partition 0 has these two.
        self._coordinator: Coordinator | None = None
        self._feed_queue: FeedQueue | None = None
        self._crawl_state, self._policy = CrawlState(), CrawlPolicy(EMPTY_RULES)
        self._policy_redirects = self._crawl_state.seed_redirects
        self._foreign_checkpoints: list[PartitionCheckpoint] = []
        self._state_read_at = self._checkpoints_read_at = self._proved_at = -math.inf
        self._stepped_at = 0.0
        self._stage_timer = StageTimer(backend)
        self._breaker_logger = lifecycle_log.BreakerLogger()
        self._window_expander = WindowExpander(backend.bus)

    @property
    def processors(self) -> list[PartitionProcessor]:
        return list(self._processors.values())

    def count_allowed_leases(self) -> int:
        quota = self._compute_quota(self._mode, self._clock())
        return sum(processor.demand.count_allowed_leases(quota) for processor in self.processors)

    def measure_queue_age(self, tracker: QueueAgeTracker) -> float:
        hosts = (host for processor in self.processors for host in processor.hosts)
        quota = self._compute_quota(self._mode, self._clock())
        return tracker.measure_oldest_age(hosts, quota, self._stepped_at)

    def run_step(self) -> None:
        received_events = self.consumer.poll_events(self.poll_timeout)
        # After the clock goes back, a new claim also resets every timer that is kept in memory.
        has_clock_gone_back = is_in_future(self._stepped_at, self._clock())
        is_reassigned = self._assignment_epoch != self.consumer.subscription.assignment_epoch
        if has_clock_gone_back or is_reassigned:
            self._claim_partitions()
        now = self._stepped_at = self._clock()
        events: dict[int, list[Event]] = defaultdict(list)
        for partition, event in received_events:
            events[partition].append(event)
        recrawl_links = self._update_crawl_state(events.get(0, []), now)
        if recrawl_links:
            events[0].insert(0, DiscoveryBatch(links=recrawl_links))

        may_issue_leases = not self._coordinator or self._coordinator.has_consumed_commands()
        mode = self._mode if may_issue_leases else FrontierMode.STAND_BY
        quota = self._process_partitions(events, mode, now)
        self.consumer.commit_offsets()
        windows = [processor.scheduler.window for processor in self._processors.values()]
        self._window_expander.expand_full_windows(windows, now)
        self.poll_timeout = self._compute_poll_timeout(now) if may_issue_leases else _POLL_SECONDS

        if self._coordinator and may_issue_leases and self._crawl_state.rules_version:
            with self._edit_crawl_state(now) as editor:
                self._coordinator.review_runs(editor, self._list_own_checkpoints())
            review_interval = max(self._coordinator.review_interval, _MIN_REVIEW_SECONDS)
            self.poll_timeout = min(self.poll_timeout, review_interval)
        self._stage_timer.time_step(self._clock() - now, had_events=bool(received_events))
        self._stage_timer.write_report(self._processors, quota, now)

    def _process_partitions(
        self, events: Mapping[int, list[Event]], mode: FrontierMode, now: float
    ) -> CrawlQuota:
        """Runs and commits the step of each partition. Returns the quota that remains."""
        is_proof_due = now >= self._proved_at + _PROVE_OWNERSHIP_SECONDS
        if is_proof_due:
            self._proved_at = now
        for number, processor in self._processors.items():
            processor.begin_step(self._crawl_state, self._policy, now)
            self._stage_timer.time_leases(number, processor.hosts, events.get(number, []), now)
            processor.event_handler.apply_events(events.get(number, []))
        quota = self._compute_quota(mode, now)
        cache_shares = self._compute_cache_shares()
        for number, processor in self._processors.items():
            processor.advance_work(quota)
            self._breaker_logger.log_changes(processor.hosts.changed_hosts.values())
            prove_ownership = is_proof_due or number in events
            processor.journal.commit_step(cache_shares[number], prove_ownership=prove_ownership)
        return quota

    def _compute_cache_shares(self) -> dict[int, float]:
        """One site is in one partition, which may use the capacity that the others leave free."""
        sizes = {number: len(processor.records) for number, processor in self._processors.items()}
        free_capacity = MAX_CACHED_RECORDS - sum(sizes.values())
        return {
            number: max((size + free_capacity) / MAX_CACHED_RECORDS, 1 / len(sizes))
            for number, size in sizes.items()
        }

    def _claim_partitions(self) -> None:
        """Even a partition that stays is claimed again: another may have owned it in between."""
        subscription, backend = self.consumer.subscription, self._backend
        self._assignment_epoch = subscription.assignment_epoch
        self._processors = {
            number: claim_partition(backend, number, StepContext(self._crawl_state, self._policy))
            for number in sorted(subscription.partitions)
        }
        self._coordinator = self._feed_queue = None
        if 0 in self._processors:
            journal = self._processors[0].journal
            feeds, datasources = journal.tables.queued_feeds, journal.tables.datasources
            self._coordinator = Coordinator(backend, self._mode)
            self._feed_queue = FeedQueue(
                backend, journal.checkpoint, feeds, datasources, journal.output
            )
        self._foreign_checkpoints = []
        self._state_read_at = self._checkpoints_read_at = self._proved_at = -math.inf
        self._window_expander = WindowExpander(backend.bus)
        self._stage_timer = StageTimer(backend)
        self._set_crawl_state(load_crawl_state(backend.store))
        self._reconcile_with_clock(self._clock())

    def _reconcile_with_clock(self, now: float) -> None:
        """Before any lease: the clock may have gone back, or a window closed during an outage."""
        corrections = {
            number: clock_correction.correct_partition(
                processor.checkpoint, processor.hosts, self._crawl_state, now
            )
            for number, processor in self._processors.items()
        }
        clock_correction.log_corrections(corrections.values())
        if self._coordinator:
            with self._edit_crawl_state(now) as editor:
                if corrections[0]:
                    clock_correction.correct_crawl_state(editor, corrections[0])
                for crawler_state in self._crawl_state.crawlers.values():
                    editor.stop_after_window(crawler_state)

    def _update_crawl_state(self, events: list[Event], now: float) -> list[Discovery]:
        """`events` are those of partition 0. Returns the URLs that they request a recrawl of."""
        recrawl_links: list[Discovery] = []
        if self._coordinator and self._feed_queue:
            for batch in _batch_commands(events):
                with self._edit_crawl_state(now) as editor:
                    for command in batch:
                        lifecycle_log.log_command(command)
                        recrawl_links += self._coordinator.apply_request(editor, command)
            has_new_feed = any(isinstance(event, Feed) for event in events)
            if has_new_feed or self._crawl_state.has_pending_feeds:
                with self._edit_crawl_state(now) as editor:
                    self._feed_queue.run_step(editor, events)
        elif now >= self._state_read_at + IDLE_SECONDS:
            self._state_read_at = now
            self._set_crawl_state(load_crawl_state(self._backend.store))
        return recrawl_links

    @contextmanager
    def _edit_crawl_state(self, now: float) -> Iterator[CrawlStateEditor]:
        """Partition 0 commits first in a step, so a change is stored before another acts on it."""
        old_snapshot = _encode_snapshot(self._crawl_state)
        active_runs = lifecycle_log.list_active_runs(self._crawl_state)
        editor = CrawlStateEditor(self._crawl_state, self._policy, now)
        yield editor
        if _encode_snapshot(self._crawl_state) != old_snapshot:
            lifecycle_log.log_run_changes(active_runs, self._crawl_state, editor.ended_runs)
            self._set_crawl_state(self._crawl_state)
            outbox = self._processors[0].journal.output.outbox
            outbox.has_crawl_state = True
            outbox.ended_runs += editor.ended_runs
            self.poll_timeout = 0.0

    def _set_crawl_state(self, crawl_state: CrawlState) -> None:
        rules_version, seed_redirects = crawl_state.rules_version, crawl_state.seed_redirects
        policy_inputs = self._policy.version, self._policy_redirects
        if rules_version and (rules_version, seed_redirects) != policy_inputs:
            rules = load_rules(self._backend.store, rules_version)
            self._policy = CrawlPolicy(rules, seed_redirects)
        self._crawl_state, self._policy_redirects = crawl_state, seed_redirects

    def _list_own_checkpoints(self) -> list[PartitionCheckpoint]:
        return [processor.checkpoint for processor in self._processors.values()]

    def _compute_quota(self, mode: FrontierMode, now: float) -> CrawlQuota:
        """Exact for one frontier. The counters of others are up to IDLE_SECONDS old."""
        is_read_due = now >= self._checkpoints_read_at + IDLE_SECONDS
        if is_read_due and has_limits(self._crawl_state, self._policy):
            partition_count = self._backend.bus.get_partition_count(Topic.RESULTS)
            foreign_partitions = set(range(partition_count)) - self._processors.keys()
            self._foreign_checkpoints = read_checkpoints(self._backend.store, foreign_partitions)
            self._checkpoints_read_at = now
        checkpoints = self._list_own_checkpoints() + self._foreign_checkpoints
        return CrawlQuota(self._crawl_state, self._policy, checkpoints, mode)

    def _compute_poll_timeout(self, now: float) -> float:
        needs_polling = self._feed_queue and self._feed_queue.needs_polling(self._crawl_state)
        timeout = _POLL_SECONDS if needs_polling else IDLE_SECONDS
        for processor in self._processors.values():
            checkpoint = processor.checkpoint
            # Without a lease, no event will trigger the step that marks the outbox as sent.
            awaits_step = checkpoint.unsent_outbox and not checkpoint.lease_count
            if processor.has_pending_work or awaits_step:
                return 0.0
            timeout = min(timeout, processor.scheduler.timers.next_timer_at - now)
        return max(timeout, 0.0)

    def close(self) -> None:
        self.consumer.close()


def _batch_commands(events: list[Event]) -> Iterator[list[Command | Recrawl]]:
    """Each start URL may cause a `move` or a `locate`, so a series of those is one edit."""
    commands = (event for event in events if isinstance(event, Command | Recrawl))
    for is_internal, group in groupby(commands, _is_internal_command):
        batch = list(group)
        yield from [batch] if is_internal else ([command] for command in batch)


def _is_internal_command(command: Command | Recrawl) -> bool:
    return isinstance(command, Command) and command.action in ("move", "locate")


def _encode_snapshot(crawl_state: CrawlState) -> str:
    """Omits `seed_redirects`, which may be long, and changes only together with `revision`."""
    return encode_json(replace(crawl_state, seed_redirects={}))
