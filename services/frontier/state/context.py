"""The inputs that stay constant during a step."""

from dataclasses import dataclass

from ...common.model.crawl_state import CrawlerState, CrawlState
from ...common.model.record import UrlRecord
from ...common.policy.crawl_policy import CrawlPolicy


@dataclass(slots=True)
class StepContext:
    """Its fields are replaced before each step, so no component keeps their values."""

    crawl_state: CrawlState
    policy: CrawlPolicy
    now: float = 0.0

    def get_crawler_state(self, record: UrlRecord) -> CrawlerState:
        """Returns the state of the crawler that fetches `record`."""
        return self.crawl_state.get_crawler_state(self.policy.get_fetching_crawler(record))
