"""Deletes the records and all stored content under a prefix."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from ..common.errors import UsageError
from ..common.model.commands import Command
from ..common.model.record import UrlRecord, decode_record
from ..common.model.urls import WEB_SCHEMES, canonicalize_url, get_request_target, has_scheme
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.settings.schema import EMPTY_RULES
from ..common.store.interface import Store, Table
from ..common.store.shared_rows import load_crawl_state, load_latest_rules
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.snapshot import NoReportsError
from ..reporter.purge_progress import PURGE_PROGRESS_KEY, PurgeProgress, load_purge_progress
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient, PendingCommand
from .request_types import PurgeRequest
from .result_types import PurgeResult

_SAMPLE_SIZE = 10
# For a sink that is down, and for a cluster whose reporters are on other machines.
_REMOTE_TIMEOUT_SECONDS = 60.0


def purge_prefix(
    coordinator: CoordinatorClient, request: PurgeRequest, reviewed: ReviewedState | None = None
) -> PurgeResult:
    data_directory = coordinator.deployment.data_directory
    with coordinator.deployment.open_backend() as (_, store):
        crawl_state = load_crawl_state(store)
        policy = CrawlPolicy(load_latest_rules(store) or EMPTY_RULES)
        prefixes = parse_prefix(policy, request.prefix)
        preview = _preview_purge(store, prefixes)
    state = ReviewedState.from_values(prefixes, version=crawl_state.version, url_count=preview.urls)
    if not request.yes:
        return replace(preview, confirmation=state.to_string())
    command = Command(action="purge", prefixes=prefixes)
    if reviewed:
        command.request_id = reviewed.build_request_id(command, crawl_state)
        reviewed.require_match(state, data_directory)
    with coordinator.send_command(command) as pending:
        is_complete = pending.acknowledged_state is not None and _wait_for_purge(pending)
    return _build_final_result(preview, data_directory, is_complete=is_complete)


def _preview_purge(store: Store, prefixes: list[str]) -> PurgeResult:
    """Reads the store, since a cluster's reports may be on another machine."""
    url_count = indexed_count = 0
    is_in_scope = False
    sample: list[str] = []
    for records in _scan_records(store, tuple(prefixes)):
        url_count += len(records)
        indexed_count += sum(record.indexed for record in records)
        is_in_scope |= any(record.is_fetchable and not record.exclusion for record in records)
        sample = sorted([*sample, *(record.url for record in records)])[:_SAMPLE_SIZE]
    description = _describe_urls(prefixes, url_count, indexed_count)
    return PurgeResult(
        prefixes=prefixes,
        urls=url_count,
        indexed=indexed_count,
        sample=sample,
        in_scope=is_in_scope,
        purged=False,
        complete=False,
        needs_confirmation=True,
        message=f"This would delete {description}, with all their stored content.",
    )


def _build_final_result(
    preview: PurgeResult, data_directory: DataDirectory, *, is_complete: bool
) -> PurgeResult:
    description = _describe_urls(preview.prefixes, preview.urls, preview.indexed)
    message = f"Purged {description}."
    if not is_complete:
        message = (
            f"The purge of {description} is queued or incomplete. It finishes by itself "
            "once the frontier, a reporter and any sink are running."
        )
    if preview.in_scope:
        message += " The prefix is in scope, so it can be crawled again: add it to do_not_crawl."
    replaced_file = data_directory.replaced_crawl_file
    if replaced_file.exists():
        # It is the only way to undo a restore, so a purge of one prefix does not delete it.
        message += f" {replaced_file}, which `restore` kept, may have the same content: delete it."
        is_complete = False
    return replace(
        preview, purged=True, complete=is_complete, needs_confirmation=False, message=message
    )


def _describe_urls(prefixes: list[str], url_count: int, indexed_count: int) -> str:
    return f"{url_count:,} URLs ({indexed_count:,} indexed) under {' and '.join(prefixes)}"


def _scan_records(store: Store, prefixes: tuple[str, ...]) -> Iterator[list[UrlRecord]]:
    """Raises UsageError for a member of an archive that is itself outside `prefixes`."""
    for page in store.scan_rows(Table.URLS):
        records = [decode_record(row) for url, row in page.items() if url.startswith(prefixes)]
        for record in records:
            if record.container and not record.container.startswith(prefixes):
                raise UsageError(
                    "The prefix is inside an archive, whose stored copy has the same content: "
                    f"purge {record.container}"
                )
        yield records


def parse_prefix(policy: CrawlPolicy, prefix: str) -> list[str]:
    """Returns disjoint spellings of `prefix`. None of them covers more of a path than it does."""
    prefix = prefix.strip()
    variants = [prefix] if has_scheme(prefix) else [scheme + prefix for scheme in WEB_SCHEMES]
    spellings = {
        spelling for variant in variants for spelling in _list_prefix_variants(policy, variant)
    }
    if not spellings or prefix.startswith("/"):
        raise UsageError(
            f"prefix = {prefix[:200]!r} is not the start of a URL, such as example.com/docs/"
        )
    return sorted(
        spelling
        for spelling in spellings
        if not any(spelling.startswith(other) for other in spellings - {spelling})
    )


def _list_prefix_variants(policy: CrawlPolicy, prefix: str) -> list[str]:
    scheme, _, remainder = prefix.partition("://")
    if not remainder:
        return []
    # A fed document's URL is stored as the feed spelled it, with any scheme.
    if "#" in prefix or scheme.lower() not in ("http", "https", "file"):
        return [prefix]
    if "/" not in remainder:
        prefix = canonicalize_url(prefix) or ""
    # The extra character keeps a final "?" or "." that canonicalize_url would remove.
    extended_url = canonicalize_url(f"{prefix}x") if prefix else None
    if not extended_url:
        return []
    spellings = [prefix, extended_url[:-1]]
    aliased_url = policy.rewrite_url(extended_url)
    if get_request_target(aliased_url) == get_request_target(extended_url):
        spellings.append(aliased_url[:-1])
    return spellings


def _wait_for_purge(pending: PendingCommand) -> bool:
    """Returns whether the purge is complete."""
    assert pending.acknowledged_state
    revision = pending.acknowledged_state.purges[-1].revision
    has_local_reporter = pending.has_local_reports or pending.uses_temporary_services
    timeout = math.inf if has_local_reporter else _REMOTE_TIMEOUT_SECONDS
    if not pending.wait_until(lambda: _load_progress(pending).deleted >= revision, timeout):
        return False
    if pending.coordinator.deployment.connections.sink_tables:
        timeout = _REMOTE_TIMEOUT_SECONDS
    deadline = time.monotonic() + timeout

    def is_erased() -> bool:
        return _load_progress(pending).erased >= revision

    pending.wait_until(lambda: is_erased() or time.monotonic() > deadline, math.inf)
    return is_erased()


def _load_progress(pending: PendingCommand) -> PurgeProgress:
    if not pending.has_local_reports:
        return load_purge_progress(pending.backend.store)
    with suppress(NoReportsError), pending.coordinator.open_snapshot() as snapshot:
        return snapshot.tables.get_property(PURGE_PROGRESS_KEY, PurgeProgress) or PurgeProgress()
    return PurgeProgress()
