"""Detects whether the reporter's files are missing, damaged or in another format."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from ...common.errors import CrawlsightError, UnavailableError
from ...common.system.disk_errors import translate_disk_errors
from .graph_file import get_graph_path
from .search_files import is_index_intact
from .tables import PROJECTION_FORMAT, ProjectionTables, get_database_path

_DAMAGED_TABLES = "their tables are damaged"
_SELECT_INVALID_JSON = """SELECT 1 FROM urls WHERE NOT json_valid(record)
    UNION ALL SELECT 1 FROM notes WHERE NOT json_valid(value)
    UNION ALL SELECT 1 FROM hosts WHERE NOT json_valid(status)
    UNION ALL SELECT 1 FROM acls WHERE NOT json_valid(acl)"""


class DamagedReportsError(UnavailableError):
    """The process that holds the data directory's lock must rebuild the reports."""


class IntegrityChecker:
    """Runs several checks on one connection, which the first check that needs it opens."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._exit_stack = ExitStack()

    @cached_property
    def tables(self) -> ProjectionTables:
        return self._exit_stack.enter_context(closing(ProjectionTables(self._directory)))

    def find_fault(self, *, verify_all: bool = False) -> str:
        """Returns why the reports must be rebuilt from the store, or "".

        It takes about a millisecond. With `verify_all`, it reads every byte.
        """
        if not get_database_path(self._directory).is_file():
            return "they are missing"
        if _get_marker_file(self._directory).exists():
            return "a file is damaged"
        try:
            with translate_disk_errors(self._directory):
                return _find_fault_in_files(self.tables, self._directory, verify_all)
        except UnavailableError as error:
            # A full disk or a denied permission is not damage, and a rebuild would not help.
            primary_code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
            if primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                return _DAMAGED_TABLES
            raise
        except ValueError:
            return _DAMAGED_TABLES

    def is_graph_intact(self) -> bool:
        """Whether the graph files match the last job's signature. It is False during a job."""
        stored_signature = self.tables.get_property("graph_signature", str)
        with suppress(FileNotFoundError):
            return stored_signature == compute_graph_signature(self._directory)
        return False

    def close(self) -> None:
        self._exit_stack.close()


def find_fault(directory: Path, *, verify_all: bool = False) -> str:
    with closing(IntegrityChecker(directory)) as checker:
        return checker.find_fault(verify_all=verify_all)


def is_graph_intact(directory: Path) -> bool:
    with closing(IntegrityChecker(directory)) as checker:
        return checker.is_graph_intact()


def _find_fault_in_files(tables: ProjectionTables, directory: Path, verify_all: bool) -> str:
    if tables.database.format_version != PROJECTION_FORMAT:
        return "they are in another format"
    if verify_all:
        with tables.database.borrow_connection() as db:
            check_result = db.execute("PRAGMA integrity_check(1)").fetchone()
            if check_result != ("ok",) or db.execute(_SELECT_INVALID_JSON).fetchone():
                return _DAMAGED_TABLES
    if not tables.get_property("is_built", bool):
        return "they are incomplete"
    opstamps = tables.get_property("search_opstamps", dict[str, int]) or {}
    for name, opstamp in opstamps.items():
        if not is_index_intact(directory / name, opstamp, verify_all=verify_all):
            return "the search index is missing or damaged"
    return ""


def list_graph_files(directory: Path) -> list[Path]:
    """Returns the files of the link graph and the crawl graph. Both are built from the tables."""
    return sorted([*directory.glob(get_graph_path(directory).name), *directory.glob("map-?")])


def compute_graph_signature(directory: Path) -> str:
    stats = {path.name: path.stat() for path in list_graph_files(directory)}
    return repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])


def mark_built(tables: ProjectionTables, directory: Path) -> None:
    """Completes a rebuild. A ProjectionSnapshot cannot be opened before this."""
    tables.set_properties(is_built=True, graph_signature=compute_graph_signature(directory))


def mark_damaged(directory: Path) -> None:
    with translate_disk_errors(directory), suppress(FileNotFoundError):
        _get_marker_file(directory).touch()


def _get_marker_file(directory: Path) -> Path:
    return directory / "damaged"


@contextmanager
def detect_damage(directory: Path) -> Iterator[None]:
    """Verifies the files after an unexpected error, and raises DamagedReportsError on damage.

    Damage can cause almost any exception, even a Rust panic, which is not an Exception.
    """
    try:
        yield
    except KeyboardInterrupt, SystemExit, BrokenPipeError:
        raise
    except BaseException as error:
        is_library_error = isinstance(error.__cause__, sqlite3.DatabaseError | ValueError)
        is_expected = isinstance(error, CrawlsightError) and not is_library_error
        if is_expected or not directory.exists():
            raise
        quick_fault = find_fault(directory)
        fault = quick_fault or find_fault(directory, verify_all=True)
        if fault and not quick_fault:
            mark_damaged(directory)
        if not fault and is_graph_intact(directory):
            raise
        cause = fault or "the link graph is missing or damaged"
        raise DamagedReportsError(f"The reports in {directory} need rebuilding: {cause}") from error
