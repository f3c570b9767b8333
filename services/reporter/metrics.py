"""The lag of every consumer group. The reporter measures it, because a stopped group cannot."""

from collections.abc import Sequence

from ..common.bus.topics import GROUP_TOPICS, Topic
from ..common.runtime.metrics import MetricsCollector, create_gauge
from .service import Reporter

_group_lag = create_gauge(
    "crawlsight_consumer_lag", "Events that a group has not committed.", "group"
)
_dead_letters = create_gauge(
    "crawlsight_dead_letters", "Dead letters that wait, with their repeats."
)


class ReporterMetricsCollector(MetricsCollector[Reporter]):
    def __init__(self, name: str, *, sink_groups: Sequence[str]) -> None:
        super().__init__(name)
        self._groups = GROUP_TOPICS | dict.fromkeys(sink_groups, (Topic.CHANGES,))

    def collect_slow_metrics(self, service: Reporter) -> None:
        bus = self.backend.bus
        for group, topics in self._groups.items():
            _group_lag.labels(group).set(bus.get_consumer_lag(topics, group).message_count)
        own_lag = bus.get_consumer_lag(service.consumer.topics, service.consumer.group)
        _group_lag.labels("reporter").set(own_lag.message_count)
        # No group consumes this topic, so the lag of any group equals its message count.
        _dead_letters.set(bus.get_consumer_lag([Topic.DEAD_LETTERS], "reporter").message_count)
