"""A priority queue of hosts, whose operations take logarithmic time."""

import heapq
from collections.abc import Iterator
from itertools import count


class HostHeap[Key: (float, tuple[float, int])]:
    """Holds each origin once. The least key comes first, and equal keys in order of arrival."""

    def __init__(self) -> None:
        self._heap: list[tuple[Key, int, str]] = []
        # The current entry of each origin. Any other entry in `_heap` is superseded.
        self._entries: dict[str, tuple[Key, int, str]] = {}
        self._sequence = count()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def push_host(self, origin: str, key: Key) -> None:
        """An origin that is queued already keeps the lesser of its two keys."""
        queued_entry = self._entries.get(origin)
        if queued_entry and queued_entry[0] <= key:
            return
        entry = self._entries[origin] = key, next(self._sequence), origin
        heapq.heappush(self._heap, entry)
        if len(self._heap) > 2 * len(self._entries) + 64:
            self._heap = sorted(self._entries.values())

    def get_first_key(self) -> Key:
        return self._heap[0][0]

    def pop_host(self) -> str:
        origin = heapq.heappop(self._heap)[2]
        del self._entries[origin]
        while self._heap and self._entries.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return origin
