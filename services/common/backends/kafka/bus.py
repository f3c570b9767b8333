"""The cluster's bus: Kafka, through kafka-python."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

from kafka import KafkaConsumer, KafkaProducer
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.structs import TopicPartition

from ...bus.interface import ConsumerLag, Message
from ...bus.topics import Topic
from ...errors import UnavailableError
from ...settings.connections import KafkaSettings
from .client_factory import KafkaClientFactory
from .outage_detector import PROBE_INTERVAL_SECONDS
from .subscription import CONSUMER_OPTIONS, KafkaSubscription
from .topic_admin import MAX_MESSAGE_BYTES, count_partitions, ensure_topics

_SCAN_TIMEOUT_SECONDS = 30
# By default, a killed broker remains the leader of its partitions for 9 s.
_FAILOVER_TIMEOUT_SECONDS = 30

Offsets = dict[TopicPartition, int]


class KafkaBus:
    def __init__(self, name: str, settings: KafkaSettings, *, create: bool = False) -> None:
        self._name = name
        self._topic_names = {topic: self.get_qualified_name(topic) for topic in Topic}
        self._client_factory = KafkaClientFactory(settings)
        self._outage_detector = self._client_factory.outage_detector
        self._topics_with_metadata: set[Topic] = set()
        self._admin = self._client_factory.create_admin_client()
        try:
            brokers = self._call_admin(lambda admin: admin.describe_cluster())["brokers"]
            self._client_factory.add_brokers((broker["host"], broker["port"]) for broker in brokers)
            if create:
                self._call_admin(lambda admin: ensure_topics(admin, self._topic_names, settings))
            self._partition_counts = self._call_admin(
                lambda admin: count_partitions(admin, self._topic_names)
            )
        except BaseException:
            self._admin.close()
            raise

    def get_qualified_name(self, topic_or_group: str) -> str:
        return f"{self._name}.{topic_or_group}"

    def _call_admin[T](self, request: Callable[[Any], T]) -> T:
        """The admin client neither retries nor evicts a dead broker, so a retry replaces it."""
        deadline = time.monotonic() + _FAILOVER_TIMEOUT_SECONDS
        with self._client_factory.translate_errors():
            while True:
                try:
                    return self._outage_detector.run_blocking_call(partial(request, self._admin))
                except KafkaError as error:
                    if not error.retriable or time.monotonic() > deadline:
                        raise
                time.sleep(0.5)
                stale_admin = self._admin
                self._admin = self._client_factory.create_admin_client()
                stale_admin.close()

    @cached_property
    def _producer(self) -> Any:
        self._outage_detector.check_brokers()
        return self._client_factory.create_client(
            KafkaProducer,
            enable_idempotence=True,
            max_request_size=MAX_MESSAGE_BYTES,
            batch_size=256 * 1024,
            allow_auto_create_topics=False,
        )

    def get_partition_count(self, topic: Topic) -> int:
        return self._partition_counts[topic]

    def publish_messages(self, messages: Sequence[Message]) -> None:
        self._outage_detector.recheck_if_down()
        with self._client_factory.translate_errors():
            # The first send to a topic would block on its metadata, for up to a minute.
            for topic in {message.topic for message in messages} - self._topics_with_metadata:
                load_metadata = partial(self._producer.partitions_for, self._topic_names[topic])
                self._outage_detector.run_blocking_call(load_metadata)
                self._topics_with_metadata.add(topic)
            futures = [
                self._producer.send(self._topic_names[topic], body, partition=partition)
                for topic, partition, body in messages
            ]
            # flush() only logs a failed batch. This wait is also the only back-pressure.
            for future in futures:
                while not future.is_done:
                    try:
                        future.get(PROBE_INTERVAL_SECONDS)
                    except KafkaTimeoutError:
                        self._outage_detector.check_brokers()
                future.get()

    def sync_to_disk(self) -> None:
        """A no-op: every in-sync replica has acknowledged each published message."""

    def create_subscription(self, topics: Sequence[Topic], group: str) -> KafkaSubscription:
        topics_by_name = {self._topic_names[topic]: topic for topic in topics}
        group_id = self.get_qualified_name(group)
        return KafkaSubscription(self._client_factory, topics_by_name, group_id)

    def get_consumer_lag(self, topics: Sequence[Topic], group: str) -> ConsumerLag:
        partitions = self._list_partitions(topics)
        committed_offsets = self._fetch_committed_offsets(partitions, group)
        start_offsets = self._fetch_offsets(partitions, OffsetSpec.EARLIEST)
        end_offsets = self._fetch_offsets(partitions, OffsetSpec.LATEST)
        offset_ranges = {}
        for partition in partitions:
            first_offset = max(start_offsets[partition], committed_offsets[partition])
            end_offset = end_offsets[partition]
            if first_offset < end_offset:
                offset_ranges[partition.topic, partition.partition] = first_offset, end_offset
        message_count = sum(end - first for first, end in offset_ranges.values())
        return ConsumerLag(message_count, offset_ranges)

    def has_missed_messages(self, topic: Topic, group: str) -> bool:
        partitions = self._list_partitions([topic])
        start_offsets = self._fetch_offsets(partitions, OffsetSpec.EARLIEST)
        committed_offsets = self._fetch_committed_offsets(partitions, group)
        return any(committed_offsets[key] < start_offsets[key] for key in partitions)

    def scan_messages(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        [partition] = self._list_partitions([topic])
        start_offset = self._fetch_offsets([partition], OffsetSpec.EARLIEST)[partition]
        end_offset = self._fetch_offsets([partition], OffsetSpec.LATEST)[partition]
        if start_offset == end_offset:
            return
        timeout_ms = _SCAN_TIMEOUT_SECONDS * 1000
        consumer = self._client_factory.create_client(KafkaConsumer, **CONSUMER_OPTIONS)
        with self._client_factory.translate_errors(), closing(consumer):
            consumer.assign([partition])
            consumer.seek(partition, start_offset)
            deadline = time.monotonic() + _SCAN_TIMEOUT_SECONDS
            # position() returns None on a timeout.
            while consumer.position(partition, timeout_ms=timeout_ms) in range(end_offset):
                records = consumer.poll(timeout_ms=500).get(partition)
                if records:
                    for record in records:
                        if record.offset < end_offset:
                            yield record.offset, record.value or b""
                    deadline = time.monotonic() + _SCAN_TIMEOUT_SECONDS
                elif time.monotonic() > deadline:
                    raise UnavailableError(
                        f"Kafka returned no record of the topic {partition.topic} "
                        f"in {_SCAN_TIMEOUT_SECONDS} s"
                    )

    def delete_messages(self, topic: Topic, last_offset: int) -> None:
        [partition] = self._list_partitions([topic])
        self._call_admin(lambda admin: admin.delete_records({partition: last_offset + 1}))

    def _list_partitions(self, topics: Sequence[Topic]) -> list[TopicPartition]:
        return [
            TopicPartition(self._topic_names[topic], partition)
            for topic in topics
            for partition in range(self.get_partition_count(topic))
        ]

    def _fetch_committed_offsets(self, partitions: list[TopicPartition], group: str) -> Offsets:
        """Returns 0 for a partition in which `group` has committed nothing."""
        request = {self.get_qualified_name(group): partitions}
        [commits] = self._call_admin(lambda admin: admin.list_group_offsets(request)).values()
        return {key: max(commits[key].offset, 0) if key in commits else 0 for key in partitions}

    def _fetch_offsets(self, partitions: list[TopicPartition], offset_spec: Any) -> Offsets:
        request = dict.fromkeys(partitions, offset_spec)
        response = self._call_admin(lambda admin: admin.list_partition_offsets(request))
        return {partition: response[partition].offset for partition in partitions}

    def close(self) -> None:
        if "_producer" in vars(self):
            self._close_producer()
        self._admin.close()

    def _close_producer(self) -> None:
        """Drops unsent messages. They were never acknowledged, so their input is uncommitted."""
        try:
            self._producer.close(timeout=0 if self._outage_detector.is_down else 5)
        except KafkaTimeoutError:
            # close() raises before it stops its thread, which would send the batches later.
            self._producer._sender.force_close()
            self._producer._sender.join(PROBE_INTERVAL_SECONDS)
