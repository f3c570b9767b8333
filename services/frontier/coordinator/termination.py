"""Proves that no event of one crawler is in transit, while other crawlers keep the bus busy.

A period without events proves nothing. But a partition counts all that it sends in its checkpoint
first. So if all that was on the bus after one reading of the checkpoints has been consumed, and a
second reading is equal, then those events had no effect, and no more were sent.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...common.bus.interface import Bus, ConsumerLag
from ...common.bus.topics import GROUP_TOPICS

_CONSUMER_GROUPS = "fetcher", "indexer", "frontier"


class _Observation(NamedTuple):
    reading: object
    lags: list[ConsumerLag]
    # The results of an expired lease are in no checkpoint, and pass through each service in turn,
    # so the consumers must catch up once for each service.
    remaining_passes: int = len(GROUP_TOPICS)


class TerminationDetector:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._observations: dict[str, _Observation] = {}

    def has_terminated(
        self, crawler: str, reading: object, create_current_reading: Callable[[], object]
    ) -> bool:
        """Call it until it is true, each time with a new reading that shows the crawler idle."""
        lags = [
            self._bus.get_consumer_lag(GROUP_TOPICS[group], group) for group in _CONSUMER_GROUPS
        ]
        observation = self._observations.get(crawler)
        if not observation or observation.reading != reading:
            observation = _Observation(reading, lags)
        elif all(map(ConsumerLag.has_caught_up_with, lags, observation.lags, strict=True)):
            observation = _Observation(reading, lags, observation.remaining_passes - 1)
        self._observations[crawler] = observation
        if observation.remaining_passes > 0 and any(lag.message_count for lag in lags):
            return False
        del self._observations[crawler]
        return create_current_reading() == reading
