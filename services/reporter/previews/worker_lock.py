"""The file lock that allows only one process at a time to render a projection's previews."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK_FILE_NAME = "previews-lock"


@contextmanager
def acquire_worker_lock(directory: Path) -> Iterator[int | None]:
    """Yields the file descriptor that holds the lock, or None if another process holds it."""
    with (directory / _LOCK_FILE_NAME).open("ab") as file:
        yield file.fileno() if _try_lock(file.fileno(), fcntl.LOCK_EX) else None


def is_worker_running(directory: Path) -> bool:
    try:
        with (directory / _LOCK_FILE_NAME).open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
