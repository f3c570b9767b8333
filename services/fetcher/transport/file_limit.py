"""Divides the process's limit on open files between leases and idle connections."""

import errno
import os
import resource
from contextlib import suppress
from typing import NamedTuple

from .pool import MAX_IDLE_CONNECTIONS

# For the bus, the store, metrics, secrets, directories and abandoned DNS lookups.
_RESERVED_FILES = 256
_EXHAUSTION_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


class Capacity(NamedTuple):
    lease_count: int
    idle_connection_count: int


def raise_file_limit(lease_count: int) -> int:
    """Raises the soft limit towards the hard one as far as is useful, and returns it."""
    # A lease can have a socket and a DNS lookup open at once.
    useful_limit = 2 * lease_count + MAX_IDLE_CONNECTIONS + _RESERVED_FILES
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (useful_limit if limit == resource.RLIM_INFINITY else limit for limit in limits)
    new_limit = min(useful_limit, hard)
    if soft < new_limit:
        # macOS has a maximum below the hard limit that it reports.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, limits[1]))
            return new_limit
    return soft


def compute_capacity(max_lease_count: int, file_limit: int) -> Capacity:
    socket_count = file_limit - min(_RESERVED_FILES, file_limit // 2)
    lease_count = max(min(max_lease_count, socket_count * 3 // 4), 1)
    return Capacity(lease_count, min(socket_count - lease_count, MAX_IDLE_CONNECTIONS))


def is_caused_by_exhaustion(error: BaseException | None) -> bool:
    """Whether the process or the system ran out of file descriptors or buffers."""
    while error:
        if isinstance(error, OSError) and error.errno in _EXHAUSTION_ERRORS:
            return True
        error = error.__cause__ or error.__context__
    return False


def can_open_file() -> bool:
    """getaddrinfo and OpenSSL report EMFILE as an unknown name or an unknown issuer."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return not is_caused_by_exhaustion(error)
    return True
