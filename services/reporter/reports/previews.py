"""The status of a file's preview."""

from typing import NamedTuple

from ...common.model.record import UrlRecord
from ...common.policy.preview_formats import get_preview_format
from ..previews.preview_queue import IS_UNFINISHED_SQL, PreviewState
from ..previews.worker_lock import is_worker_running
from ..projection.snapshot import ProjectionSnapshot


class PreviewStatus(NamedTuple):
    status: str | None = None
    # Why it failed, was cancelled or was not started.
    detail: str | None = None


_NO_PREVIEW = PreviewStatus()


def get_preview_status(snapshot: ProjectionSnapshot, record: UrlRecord) -> PreviewStatus:
    metadata = record.metadata
    # A removed file has no metadata, but may have a cancelled preview.
    may_have_preview = get_preview_format(metadata) if metadata else record.attempts
    if not may_have_preview:
        return _NO_PREVIEW
    if has_no_archive_directive(snapshot, record):
        return PreviewStatus(str(PreviewState.NOT_STARTED), "the file is marked noarchive")
    select = "SELECT state, detail, copy FROM previews WHERE url = ?"
    row = snapshot.execute_query(select, [record.url]).fetchone()
    # The preview's row is written shortly after the record.
    state, detail, body_key = row or (PreviewState.PENDING, "", "")
    if not metadata and state != PreviewState.CANCELLED:
        return _NO_PREVIEW
    is_outdated = metadata and body_key and body_key != metadata.body_key
    reports_directory = snapshot.data_directory.reports_directory
    is_interrupted = state == PreviewState.CONVERTING and not is_worker_running(reports_directory)
    if is_outdated or is_interrupted:
        return PreviewStatus(str(PreviewState.PENDING))
    if state == PreviewState.BLOCKED:
        state = PreviewState.NOT_STARTED
    return PreviewStatus(str(state), detail or None)


def has_no_archive_directive(snapshot: ProjectionSnapshot, record: UrlRecord) -> bool:
    """For display only. The table may lag the record, so cached_copies checks the document."""
    row = snapshot.execute_query("SELECT 1 FROM no_archive WHERE url = ?", [record.url]).fetchone()
    return row is not None


def count_pending_previews(snapshot: ProjectionSnapshot) -> int:
    [(count,)] = snapshot.execute_query(f"SELECT count(*) FROM previews WHERE {IS_UNFINISHED_SQL}")
    return int(count)
