"""What one reconciliation scan has to do, fixed when the scan starts."""

import copy

from ..common.model.crawl_state import CrawlState
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.policy.patterns import PatternList
from ..common.store.interface import Store
from ..common.store.shared_rows import load_policy
from .state.checkpoint import PartitionCheckpoint


class ScanScope:
    """A scan ignores later revisions, so that a stream of requests cannot keep it from ending."""

    def __init__(
        self,
        crawl_state: CrawlState,
        policy: CrawlPolicy,
        checkpoint: PartitionCheckpoint,
        store: Store,
    ) -> None:
        self.crawl_state = crawl_state = copy.deepcopy(crawl_state)
        self.reevaluates_urls = crawl_state.policy_revision > checkpoint.reconciled_revision
        has_old_rules = checkpoint.rules_version not in (0, crawl_state.rules_version)
        self.old_policy = load_policy(store, checkpoint.rules_version) if has_old_rules else None
        # Links that the old policy merged into one URL may now be distinct URLs.
        self.resends_links = bool(self.old_policy and policy.rewrites_less_than(self.old_policy))
        # The crawlers with a new generation, whose known URLs are not queued yet.
        self.restarted_crawlers = {
            name
            for name, state in crawl_state.crawlers.items()
            if checkpoint.get_counters(name).generation != state.generation
        }
        self.dropping_crawlers = {
            name: state for name, state in crawl_state.crawlers.items() if state.stage == "dropping"
        }
        self.operations = operations = [
            operation
            for operation in crawl_state.bulk_operations
            if operation.revision > checkpoint.reconciled_revision
        ]
        self.recrawls = [
            (operation, PatternList([operation.pattern]))
            for operation in operations
            if operation.action == "recrawl"
        ]
        relinks = [operation for operation in operations if operation.action == "relink"]
        self.relinked_origins = {origin for operation in relinks for origin in operation.hosts}
        self.upgrades_security = any(operation.action == "secure" for operation in operations)
        self.recheck_times = dict(checkpoint.recheck_times)

    @property
    def affects_records(self) -> bool:
        affects_queues = self.reevaluates_urls or self.recrawls or self.recheck_times
        affects_security = self.relinked_origins or self.upgrades_security
        return bool(affects_queues or self.dropping_crawlers or affects_security)
