"""Keeps the same number of active leases in each partition of `fetches` and `pages`.

Workers own unequal numbers of partitions. Under an even flow, those with many would delay all the
leases while those with few were idle. Here a partition gets new leases as fast as it returns them.
A lease's id modulo the partition count is its partition, so a new owner can count inherited ones.
"""

from collections.abc import Iterable


class LeaseBalancer:
    def __init__(
        self, partition_count: int, first_partition: int, active_lease_ids: Iterable[int]
    ) -> None:
        # A worker owns a range of partitions, so ties are broken in an order that spreads a few
        # leases as far apart as possible.
        position_count = 1 << partition_count.bit_length()
        positions = sorted(range(position_count), key=_reverse_bits)
        offsets = (position * partition_count // position_count for position in positions)
        partitions = ((first_partition + offset) % partition_count for offset in offsets)
        self._lease_counts = dict.fromkeys(partitions, 0)
        for lease_id in active_lease_ids:
            self._lease_counts[lease_id % partition_count] += 1

    def allocate_lease_id(self, last_lease_id: int) -> int:
        """Returns the least id over `last_lease_id` in the partition with the fewest leases."""
        partition = min(self._lease_counts, key=self._lease_counts.__getitem__)
        self._lease_counts[partition] += 1
        min_lease_id = last_lease_id + 1
        return min_lease_id + (partition - min_lease_id) % len(self._lease_counts)

    def release_lease_id(self, lease_id: int) -> None:
        self._lease_counts[lease_id % len(self._lease_counts)] -= 1


def _reverse_bits(number: int) -> str:
    """As a sort key, it orders 0 to 7 as 0, 4, 2, 6, 1, 5, 3, 7."""
    return f"{number:b}"[::-1]
