"""Each host's robots.txt, and a cache of the parsed files that is bounded by their size."""

from typing import NamedTuple

from cachetools import LRUCache

from ...common.policy.robots import RobotsTxt
from .context import StepContext
from .write_back_cache import WriteBackCache

# For all partitions together.
MAX_CACHED_ROBOTS_CHARACTERS = 16_000_000
_ENTRY_OVERHEAD_CHARACTERS = 200


class _Entry(NamedTuple):
    robots: RobotsTxt
    size: int


class RobotsTable:
    def __init__(self, context: StepContext, files: WriteBackCache[str], capacity: int) -> None:
        """`capacity` is in characters of robots.txt."""
        self._context = context
        self._files = files
        # By origin and product token. The cache would reject a size over its capacity.
        self._parsed_files: LRUCache[tuple[str, str], _Entry] = LRUCache(
            capacity, getsizeof=lambda entry: min(entry.size, capacity)
        )

    def get_robots(self, origin: str, crawler: str) -> RobotsTxt:
        token = self._context.policy.get_crawler(crawler).settings.robots_token
        try:
            return self._parsed_files[origin, token].robots
        except KeyError:
            text = self._files.get_row(origin) or ""
        entry = _Entry(RobotsTxt(text, token), len(text) + _ENTRY_OVERHEAD_CHARACTERS)
        self._parsed_files[origin, token] = entry
        return entry.robots

    def replace_robots(self, origin: str, text: str) -> None:
        self._files.put_row(origin, text)
        for crawler in self._context.policy.crawlers.values():
            self._parsed_files.pop((origin, crawler.settings.robots_token), None)
