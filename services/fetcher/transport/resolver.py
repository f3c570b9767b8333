"""DNS lookups that a fetch can abandon. getaddrinfo has no timeout, so each runs on a thread."""

import errno
import math
import socket
import threading
import time
from functools import lru_cache
from ipaddress import ip_address

from cachetools import FIFOCache

_CACHE_SECONDS = 60.0
_MAX_CACHED_NAMES = 20_000


@lru_cache(maxsize=8192)
def is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class Lookup:
    """One call of getaddrinfo, shared by all fetches that need the name while it runs."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.addresses: list[str] = []
        self.error: Exception | None = None
        self.finished = threading.Event()
        self.expires_at = math.inf

    def resolve_name(self) -> None:
        try:
            records = socket.getaddrinfo(self.name, None, type=socket.SOCK_STREAM)
            self.addresses = list(dict.fromkeys(str(record[4][0]) for record in records))
        except (OSError, UnicodeError) as error:
            self.error = error
        finally:
            # A failure is not cached, so that each retry queries DNS again.
            self.expires_at = time.monotonic() + (_CACHE_SECONDS if self.addresses else 0.0)
            self.finished.set()


class Resolver:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lookups: FIFOCache[str, Lookup] = FIFOCache(_MAX_CACHED_NAMES)

    def start_lookup(self, name: str) -> Lookup:
        """Returns the cached or running lookup of `name`, if there is one."""
        with self._lock:
            lookup = self._lookups.get(name)
            if lookup and time.monotonic() < lookup.expires_at:
                return lookup
            lookup = self._lookups[name] = Lookup(name)
        try:
            threading.Thread(target=lookup.resolve_name, name="dns", daemon=True).start()
        except RuntimeError:
            lookup.error = OSError(errno.ENOMEM, "the process is at its thread limit")
            lookup.expires_at = 0.0
            lookup.finished.set()
        return lookup
