"""Creates the topics, and applies the configured retention and replication to existing ones."""

from collections.abc import Mapping
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError

from ...bus.topics import SINGLE_PARTITION_TOPICS, Topic
from ...errors import CrawlsightError, NotInitializedError, UnavailableError
from ...settings.connections import KafkaSettings

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
# These carry most of the bytes, and are safe to lose: the lease expires, and is issued again.
_SHORT_RETENTION_TOPICS = (Topic.FETCHES, Topic.PAGES)
_MIN_INSYNC_CONFIG = "min.insync.replicas"

# Maps each topic to its qualified Kafka name.
TopicNames = Mapping[Topic, str]


def count_partitions(admin: Any, topic_names: TopicNames) -> dict[Topic, int]:
    existing_names = set(admin.list_topics())
    for name in topic_names.values():
        if name not in existing_names:
            raise NotInitializedError(f"Kafka has no topic {name} yet: run `crawlsight apply`")
    descriptions = admin.describe_topics(list(topic_names.values()))
    partition_counts = {topic["name"]: len(topic["partitions"]) for topic in descriptions}
    if not all(partition_counts.values()):
        raise UnavailableError("Kafka is still creating the topics")
    return {topic: partition_counts[name] for topic, name in topic_names.items()}


def ensure_topics(admin: Any, topic_names: TopicNames, settings: KafkaSettings) -> None:
    existing_names = set(admin.list_topics())
    existing_topics = {topic: name for topic, name in topic_names.items() if name in existing_names}
    missing_topics = {
        topic: name for topic, name in topic_names.items() if name not in existing_names
    }
    if existing_topics:
        _update_topics(admin, existing_topics, settings)
    if missing_topics:
        _create_topics(admin, missing_topics, settings)


def _build_topic_configs(topic: Topic, settings: KafkaSettings) -> dict[str, str]:
    """Returns the configs that `settings` determines, for a new or an existing topic."""
    configs = {}
    retention = settings.page_retention if topic in _SHORT_RETENTION_TOPICS else settings.retention
    if retention:
        configs["retention.ms"] = retention * 1000
        # Kafka deletes only whole segments, and by default keeps one open for a week.
        configs["segment.ms"] = max(retention / 4, 60) * 1000
    if settings.min_insync_replicas:
        configs[_MIN_INSYNC_CONFIG] = settings.min_insync_replicas
    return {key: str(round(value)) for key, value in configs.items()}


def _validate_min_insync_replicas(settings: KafkaSettings, replica_count: int) -> None:
    if settings.min_insync_replicas > replica_count:
        raise CrawlsightError(
            f"kafka.min_insync_replicas is {settings.min_insync_replicas}, "
            f"but the topics' replication factor is {replica_count}"
        )


def _create_topics(admin: Any, topic_names: TopicNames, settings: KafkaSettings) -> None:
    broker_count = len(admin.describe_cluster()["brokers"])
    replica_count = settings.replication_factor or min(broker_count, 3)
    if replica_count > broker_count:
        raise CrawlsightError(
            f"kafka.replication_factor is {replica_count}, but the broker count is {broker_count}"
        )
    _validate_min_insync_replicas(settings, replica_count)
    default_configs = {
        "max.message.bytes": str(MAX_MESSAGE_BYTES),
        _MIN_INSYNC_CONFIG: str(replica_count // 2 + 1),
        # The broker decompresses other producers' batches. A batch in a codec that is not
        # installed here could be neither read nor skipped, and would block its consumers forever.
        "compression.type": "uncompressed",
    }
    topic_specs = {
        name: {
            "num_partitions": 1 if topic in SINGLE_PARTITION_TOPICS else settings.partitions,
            "replication_factor": replica_count,
            "configs": default_configs | _build_topic_configs(topic, settings),
        }
        for topic, name in topic_names.items()
    }
    try:
        admin.create_topics(topic_specs, wait_for_metadata=True)
    except TopicAlreadyExistsError:
        admin.wait_for_topics(list(topic_specs))


def _update_topics(admin: Any, topic_names: TopicNames, settings: KafkaSettings) -> None:
    """Alters only topics whose configs differ, so an unchanged one needs no such permission."""
    resources = []
    for topic, name in topic_names.items():
        expected_configs = _build_topic_configs(topic, settings)
        if expected_configs:
            resources.append(ConfigResource("topic", name, expected_configs))
    if not resources:
        return
    if settings.min_insync_replicas:
        for description in admin.describe_topics([resource.name for resource in resources]):
            for partition in description["partitions"]:
                _validate_min_insync_replicas(settings, len(partition["replica_nodes"]))
    config_entries = admin.describe_configs(resources, config_filter="all")["topic"]
    outdated_resources = []
    for resource in resources:
        configs = {key: entry["value"] for key, entry in config_entries[resource.name].items()}
        if configs != resource.configs:
            outdated_resources.append(resource)
    if not outdated_resources:
        return
    results = admin.alter_configs(outdated_resources, raise_on_unknown=False)["topic"]
    for name, result in results.items():
        if result != "OK":
            raise CrawlsightError(f"Kafka did not alter the configs of the topic {name}: {result}")
