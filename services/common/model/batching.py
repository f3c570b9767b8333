"""Splits items into batches, so that no event or write exceeds its size limit."""

from collections.abc import Callable, Iterable, Iterator

MAX_BATCH_BYTES = 512 * 1024


def batch_by_size[T](items: Iterable[T], get_size: Callable[[T], int]) -> Iterator[list[T]]:
    """A batch exceeds MAX_BATCH_BYTES by at most its last item.

    This runs for every link. `more_itertools.constrained_batches` takes twice as long, and is slow
    to import.
    """
    batch: list[T] = []
    batch_bytes = 0
    for item in items:
        batch.append(item)
        batch_bytes += get_size(item)
        if batch_bytes >= MAX_BATCH_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
    if batch:
        yield batch
