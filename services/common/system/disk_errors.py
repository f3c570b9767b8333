"""Translates a local disk failure into UnavailableError, and detects a full disk."""

import errno
import resource
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import UnavailableError

# With less free space, a failed write counts as a full disk. SQLite reports most as I/O errors.
_MIN_FREE_BYTES = 1024 * 1024


@contextmanager
def translate_disk_errors(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """`library_errors` are the exception types that a library raises in place of OSError."""
    error_types: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except error_types as error:
        raise UnavailableError(f"Could not use {path}: {_describe_cause(path, error)}") from error


def _describe_cause(path: Path, error: Exception) -> str:
    if _is_disk_full(path, error):
        return "the disk is full. Free some space, and the crawl can resume where it stopped"
    file_size_limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if file_size_limit != resource.RLIM_INFINITY:
        return f"{error}. There is a limit on the size of files: see `ulimit -f`"
    return str(error)


def _is_disk_full(path: Path, error: Exception) -> bool:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return True
    for code in (errno.ENOSPC, errno.EDQUOT):
        # Tantivy exposes only the text of the Rust error.
        if getattr(error, "errno", None) == code or f"(os error {code})" in str(error):
            return True
    for existing_path in (path, *path.parents):
        with suppress(OSError):
            return shutil.disk_usage(existing_path).free < _MIN_FREE_BYTES
    return False
