"""The blob deletion jobs that the launcher gives to a reporter, which schedules them."""

from collections.abc import Iterator

from ..common.runtime.backend import Backend
from .blob_gc import BlobGarbageCollector


class BlobMaintenance:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._garbage_collector = BlobGarbageCollector(backend)

    def collect_garbage(self, time_budget: float) -> None:
        self._garbage_collector.collect_garbage(time_budget)

    def delete_purged_blobs(self, prefixes: tuple[str, ...]) -> Iterator[bool]:
        # Imported here, because NumPy is slow to load.
        from .blob_purge import delete_purged_blobs

        return delete_purged_blobs(self._backend, prefixes)
