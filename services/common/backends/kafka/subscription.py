"""One member of a Kafka consumer group."""

import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import CommitFailedError, RebalanceInProgressError
from kafka.structs import MemberState, OffsetAndMetadata, TopicPartition

from ...bus.interface import MAX_POLL_BYTES, Message
from ...bus.topics import Topic
from ...errors import UnavailableError
from .client_factory import KafkaClientFactory
from .outage_detector import PROBE_INTERVAL_SECONDS

# Maps each partition to the assignment epoch since which this member has owned it continuously.
AssignmentEpochs = Mapping[TopicPartition, int]

CONSUMER_OPTIONS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "earliest",
    "allow_auto_create_topics": False,
    "fetch_max_bytes": MAX_POLL_BYTES,
    "max_poll_records": 200,
}
# A killed service's partitions have no consumer for this long.
_SESSION_TIMEOUT_MS = 10_000
_COMMIT_TIMEOUT_MS = 30_000
_JOIN_TIMEOUT_SECONDS = 120


class KafkaSubscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """The listener methods run on the client's I/O thread, so they only record the assignment."""

    def __init__(
        self, client_factory: KafkaClientFactory, topics_by_name: Mapping[str, Topic], group_id: str
    ) -> None:
        """`group_id` and the keys of `topics_by_name` are qualified Kafka names."""
        self._client_factory = client_factory
        self._outage_detector = client_factory.outage_detector
        self._topics_by_name = topics_by_name
        self._owned_partitions: frozenset[TopicPartition] = frozenset()
        self._epochs: AssignmentEpochs = {}
        self._uncommitted_offsets: dict[TopicPartition, range] = {}
        # The value of `_epochs` when `_uncommitted_offsets` was last updated.
        self._uncommitted_epochs: AssignmentEpochs = {}
        self.partitions: frozenset[int] = frozenset()
        self.assignment_epoch = 0
        self._consumer = client_factory.create_client(
            KafkaConsumer,
            **CONSUMER_OPTIONS,
            group_id=group_id,
            # Only the range assignor gives a member the same partition numbers of every topic.
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=_SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
            # A batch of slow conversions is not a hang. A dead member misses its heartbeats.
            max_poll_interval_ms=1_800_000,
        )
        with client_factory.translate_errors(), ExitStack() as failure_cleanup:
            failure_cleanup.callback(self.close)
            self._consumer.subscribe(list(topics_by_name), listener=self)
            # Joining before the topics' metadata is loaded would cause a second rebalance.
            for topic_name in topics_by_name:
                load_metadata = partial(self._consumer.partitions_for_topic, topic_name)
                self._outage_detector.run_blocking_call(load_metadata)
            failure_cleanup.pop_all()

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._set_assignment(())

    def on_partitions_lost(self, lost: Iterable[TopicPartition]) -> None:
        self.on_partitions_assigned(())

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._epochs = {key: self._epochs.get(key, self.assignment_epoch) for key in assigned}
        self._set_assignment(self._epochs)

    def _set_assignment(self, partitions: Iterable[TopicPartition]) -> None:
        self._owned_partitions = frozenset(partitions)
        self.partitions = frozenset(key.partition for key in self._owned_partitions)
        self.assignment_epoch += 1

    def _poll_records(self, timeout_ms: float) -> tuple[Any, AssignmentEpochs]:
        # Without a broker, poll() returns no records, exactly as it does for an empty topic.
        heartbeat = self._consumer._coordinator.heartbeat
        last_contact_at = max(heartbeat.last_receive, heartbeat.last_reset)
        if time.monotonic() > last_contact_at + PROBE_INTERVAL_SECONDS:
            self._outage_detector.check_brokers()
        return self._consumer.poll(timeout_ms=timeout_ms), self._epochs

    def _poll_until_stable(self, timeout: float) -> list[tuple[Any, AssignmentEpochs]]:
        """kafka-python discards a join that completes between two polls, so keep polling."""
        batches = [self._poll_records(timeout * 1000)]
        deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
        while self._consumer.group_metadata().state != MemberState.STABLE:
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"Kafka's consumer group did not become stable in {_JOIN_TIMEOUT_SECONDS} s"
                )
            # It also discards a join that new metadata triggered, if a poll times out during it.
            self._consumer._coordinator.request_rejoin()
            batches.append(self._poll_records(1500))
        return batches

    def _filter_continuously_owned[T](
        self, values: Mapping[TopicPartition, T], earlier_epochs: AssignmentEpochs
    ) -> dict[TopicPartition, T]:
        """Drops each partition that another member has owned since `earlier_epochs`.

        That includes one that has been assigned back, since committing its old offsets would move
        the group's position backwards.
        """
        return {
            key: value
            for key, value in values.items()
            if key in self._owned_partitions and self._epochs.get(key) == earlier_epochs.get(key)
        }

    def poll_messages(self, timeout: float) -> list[Message]:
        with self._client_factory.translate_errors():
            batches = self._poll_until_stable(timeout)
        self._uncommitted_offsets = self._filter_continuously_owned(
            self._uncommitted_offsets, self._uncommitted_epochs
        )
        self._uncommitted_epochs = self._epochs
        messages = []
        for records_by_partition, epochs in batches:
            owned_records = self._filter_continuously_owned(records_by_partition, epochs)
            for partition, records in owned_records.items():
                messages += self._accept_records(partition, records)
        return messages

    def _accept_records(self, key: TopicPartition, records: list[Any]) -> list[Message]:
        """Returns the records that were not delivered before, and adds them to the next commit."""
        delivered = self._uncommitted_offsets.get(key, range(records[0].offset, 0))
        # A rebalance can rewind a retained partition, and a lease must not be delivered twice.
        new_records = [record for record in records if record.offset >= delivered.stop]
        if new_records:
            self._uncommitted_offsets[key] = range(delivered.start, new_records[-1].offset + 1)
        topic = self._topics_by_name[key.topic]
        return [Message(topic, key.partition, record.value or b"") for record in new_records]

    def commit_offsets(self) -> bool:
        offset_ranges = self._uncommitted_offsets
        self._uncommitted_offsets = {}
        if not offset_ranges:
            return True
        offsets = {key: OffsetAndMetadata(span.stop) for key, span in offset_ranges.items()}
        with self._client_factory.translate_errors():
            try:
                commit = partial(self._consumer.commit, offsets, _COMMIT_TIMEOUT_MS)
                self._outage_detector.run_blocking_call(commit)
            except CommitFailedError, RebalanceInProgressError:
                # A retained partition would continue from its position, and never be committed
                # if no further record arrives. Seek back, so that it is redelivered.
                for partition in offsets.keys() & self._owned_partitions:
                    self._consumer.seek(partition, offset_ranges[partition].start)
                return False
        return True

    def close(self) -> None:
        timeout_ms = 0 if self._outage_detector.is_down else 5000
        self._consumer.close(autocommit=False, timeout_ms=timeout_ms)
