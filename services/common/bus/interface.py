"""The bus interface. A bus moves bytes in batches and contains no crawl logic."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from .topics import Topic

# The approximate limit on the bytes that one `poll_messages` returns. It bounds a step's memory.
MAX_POLL_BYTES = 2 * 1024 * 1024
# Each sink has its own consumer group, which may lag for as long as its destination is down.
SINK_GROUP_PREFIX = "sink-"
# The OpenSearch sink's group has this released name, without the prefix.
OPENSEARCH_GROUP = "opensearch"
# Each reporter reads every change, so each has its own consumer group, with this prefix.
REPORTER_GROUP_PREFIX = "reporter-"


def get_sink_group(sink_name: str) -> str:
    return sink_name if sink_name == OPENSEARCH_GROUP else SINK_GROUP_PREFIX + sink_name


class Message(NamedTuple):
    topic: Topic
    partition: int
    body: bytes


class ConsumerLag(NamedTuple):
    """The messages that a consumer group has not committed."""

    message_count: int
    # Maps each (topic, partition) that has any to their (first offset, last offset + 1).
    offset_ranges: Mapping[tuple[str, int], tuple[int, int]]

    def has_caught_up_with(self, earlier: ConsumerLag) -> bool:
        """Whether every message in `earlier` has been committed. Later messages are ignored."""
        for topic_partition, (_, earlier_end) in earlier.offset_ranges.items():
            offset_range = self.offset_ranges.get(topic_partition)
            if offset_range is not None and offset_range[0] < earlier_end:
                return False
        return True


class Subscription(Protocol):
    """One member of a consumer group. Not thread-safe."""

    # The partitions that are assigned to this member.
    partitions: frozenset[int]
    # Changes with each new assignment.
    assignment_epoch: int

    def poll_messages(self, timeout: float) -> list[Message]:
        """Returns the next messages, ordered within a partition, or [] after `timeout` seconds."""

    def commit_offsets(self) -> bool:
        """Commits all polled messages. Returns False if a rebalance means they are redelivered."""

    def close(self) -> None: ...


class Bus(Protocol):
    def get_partition_count(self, topic: Topic) -> int: ...

    def publish_messages(self, messages: Sequence[Message]) -> None:
        """Returns once all `messages` are durable. Thread-safe."""

    def sync_to_disk(self) -> None:
        """Returns once all published messages, and earlier store writes, survive a power loss."""

    def create_subscription(self, topics: Sequence[Topic], group: str) -> Subscription:
        """Starts after the last commit of `group`, or at the oldest retained message."""

    def get_consumer_lag(self, topics: Sequence[Topic], group: str) -> ConsumerLag: ...

    def has_missed_messages(self, topic: Topic, group: str) -> bool:
        """Whether messages that `group` has not committed may have been deleted.

        Call it before `create_subscription`.
        """

    def scan_messages(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        """Yields each current (offset, body) of a single-partition topic. Moves no offset."""

    def delete_messages(self, topic: Topic, last_offset: int) -> None:
        """Deletes from a single-partition topic, up to and including `last_offset`."""

    def close(self) -> None: ...
