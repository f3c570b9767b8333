"""The elementary changes to the crawl state, which commands, schedules and completions combine."""

from typing import Literal

from ...common.model.crawl_state import BulkOperation, CrawlerState, CrawlState
from ...common.model.run import GenerationKind, Run, RunOptions
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.crawler_policy import CrawlerPolicy
from ...extraction.digests import get_extractor_signature
from .schedule_windows import fit_run_to_schedule

type RunTrigger = Literal["operator", "schedule", "mode", "new_work"]
type BulkAction = Literal["recrawl", "confirm", "replace", "release", "relink", "secure"]

_MAX_STORED_REQUESTS = 100
_MAX_REQUEST_ID_LENGTH = 100


class CrawlStateEditor:
    """Changes `crawl_state` in place, at the time `now`. The runs that it starts share a round."""

    def __init__(self, crawl_state: CrawlState, policy: CrawlPolicy, now: float) -> None:
        self.crawl_state, self.policy, self.now = crawl_state, policy, now
        self.ended_runs: list[Run] = []
        self._next_round = crawl_state.round + 1

    def register_request(self, request_id: str) -> bool:
        """Returns False for a request that was registered before."""
        crawl_state, request_id = self.crawl_state, request_id[:_MAX_REQUEST_ID_LENGTH]
        if request_id in crawl_state.request_times:
            return False
        if request_id:
            request_times = [*crawl_state.request_times.items(), (request_id, self.now)]
            crawl_state.request_times = dict(request_times[-_MAX_STORED_REQUESTS:])
        return True

    def increment_revision(self, *, affects_policy: bool = False) -> int:
        """Makes every partition scan. With `affects_policy`, the scan re-evaluates every URL."""
        self.crawl_state.revision += 1
        if affects_policy:
            self.crawl_state.policy_revision = self.crawl_state.revision
        return self.crawl_state.revision

    def add_bulk_operation(self, action: BulkAction) -> BulkOperation:
        """The caller sets the operation's parameters."""
        revision = self.increment_revision()
        operation = BulkOperation(action=action, revision=revision, requested_at=self.now)
        self.crawl_state.bulk_operations.append(operation)
        return operation

    def upgrade_security(self) -> None:
        """Requests one scan of the records that version 0.1 wrote. A new crawl has no records."""
        if self.crawl_state.rules_version and not self.crawl_state.is_security_current:
            self.add_bulk_operation("secure")
        self.crawl_state.is_security_current = True

    def upgrade_extractor(self) -> None:
        """Requests a scan for outdated documents and unread scans, if the extractor is new."""
        signature = get_extractor_signature()
        if self.crawl_state.rules_version and self.crawl_state.extractor_signature != signature:
            self.increment_revision(affects_policy=True)
        self.crawl_state.extractor_signature = signature

    def start_round(self) -> int:
        """A new round resets the indexers' caches of seen links."""
        self.crawl_state.round = self._next_round
        return self._next_round

    def apply_policy(self, policy: CrawlPolicy) -> None:
        crawl_state, old_policy = self.crawl_state, self.policy
        self.policy = policy
        crawl_state.rules_version = policy.version
        self.increment_revision(affects_policy=True)
        crawlers = {crawler.name: crawler for crawler in policy.active_crawlers}
        for name in crawl_state.crawlers.keys() - crawlers:
            self.end_run(crawl_state.crawlers[name], "stopped", "operator")
        crawl_state.crawlers = {name: crawl_state.get_crawler_state(name) for name in crawlers}
        for name, crawler_state in crawl_state.crawlers.items():
            run = crawler_state.run
            run.crawler = name
            if run.is_active and not run.options.is_foreground:
                run.is_continuous = crawlers[name].is_continuous
            if get_schedule_key(crawlers[name]) != get_schedule_key(old_policy.get_crawler(name)):
                self.apply_schedule(crawler_state)

    def apply_schedule(self, crawler_state: CrawlerState) -> None:
        """For a changed schedule or clock. A run that is outside every window stops at once."""
        schedule = self.policy.get_crawler(crawler_state.run.crawler).schedule
        fit_run_to_schedule(crawler_state, schedule, self.now)
        self.stop_after_window(crawler_state)

    def stop_after_window(self, crawler_state: CrawlerState) -> None:
        if 0 < crawler_state.run.window_end <= self.now:
            self.stop_run(crawler_state, "time_limit")

    def start_generation(self, crawler_state: CrawlerState, kind: GenerationKind) -> None:
        crawler_state.generation = self.start_round()
        crawler_state.kind, crawler_state.stage = kind, "fetching"
        self.increment_revision(affects_policy=True)

    def start_run(
        self, crawler_state: CrawlerState, trigger: RunTrigger, options: RunOptions | None = None
    ) -> Run:
        """Ends the previous run, if that is still active."""
        previous_run, options = crawler_state.run, options or RunOptions()
        self.end_run(crawler_state, "stopped", previous_run.stopped_by)
        if not crawler_state.generation:
            self.start_generation(crawler_state, "updates")
        crawler = self.policy.get_crawler(previous_run.crawler)
        crawler_state.is_stopped = False
        crawler_state.run = Run(
            crawler=previous_run.crawler,
            number=self.start_round(),
            started_by=trigger,
            kind=crawler_state.kind if crawler_state.stage != "done" else "updates",
            is_continuous=crawler.is_continuous and not options.is_foreground,
            options=options,
            state="running",
            started_at=self.now,
        )
        if crawler_state.run.is_continuous:
            # The scan schedules every known URL's next visit.
            self.increment_revision(affects_policy=True)
        return crawler_state.run

    def stop_run(self, crawler_state: CrawlerState, stopped_by: str) -> None:
        """The run ends once its leases have returned."""
        run = crawler_state.run
        if run.state == "running":
            run.state, run.stopped_by = "stopping", stopped_by

    def end_run(
        self, crawler_state: CrawlerState, state: Literal["stopped", "complete"], stopped_by: str
    ) -> None:
        """A run that stopped without `stopped_by` was killed, and ends at its last activity."""
        run = crawler_state.run
        if not run.is_active:
            return
        was_killed = state == "stopped" and not stopped_by
        run.ended_at = (run.counted_at or run.started_at) if was_killed else self.now
        run.state, run.stopped_by = state, stopped_by
        self.ended_runs.append(run)


def get_schedule_key(crawler: CrawlerPolicy) -> object:
    return crawler.schedule.periods, crawler.settings.time_zone
