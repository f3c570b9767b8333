"""Routes typed events to topics and partitions, and undecodable messages to the dead letters."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from ..model.changes import Changes
from ..model.commands import Command, Recrawl
from ..model.events import (
    CanonicalResolutionBatch,
    DeadLetter,
    DiscoveryBatch,
    Event,
    Inspection,
    Lease,
    ReachableUrls,
    ResponseBatch,
    ResultBatch,
)
from ..model.extraction import ExtractionBatch, ExtractionResultBatch
from ..model.feeds import Feed, FeedBatch, FeedReceipt, FeedResultBatch
from ..model.urls import get_site
from .codec import EventDecodeError, decode_event, encode_event
from .interface import Bus, Message
from .topics import Topic, compute_partition

log = logging.getLogger(__name__)

EVENT_TOPICS: dict[type[Event], Topic] = {
    Lease: Topic.FETCHES,
    ResponseBatch: Topic.PAGES,
    ResultBatch: Topic.RESULTS,
    CanonicalResolutionBatch: Topic.RESULTS,
    Inspection: Topic.RESULTS,
    ReachableUrls: Topic.RESULTS,
    Feed: Topic.COMMANDS,
    FeedBatch: Topic.PAGES,
    FeedResultBatch: Topic.RESULTS,
    FeedReceipt: Topic.RESULTS,
    ExtractionBatch: Topic.PAGES,
    ExtractionResultBatch: Topic.RESULTS,
    DiscoveryBatch: Topic.URLS,
    Recrawl: Topic.COMMANDS,
    Command: Topic.COMMANDS,
    Changes: Topic.CHANGES,
    DeadLetter: Topic.DEAD_LETTERS,
}
_MAX_DEAD_LETTER_BYTES = 4_000_000


def _get_partition_key(event: Event) -> str:
    match event:
        case ResultBatch():
            return get_site(event.context.host + "/")
        case DiscoveryBatch():
            return get_site(event.links[0].url)
        case ReachableUrls():
            return get_site(event.urls[0])
        case Inspection():
            return get_site(event.url)
        case CanonicalResolutionBatch():
            return get_site(event.resolutions[0].url)
        case FeedResultBatch():
            return get_site(event.results[0].entry.url)
    return ""


def _select_partition(event: Event, partition_count: int) -> int:
    if isinstance(event, Lease | ResponseBatch):
        # The frontier chooses lease_id so that this is the least loaded partition.
        return event.context.lease_id % partition_count
    if isinstance(event, FeedBatch):
        return (event.feed.number + event.batch_index) % partition_count
    if isinstance(event, ExtractionBatch):
        # A batch that is sent again must reach the indexer that may still be working on it.
        queue_range = event.queue_range
        return compute_partition(f"{queue_range.partition} {queue_range.start}", partition_count)
    if isinstance(event, ExtractionResultBatch):
        return event.partition
    if isinstance(event, FeedReceipt):
        return 0
    return compute_partition(_get_partition_key(event), partition_count)


def publish_events(bus: Bus, events: Iterable[Event]) -> None:
    """Returns once all `events` are durable."""
    messages = []
    for event in events:
        topic = EVENT_TOPICS[type(event)]
        partition = _select_partition(event, bus.get_partition_count(topic))
        messages.append(Message(topic, partition, encode_event(event)))
    if messages:
        bus.publish_messages(messages)


def _list_event_types(topic: Topic) -> tuple[type[Event], ...]:
    return tuple(event_type for event_type in EVENT_TOPICS if EVENT_TOPICS[event_type] is topic)


class EventConsumer:
    """A subscription that decodes its messages."""

    def __init__(self, bus: Bus, topics: Sequence[Topic], group: str) -> None:
        self._bus = bus
        self.topics = topics
        self.group = group
        self._event_types = {topic: _list_event_types(topic) for topic in topics}
        self.subscription = bus.create_subscription(topics, group)
        # By topic. An undecodable message counts under Topic.DEAD_LETTERS.
        self.received_counts: Counter[str] = Counter()

    def poll_events(self, timeout: float) -> list[tuple[int, Event]]:
        """Returns (partition, event) pairs."""
        events: list[tuple[int, Event]] = []
        for topic, partition, body in self.subscription.poll_messages(timeout):
            try:
                events.append((partition, decode_event(body, self._event_types[topic])))
                self.received_counts[topic] += 1
            except EventDecodeError as error:
                self._publish_dead_letter(Message(topic, partition, body), error)
        return events

    def _publish_dead_letter(self, message: Message, error: EventDecodeError) -> None:
        log.warning(
            "An event on %s went to %s: %s",
            message.topic,
            Topic.DEAD_LETTERS,
            error,
            extra={"event": "dead_letter"},
        )
        dead_letter = DeadLetter(
            topic=message.topic,
            partition=message.partition,
            error=str(error),
            body=message.body[:_MAX_DEAD_LETTER_BYTES],
            size=len(message.body),
            at=time.time(),
        )
        publish_events(self._bus, [dead_letter])
        self.received_counts[Topic.DEAD_LETTERS] += 1

    def commit_offsets(self) -> bool:
        return self.subscription.commit_offsets()

    def close(self) -> None:
        self.subscription.close()
