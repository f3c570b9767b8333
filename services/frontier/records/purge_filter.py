"""Keeps a crawl in progress from adding the URLs that were just purged."""

from ...common.model.crawl_state import CrawlState


def is_blocked_by_purge(crawl_state: CrawlState, purged_revision: int, url: str) -> bool:
    """True while a purge of `url` is unfinished, and until the generations of its round end.

    `purged_revision` is that of the last purge that the partition has finished.
    """
    is_crawling = any(state.stage != "done" for state in crawl_state.crawlers.values())
    for purge in reversed(crawl_state.purges):
        is_finished = purge.revision <= purged_revision
        if is_finished and not (purge.round == crawl_state.round and is_crawling):
            return False  # Older purges have ended too.
        if purge.covers_url(url):
            return True
    return False
