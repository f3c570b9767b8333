"""Tunes and limits the memory use of a process."""

import ctypes
import gc
import os
import resource
from contextlib import suppress


def tune_for_throughput() -> None:
    # The services allocate many small objects, and almost no reference cycles.
    gc.set_threshold(50_000, 20, 20)
    gc.freeze()
    # OpenBLAS would start a spinning thread for each core, although nothing here calls BLAS.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Freeing a block of this size raises glibc's mmap and trim thresholds, so that it stops
    # returning smaller blocks to the kernel after every page.
    bytes(16_000_000)


def release_freed_memory() -> None:
    """glibc retains freed memory in a thread's arena, where other threads cannot reuse it."""
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if malloc_trim:
        malloc_trim(0)


def set_memory_limit(max_bytes: int) -> None:
    """Allocation fails beyond `max_bytes`, so that the OOM killer does not choose a process."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # hard_limit may be below max_bytes.
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, hard_limit))
