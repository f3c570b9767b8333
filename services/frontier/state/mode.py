"""What a frontier process may do. Each mode includes the modes before it."""

from enum import Enum


class FrontierMode(Enum):
    # Applies commands and rules, and issues leases for live checks only.
    STAND_BY = "stand_by"
    # Also issues leases for manual recrawls.
    RECRAWL = "recrawl"
    # Also issues leases for active runs.
    CRAWL = "crawl"
    # Also starts runs according to each crawler's mode and schedule.
    SERVE = "serve"

    @property
    def is_crawling(self) -> bool:
        return self in (FrontierMode.CRAWL, FrontierMode.SERVE)
