"""Counts the indexed pages that a change of the rules would remove from the index."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

import msgspec

from ..common.policy.crawl_policy import CrawlPolicy
from ..common.settings.schema import Rules
from ..common.store.interface import Store, Table
from ..common.store.shared_rows import load_crawl_state, load_store_id
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from ..reporter.simulation.url_decision import evaluate_url, get_fetch_url

_SAMPLE_SIZE = 5
# The crawler settings that can remove an indexed page.
_ADMISSION_SETTINGS = (
    "start_urls",
    "follow",
    "do_not_crawl",
    "no_index",
    "download_anyway",
    "strip_parameters",
    "max_depth",
    "max_url_length",
)


@dataclass
class RemovalEstimate:
    indexed_count: int = 0
    removed_count: int = 0
    sample_urls: list[str] = field(default_factory=list)


class _PartialRecord(msgspec.Struct):
    """The fields of a `UrlRecord` that the rules depend on."""

    url: str
    depth: int = 0
    indexed: bool = False
    is_sitemap: bool = False
    source: str = "web"


def estimate_removals(
    data_directory: DataDirectory, store: Store, before: Rules | None, after: Rules
) -> RemovalEstimate:
    """Returns zeros, and reads no record, if no admission setting differs."""
    estimate = RemovalEstimate()
    if not before or _get_admission_settings(before) == _get_admission_settings(after):
        return estimate
    policy = CrawlPolicy(after, load_crawl_state(store).seed_redirects)
    for record in _scan_indexed_records(data_directory, store):
        estimate.indexed_count += 1
        if _is_removed(policy, record):
            estimate.removed_count += 1
            if estimate.removed_count <= _SAMPLE_SIZE:
                estimate.sample_urls.append(record.url)
    return estimate


def _get_admission_settings(rules: Rules) -> object:
    crawler_values = [
        [getattr(crawler, name) for name in _ADMISSION_SETTINGS]
        for crawler in rules.settings.crawlers.values()
    ]
    return crawler_values, rules.added_urls, rules.settings.duplicate_hosts


def _scan_indexed_records(data_directory: DataDirectory, store: Store) -> Iterator[_PartialRecord]:
    """Prefers a current projection to the store, because it can skip the unindexed records."""
    decode = msgspec.json.Decoder(_PartialRecord).decode
    with suppress(NoReportsError), closing(ProjectionSnapshot(data_directory)) as snapshot:
        is_current = snapshot.crawl_state.revision == load_crawl_state(store).revision
        if is_current and snapshot.tables.get_property("store", str) == load_store_id(store):
            class_ids = ", ".join(
                str(url_class.id) for url_class in snapshot.url_classes if url_class.is_indexed
            )
            rows = snapshot.execute_query(f"SELECT record FROM urls WHERE +class IN ({class_ids})")
            yield from (decode(encoded_record) for (encoded_record,) in rows)
            return
    for page in store.scan_rows(Table.URLS):
        yield from (record for record in map(decode, page.values()) if record.indexed)


def _is_removed(policy: CrawlPolicy, record: _PartialRecord) -> bool:
    if record.source == "feed":
        return policy.find_no_index_pattern(record.url, "") is not None
    is_member = record.source == "archive"
    decision = evaluate_url(
        policy, record.url, record.depth, is_sitemap=record.is_sitemap, is_member=is_member
    )
    if not decision.is_admitted or decision.matches_no_index:
        return True
    fetch_url = get_fetch_url(record.url, is_member=is_member)
    return policy.rewrite_url(fetch_url) != fetch_url
