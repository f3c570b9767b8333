"""Applies changes to the tables, and keeps the search index, graph and preview queue consistent."""

from collections.abc import Callable, Iterator, Sequence

from ..common.model.changes import PURGED, Change, Changes
from ..common.model.crawl_state import CrawlState
from ..common.model.record import UrlRecord, decode_record
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.settings.schema import EMPTY_RULES, Rules
from ..common.store.interface import Store, Table
from ..common.store.legacy_records import withhold_unflagged_records
from ..common.store.shared_rows import load_latest_rules
from .graph.job import GraphJob
from .previews.preview_queue import PreviewQueue
from .projection.content_writer import ContentWriter
from .projection.feed_writer import write_acls, write_datasources
from .projection.host_writer import write_hosts, write_runs
from .projection.record_writer import PendingContent, RecordWriter, delete_records
from .projection.tables import ProjectionTables, compute_graph_version


class Projector:
    def __init__(
        self,
        tables: ProjectionTables,
        store: Store,
        content: ContentWriter,
        graph_job: GraphJob,
        during_graph_build: Callable[[], None],
    ) -> None:
        """flush_derived_files calls `during_graph_build` before it waits for the graph."""
        self._tables, self._store = tables, store
        self.content, self._graph_job = content, graph_job
        self._during_graph_build = during_graph_build
        self._record_writer = RecordWriter(tables)
        self._preview_queue = PreviewQueue(tables)
        # The rules that the projection reflects.
        self.policy = CrawlPolicy(tables.get_property("rules", Rules) or EMPTY_RULES)

    @property
    def is_graph_stale(self) -> bool:
        return self._graph_job.is_stale

    def resume_pending_work(self) -> None:
        """Repeats the writes that a crash interrupted, and applies the rules stored since."""
        self.content.write_pending_content(self.policy)
        self.apply_latest_rules()

    def write_changes(self, batch: list[Changes], crawl_state: CrawlState) -> None:
        """Writes all of `batch` except its crawl states. `crawl_state` lists the purges."""
        tables = self._tables
        write_hosts(tables, self._store, [host for event in batch for host in event.hosts])
        write_acls(tables, [acl for event in batch for acl in event.acls])
        write_datasources(tables, [source for event in batch for source in event.datasources])
        changes = [change for event in batch for change in event.records]
        current_changes = self._delete_purged_records(changes, crawl_state)
        self._graph_job.is_stale |= len(current_changes) < len(changes)
        self.write_encoded_records([change.record for change in current_changes])
        write_runs(tables, [run for event in batch for run in event.ended_runs])

    def _delete_purged_records(self, changes: list[Change], state: CrawlState) -> list[Change]:
        """Deletes the rows of purged URLs, and returns the changes that remain to be written.

        Under a purged prefix the store decides, so a late or replayed change restores nothing.
        """
        prefixes = tuple(prefix for purge in state.purges for prefix in purge.prefixes)
        urls = {
            change.url
            for change in changes
            if change.reason == PURGED or change.url.startswith(prefixes)
        }
        if not urls:
            return changes
        deleted_urls = urls - self._store.read_rows(Table.URLS, list(urls)).keys()
        if deleted_urls:
            self.content.remove_entries(deleted_urls)
            delete_records(self._tables, list(deleted_urls))
        return [
            change
            for change in changes
            if change.reason != PURGED and change.url not in deleted_urls
        ]

    def write_encoded_records(self, encoded_records: Sequence[str]) -> list[UrlRecord]:
        """Writes records that are given as JSON, and returns them decoded."""
        records = list(map(decode_record, encoded_records))
        self._write_records(records, encoded_records)
        return records

    def _write_records(
        self, records: list[UrlRecord], encoded_records: Sequence[str] = (), *, force: bool = False
    ) -> None:
        if not records:
            return
        self._graph_job.is_stale = True
        withhold_unflagged_records(self._store, records)
        pending = self._record_writer.write_records(
            records, self.policy, encoded_records=encoded_records, force=force
        )
        self._preview_queue.update_entries(records, self.policy)
        self.content.write_content(pending, self.policy)
        if pending:
            self._graph_job.preload_modules()

    def apply_latest_rules(self) -> None:
        """Collections and link rewriting depend on the rules, and no change event reports them."""
        rules = load_latest_rules(self._store)
        if not rules or rules.version == self.policy.version:
            return
        old_policy, self.policy = self.policy, CrawlPolicy(rules)
        if _get_projected_settings(old_policy) != _get_projected_settings(self.policy):
            for records in self._tables.scan_records():
                self._write_records(records, force=True)
            if self.is_graph_stale:
                self.flush_derived_files()
        self._preview_queue.apply_policy_change(old_policy, self.policy)
        self._tables.set_properties(rules=rules)

    def flush_derived_files(self) -> None:
        """Commits the search index, and waits until the graph is current.

        If no link or count has changed, as after one recrawl, the graph is not rebuilt.
        """
        with self._tables.database.borrow_connection() as db:
            version = f"{self.policy.version} {compute_graph_version(db)}"
        graph_build = self._graph_job.start_final_build(version)
        self.content.commit_index()
        self._during_graph_build()
        graph_build.result()

    def repair_graph(self) -> None:
        """Rebuilds the graph's files if they are missing or damaged."""
        if self._graph_job.discard_if_damaged():
            self.flush_derived_files()

    def rewrite_derived_files(self) -> Iterator[bool]:
        """Removes all traces of deleted records from them. Yields True after each unit of work."""
        # Tantivy keeps a deleted entry's bytes until its segment has no other entry.
        for records in self._tables.scan_records():
            indexed = [PendingContent(record) for record in records if record.indexed]
            self.content.write_content(indexed, self.policy)
            yield True
        self.content.delete_obsolete_segments()
        self.flush_derived_files()  # The crawl graph's file contains URLs.


def _get_projected_settings(policy: CrawlPolicy) -> object:
    stripped = [crawler.settings.strip_parameters for crawler in policy.crawlers.values()]
    return policy.settings.collections, policy.settings.duplicate_hosts, stripped
