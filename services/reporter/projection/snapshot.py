"""Read-only access to a data directory's projection, whether or not a crawl is running."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from ...common.errors import CrawlsightError
from ...common.model.changes import HostStatus
from ...common.model.crawl_state import CrawlState
from ...common.model.record import UrlRecord
from ...common.model.urls import get_origin
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.robots import RobotsTxt
from ...common.settings.schema import EMPTY_RULES, Rules
from ...common.system.data_directory import DataDirectory
from .graph_file import LinkGraph
from .tables import PROJECTION_FORMAT, ROOT_PARENT, SECRET_URL, ProjectionTables, get_database_path


class NoReportsError(CrawlsightError):
    """The data directory has no projection, or an incomplete one."""


class OperatorRequiredError(CrawlsightError):
    """The caller lacks the operator's token. `action` is a verb phrase."""

    def __init__(self, action: str) -> None:
        super().__init__(f"Only an operator's token may {action}.")


class UrlClass(NamedTuple):
    """An equivalence class of URLs: every filter accepts either all of them or none."""

    id: int
    crawler: str
    collections: list[str]
    reason: str
    is_indexed: bool
    # 0, 1 or SECRET_URL.
    is_secured: int
    datasource: str
    url_count: int


class ProjectionSnapshot:
    """One read transaction, so all its results are consistent. It never sees later changes.

    With is_operator = False, reports omit secret URLs and the principals of access lists.
    """

    def __init__(self, data_directory: DataDirectory, *, is_operator: bool = True) -> None:
        self.data_directory = data_directory
        self.is_operator = is_operator
        if not get_database_path(data_directory.reports_directory).is_file():
            raise NoReportsError(
                f"There is no crawl in {data_directory.path} yet. Start one with "
                "`crawlsight crawl URL`, or name another directory with --data DIR."
            )
        self.tables = ProjectionTables(data_directory.reports_directory)
        self.execute_query("BEGIN")
        is_current_format = self.tables.database.format_version == PROJECTION_FORMAT
        if not is_current_format or not self.tables.get_property("is_built", bool):
            self.close()
            raise NoReportsError(
                f"The reports in {data_directory.path} are being rebuilt. Try again shortly."
            )

    def require_operator(self, action: str) -> None:
        if not self.is_operator:
            raise OperatorRequiredError(action)

    def require_pattern_access(self) -> None:
        """The number of URLs that a pattern matches reveals a secret URL, a character at a time."""
        if not self.is_operator and self.has_secret_urls:
            raise OperatorRequiredError("try patterns on a crawl that has secret URLs")

    def execute_query(self, sql: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        with self.tables.database.borrow_connection() as connection:
            return connection.execute(sql, values)

    def register_predicate(self, name: str, predicate: Callable[[int], bool]) -> None:
        """Defines an SQL function `name` that takes a row id."""
        with self.tables.database.borrow_connection() as connection:
            connection.create_function(name, 1, predicate)

    def get_record(self, url: str) -> UrlRecord | None:
        return next(iter(self.tables.get_records([url])), None)

    @cached_property
    def crawl_state(self) -> CrawlState:
        return self.tables.get_property("plan", CrawlState) or CrawlState()

    @cached_property
    def rules(self) -> Rules:
        return self.tables.get_property("rules", Rules) or EMPTY_RULES

    @cached_property
    def policy(self) -> CrawlPolicy:
        return CrawlPolicy(self.rules, self.crawl_state.seed_redirects)

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(self.data_directory.reports_directory)

    @cached_property
    def url_classes(self) -> list[UrlClass]:
        """Every list, count and filter uses only these classes, so none reveals a secret URL."""
        if self.is_operator:
            return self._stored_classes
        return [each for each in self._stored_classes if each.is_secured != SECRET_URL]

    @cached_property
    def has_secret_urls(self) -> bool:
        return any(url_class.is_secured == SECRET_URL for url_class in self._stored_classes)

    @cached_property
    def _stored_classes(self) -> list[UrlClass]:
        """The classes that have at least one URL."""
        rows = self.execute_query(
            """SELECT id, crawler, collections, reason, is_indexed, is_secured, datasource, urls
               FROM folders JOIN classes ON id = class WHERE parent = ?""",
            [ROOT_PARENT],
        )
        return [
            UrlClass(class_id, crawler, collections.split("\n"), *other_columns)
            for class_id, crawler, collections, *other_columns in rows
        ]

    @cached_property
    def has_running_services(self) -> bool:
        """False after a crash, even if crawl_state still has an active run."""
        return self.data_directory.is_locked()

    @property
    def is_crawl_running(self) -> bool:
        return self.crawl_state.is_running and self.has_running_services

    @cached_property
    def in_flight_urls(self) -> frozenset[str]:
        if not self.has_running_services:
            return frozenset()
        hosts = self.list_host_statuses("is_busy")
        return frozenset(url for host in hosts for url in host.in_flight)

    def has_host(self, root_url: str) -> bool:
        """Whether any URL is stored under root_url, which is an origin and a slash."""
        select = "SELECT 1 FROM folders WHERE parent = '' AND folder = ?"
        return self.execute_query(select, [root_url]).fetchone() is not None

    def list_host_statuses(self, sql_condition: str) -> list[HostStatus]:
        rows = self.execute_query(f"SELECT status FROM hosts WHERE {sql_condition}")
        return [msgspec.json.decode(status, type=HostStatus) for (status,) in rows]

    def get_url_host_status(self, url: str) -> HostStatus | None:
        return self.get_host_status(get_origin(url))

    def get_host_status(self, origin: str) -> HostStatus | None:
        row = self.execute_query("SELECT status FROM hosts WHERE host = ?", [origin]).fetchone()
        return msgspec.json.decode(row[0], type=HostStatus) if row else None

    def get_robots(self, url: str, crawler: str) -> RobotsTxt | None:
        """Returns None if the host's robots.txt was never fetched."""
        select = "SELECT text FROM robots WHERE host = ?"
        row = self.execute_query(select, [get_origin(url)]).fetchone()
        if not row:
            return None
        return RobotsTxt(row[0], self.policy.get_crawler(crawler).settings.robots_token)

    def close(self) -> None:
        self.tables.close()
