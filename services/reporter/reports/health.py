"""Diagnoses whether the reports need a repair, and reads the progress of their rebuild."""

from contextlib import closing, suppress
from typing import NamedTuple

from ...common.errors import UnavailableError
from ...common.model.crawl_state import CrawlState
from ...common.runtime.backend import Deployment
from ...common.store.shared_rows import load_crawl_state
from ...common.system.data_directory import DataDirectory
from ..projection.integrity import IntegrityChecker
from ..projection.store_checkpoint import find_store_mismatch
from ..projection.tables import ProjectionTables, get_database_path


class ReportsDiagnosis(NamedTuple):
    # Why the reports need rebuilding. It is "" if they do not, or if nothing was crawled.
    fault: str = ""
    # Whether they show a store of version 0.1 that was never checked for exposed text.
    # It is evaluated only if there is no fault.
    needs_security_check: bool = False


def diagnose_reports(deployment: Deployment, include_graph: bool) -> ReportsDiagnosis:
    """It runs before every command, so all its checks share one connection to the tables."""
    reports_directory = deployment.data_directory.reports_directory
    if not reports_directory.exists():
        return ReportsDiagnosis("they are missing" if _has_embedded_crawl(deployment) else "")
    with closing(IntegrityChecker(reports_directory)) as checker:
        fault = _find_fault(checker, deployment, include_graph)
        if fault:
            return ReportsDiagnosis(fault)
        return ReportsDiagnosis(needs_security_check=_needs_security_check(checker.tables))


def _find_fault(checker: IntegrityChecker, deployment: Deployment, include_graph: bool) -> str:
    """A running reporter keeps changing its checkpoint and link graph, and verifies them itself."""
    is_locked = deployment.data_directory.is_locked()
    try:
        fault = checker.find_fault()
        if fault:
            return fault
        if (include_graph or not is_locked) and not checker.is_graph_intact():
            return "the link graph is missing or damaged"
    except UnavailableError:
        if not is_locked:
            raise
        return "the reporter is replacing them"
    if is_locked or deployment.connections.is_cluster:
        return ""
    # The reports remain usable when the store is missing or damaged.
    with suppress(UnavailableError), deployment.open_backend() as backend:
        return find_store_mismatch(checker.tables, backend.store)
    return ""


def _needs_security_check(tables: ProjectionTables) -> bool:
    with suppress(UnavailableError):
        crawl_state = tables.get_property("plan", CrawlState) or CrawlState()
        is_upgrading = any(
            operation.action == "secure" for operation in crawl_state.bulk_operations
        )
        is_outdated = bool(crawl_state.rules_version) and not crawl_state.is_security_current
        if is_upgrading or is_outdated:
            return not tables.get_property("is_security_checked", bool)
    return False


def _has_embedded_crawl(deployment: Deployment) -> bool:
    if not deployment.connections.is_cluster:
        with suppress(UnavailableError), deployment.open_backend() as backend:
            return load_crawl_state(backend.store).version > 0
    return False


def get_rebuild_progress(directory: DataDirectory) -> int | None:
    """Returns the number of URLs that an incomplete rebuild has written, or else None."""
    if get_database_path(directory.reports_directory).is_file():
        with (
            suppress(UnavailableError, ValueError),
            closing(ProjectionTables(directory.reports_directory)) as tables,
        ):
            if not tables.get_property("is_built", bool):
                return tables.get_property("rebuilt_url_count", int) or 0
    return None
