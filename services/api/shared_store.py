"""One connection to a cluster's store, which all threads of a Client share."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

from ..common.errors import UnavailableError
from ..common.runtime.backend import Deployment
from ..common.store.interface import Store


class _Connection:
    def __init__(self) -> None:
        self.store: Future[Store] = Future()
        self.resources = ExitStack()
        # The borrowers, plus one while it is the SharedStore's current connection.
        self.reference_count = 1


class SharedStore:
    """Connects on first use, and again on the first use after a failure.

    The bus is not shared, because the Kafka clients are not thread-safe. Nor is an embedded
    store: `restore` replaces its file, and opening it takes about a millisecond.
    """

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._lock = threading.Lock()
        self._connection: _Connection | None = None

    @contextmanager
    def borrow_store(self) -> Iterator[Store]:
        if not self._deployment.connections.is_cluster:
            with self._deployment.open_backend() as backend:
                yield backend.store
            return
        with self._lock:
            is_new = self._connection is None
            connection = self._connection = self._connection or _Connection()
            connection.reference_count += 1
        try:
            if is_new:
                self._open_connection(connection)
            # Threads that arrive during the attempt share its result, and do not each time out.
            yield connection.store.result()
        except UnavailableError:
            self._discard_connection(connection)
            raise
        finally:
            self._release_connection(connection)

    def _open_connection(self, connection: _Connection) -> None:
        try:
            backend = connection.resources.enter_context(self._deployment.open_backend())
        except BaseException as error:
            self._discard_connection(connection)
            connection.store.set_exception(error)
        else:
            connection.store.set_result(backend.store)

    def _discard_connection(self, connection: _Connection) -> None:
        """Its other borrowers may go on using it. The last of them closes it."""
        with self._lock:
            if self._connection is not connection:
                return
            self._connection = None
        self._release_connection(connection)

    def _release_connection(self, connection: _Connection) -> None:
        with self._lock:
            connection.reference_count -= 1
            is_unused = connection.reference_count == 0
        if is_unused:
            connection.resources.close()

    def close(self) -> None:
        connection = self._connection
        if connection:
            self._discard_connection(connection)
