"""The data directory, and the lock that a running crawl holds on it."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..errors import CrawlsightError
from .disk_errors import translate_disk_errors

# Long enough for a killed crawl's workers to exit.
_LOCK_TIMEOUT_SECONDS = 1.0
_GROUP_AND_OTHER_BITS = 0o077


@dataclass(frozen=True)
class DataDirectory:
    path: Path

    @property
    def crawl_file(self) -> Path:
        """The embedded bus and store."""
        return self.path / "crawl.db"

    @property
    def replaced_crawl_file(self) -> Path:
        """Where `restore` keeps the store that it replaces."""
        return self.path / "crawl.replaced.db"

    @property
    def reports_directory(self) -> Path:
        return self.path / "reports"

    def create_directory(self) -> None:
        try:
            # Owner-only, because it contains the text of secured pages.
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._restrict_permissions()
        except OSError as error:
            raise CrawlsightError(
                f"Could not create the data directory {self.path}: {error.strerror}"
            ) from None

    def create_crawl_file(self) -> None:
        """SQLite would make the file world-readable. Its write-ahead log gets the same mode."""
        self.create_directory()
        with translate_disk_errors(self.path), suppress(FileExistsError):
            self.crawl_file.touch(mode=0o600, exist_ok=False)

    def _restrict_permissions(self) -> None:
        """A directory that the user created may have other uses, so its own mode is kept."""
        for path in (self.reports_directory, *self.path.glob(f"{self.crawl_file.name}*")):
            # Only the owner may change a mode, and SQLite deletes its log at any time.
            with suppress(FileNotFoundError, PermissionError):
                mode = path.stat().st_mode
                if mode & _GROUP_AND_OTHER_BITS:
                    path.chmod(mode & ~_GROUP_AND_OTHER_BITS)

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Forked workers share the lock, so it lasts until the last of them exits."""
        self.create_directory()
        with translate_disk_errors(self.path):
            lock_file = (self.path / "lock").open("ab")
        with lock_file:
            deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
            while not _try_lock(lock_file, fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    raise CrawlsightError(
                        f"Another crawl is already running on {self.path}. Wait for it, stop it "
                        "with Ctrl-C, or give this one its own directory with --data DIR."
                    )
                time.sleep(0.02)
            yield

    def is_locked(self) -> bool:
        try:
            with (self.path / "lock").open("rb") as lock_file:
                return not _try_lock(lock_file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False


def _try_lock(lock_file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(lock_file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
