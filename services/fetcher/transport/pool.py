"""The idle connections of one fetcher, bounded in total, for each address, and in age."""

import threading
import time
from collections import OrderedDict

from .connection import Connection

MAX_IDLE_CONNECTIONS = 2048
_MAX_IDLE_PER_ADDRESS = 128
_MAX_IDLE_SECONDS = 30.0


class ConnectionPool:
    def __init__(self, max_size: int = MAX_IDLE_CONNECTIONS) -> None:
        self._max_size = max_size
        self._lock = threading.Lock()
        # All three are ordered from the longest idle connection to the shortest.
        self._idle_since: OrderedDict[Connection, float] = OrderedDict()
        self._by_key: dict[object, list[Connection]] = {}
        self._by_address: dict[object, list[Connection]] = {}

    def take_connection(self, key: object) -> Connection | None:
        with self._lock:
            connections = self._by_key.get(key)
            return self._remove_connection(connections[-1]) if connections else None

    def put_connection(self, connection: Connection) -> None:
        evicted = None
        with self._lock:
            self._idle_since[connection] = time.monotonic()
            self._by_key.setdefault(connection.key, []).append(connection)
            same_address = self._by_address.setdefault(connection.address, [])
            same_address.append(connection)
            if len(same_address) > _MAX_IDLE_PER_ADDRESS:
                evicted = self._remove_connection(same_address[0])
            elif len(self._idle_since) > self._max_size:
                evicted = self._remove_connection(next(iter(self._idle_since)))
        if evicted:
            evicted.close()

    def close_idle_connections(self, min_idle_seconds: float = _MAX_IDLE_SECONDS) -> None:
        cutoff = time.monotonic() - min_idle_seconds
        with self._lock:
            expired_connections = [
                connection
                for connection, idle_since in self._idle_since.items()
                if idle_since <= cutoff
            ]
            for connection in expired_connections:
                self._remove_connection(connection)
        for connection in expired_connections:
            connection.close()

    def _remove_connection(self, connection: Connection) -> Connection:
        del self._idle_since[connection]
        for index, key in ((self._by_key, connection.key), (self._by_address, connection.address)):
            index[key].remove(connection)
            if not index[key]:
                del index[key]
        return connection
