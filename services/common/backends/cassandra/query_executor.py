"""Prepares each query once, executes statements concurrently, and retries unsent ones."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any

from cassandra.cluster import NoHostAvailable
from cassandra.concurrent import execute_concurrent
from cassandra.connection import ConnectionBusy

from ...settings.connections import CassandraSettings
from ...store.interface import PAGE_ROWS
from .connection import REQUEST_TIMEOUT_SECONDS, create_session, translate_errors
from .write_batches import Statement

_BUSY_RETRY_SECONDS = 0.005


def _is_connection_busy(error: Exception) -> bool:
    """The driver fails a request without sending it whenever the socket's buffer is full."""
    causes = error.errors.values() if isinstance(error, NoHostAvailable) else ()
    return any(isinstance(cause, ConnectionBusy) for cause in causes)


class QueryExecutor:
    def __init__(self, settings: CassandraSettings) -> None:
        self.session = create_session(settings)
        self.translate_errors = partial(translate_errors, settings)
        self._prepared_queries: dict[str, Any] = {}

    def prepare_query(self, query: Any) -> Any:
        """Returns a `query` that is not a string unchanged."""
        if not isinstance(query, str):
            return query
        if query not in self._prepared_queries:
            self._prepared_queries[query] = self.session.prepare(query)
        return self._prepared_queries[query]

    def execute_query(self, query: Any, values: Sequence[Any] | None, **options: Any) -> Any:
        deadline = time.monotonic() + REQUEST_TIMEOUT_SECONDS
        with self.translate_errors():
            while True:
                try:
                    return self.session.execute(self.prepare_query(query), values, **options)
                except NoHostAvailable as error:
                    if not _is_connection_busy(error) or time.monotonic() > deadline:
                        raise
                    time.sleep(_BUSY_RETRY_SECONDS)

    def execute_statements(
        self, statements: Iterable[Statement], concurrency: int = 64
    ) -> list[Any]:
        """Returns the rows of all `statements`, in order."""
        rows: list[Any] = []
        with self.translate_errors():
            for batch in batched(statements, concurrency * 8, strict=False):
                prepared = [(self.prepare_query(query), values) for query, values in batch]
                results = execute_concurrent(
                    self.session, prepared, concurrency, raise_on_first_error=False
                )
                for statement, (has_succeeded, result) in zip(batch, results, strict=True):
                    if has_succeeded:
                        rows += result
                    elif _is_connection_busy(result):
                        rows += self.execute_query(*statement)
                    else:
                        raise result
        return rows

    def fetch_pages(
        self, query: str, values: Sequence[Any], page_rows: int = PAGE_ROWS
    ) -> Iterator[list[Any]]:
        with self.translate_errors():
            statement = self.prepare_query(query).bind(values)
        statement.fetch_size = page_rows
        paging_state = None
        while True:
            page = self.execute_query(statement, None, paging_state=paging_state)
            if page.current_rows:
                yield page.current_rows
            paging_state = page.paging_state
            if not paging_state:
                return

    def close(self) -> None:
        self.session.cluster.shutdown()
