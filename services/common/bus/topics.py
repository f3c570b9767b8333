"""The topics, and the consumer groups whose lag determines whether a crawl is complete."""

from enum import StrEnum

from xxhash import xxh32_intdigest


class Topic(StrEnum):
    FETCHES = "fetches"
    PAGES = "pages"
    RESULTS = "results"
    URLS = "urls"
    COMMANDS = "commands"
    CHANGES = "changes"
    DEAD_LETTERS = "dead_letters"


# The total order of `changes` guarantees that a run's end follows all of the run's records.
SINGLE_PARTITION_TOPICS = (Topic.COMMANDS, Topic.CHANGES, Topic.DEAD_LETTERS)
# Co-partitioned by site, so that one frontier reads partition N of both.
SITE_PARTITIONED_TOPICS = (Topic.RESULTS, Topic.URLS)

GROUP_TOPICS = {
    "frontier": (*SITE_PARTITIONED_TOPICS, Topic.COMMANDS),
    "fetcher": (Topic.FETCHES,),
    "indexer": (Topic.PAGES,),
}


def compute_partition(key: str, partition_count: int) -> int:
    return xxh32_intdigest(key.encode()) % partition_count
