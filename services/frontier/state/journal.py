"""Commits a step: saves all its writes or none, and then publishes its output."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...common.bus.routing import publish_events
from ...common.bus.topics import Topic
from ...common.model.batching import batch_by_size
from ...common.model.changes import Changes, create_change, create_deletion
from ...common.model.feeds import Acl, Datasource
from ...common.model.host import Host
from ...common.model.record import UrlRecord
from ...common.model.value import encode_json
from ...common.runtime.backend import Backend
from ...common.store.interface import Table, compute_version
from ...common.store.shared_rows import CRAWL_STATE_KEY, format_run_key
from .checkpoint import read_checkpoints
from .context import StepContext
from .outbox import Outbox, StepOutput
from .tables import PartitionTables


class _ChangedRows(NamedTuple):
    """The rows of a step that are published on `changes`."""

    records: list[UrlRecord]
    acls: list[Acl]
    datasources: list[Datasource]
    hosts: list[Host]


class Journal:
    """Claims the partition under a new epoch, which fences its previous owner, and opens it."""

    def __init__(self, backend: Backend, partition_number: int, context: StepContext) -> None:
        self._bus, self._store = backend
        self._partition_number = partition_number
        self._context = context
        self._epoch = self._store.claim_partition(partition_number)
        self._step_number = 0

        [self.checkpoint] = read_checkpoints(self._store, [partition_number])
        self._saved_checkpoint = encode_json(self.checkpoint)
        partition_count = self._bus.get_partition_count(Topic.RESULTS)
        self.tables = PartitionTables(
            self._store, partition_number, partition_count, self.checkpoint
        )
        outbox = self.checkpoint.unsent_outbox or Outbox()
        self.output = StepOutput(outbox, set(outbox.crawlers), [])
        self._mark_unsent_rows(outbox)

    def _mark_unsent_rows(self, outbox: Outbox) -> None:
        """The previous owner may have crashed after saving its last step and before publishing."""
        tables = self.tables
        for origin in outbox.hosts:
            tables.hosts.mark_changed(tables.hosts.by_origin[origin])
        tables.records.mark_changed(outbox.urls)
        tables.acls.mark_changed(outbox.acls)
        tables.datasources.mark_changed(outbox.datasources)

    def commit_step(self, cache_share: float, *, prove_ownership: bool) -> None:
        """`prove_ownership` saves even an empty step, so that a former owner gets FencedError."""
        checkpoint = self.checkpoint
        outbox, rows = self._take_output()
        checkpoint.has_records |= bool(rows.records)
        checkpoint.unsent_outbox = None if outbox == Outbox() else outbox
        must_save = checkpoint.unsent_outbox or prove_ownership
        if not must_save and encode_json(checkpoint) == self._saved_checkpoint:
            return

        self._step_number += 1
        version = compute_version(self._epoch, self._step_number)
        encoded_records = self._save_step(outbox, rows, version, cache_share)

        publish_events(self._bus, self.output.work_events)
        self.output.work_events = []
        changes = list(_create_changes(rows, encoded_records, version))
        if outbox.has_crawl_state:
            crawl_state = self._context.crawl_state
            changes.append(Changes(crawl_state=crawl_state, ended_runs=outbox.ended_runs))
        publish_events(self._bus, [*changes, *outbox.create_frontier_events()])

    def _take_output(self) -> tuple[Outbox, _ChangedRows]:
        """Completes the step's outbox, and starts an empty one."""
        tables = self.tables
        outbox, self.output.outbox = self.output.outbox, Outbox()
        changed_hosts, tables.hosts.changed_hosts = tables.hosts.changed_hosts, {}
        rows = _ChangedRows(
            records=tables.records.changed_rows,
            acls=tables.acls.changed_rows,
            datasources=tables.datasources.changed_rows,
            hosts=list(changed_hosts.values()),
        )
        outbox.urls = list(tables.records.writes)
        outbox.acls = list(tables.acls.writes)
        outbox.datasources = list(tables.datasources.writes)
        outbox.hosts = list(changed_hosts)

        crawlers = self.output.affected_crawlers | {record.crawler for record in rows.records}
        self.output.affected_crawlers = set()
        crawlers.update(self._list_recipient_crawlers(outbox))
        outbox.crawlers = sorted(crawlers - {""})
        for crawler in outbox.crawlers:
            self.checkpoint.get_counters(crawler).step_count += 1
        return outbox, rows

    def _list_recipient_crawlers(self, outbox: Outbox) -> Iterator[str]:
        """Yields the crawlers whose URLs the outbox's links and resolutions may change."""
        crawlers, policy = self._context.crawl_state.crawlers, self._context.policy
        links, resolutions = outbox.discoveries, outbox.canonical_resolutions
        if len(crawlers) == 1 and (links or resolutions):
            yield from crawlers
            return
        urls = [*(resolution.url for resolution in resolutions), *(link.url for link in links)]
        yield from (owner.name for owner in map(policy.find_owner, urls) if owner)
        for link in links:
            if link.kind == "sitemap":
                yield policy.choose_sitemap_crawler(link.url, link.referrer)

    def _save_step(
        self, outbox: Outbox, rows: _ChangedRows, version: int, cache_share: float
    ) -> dict[str, str | None]:
        """Returns the writes to the URL table, so that no record is encoded twice."""
        self.checkpoint.saved_at = self._context.now
        encoded_checkpoint = encode_json(self.checkpoint)
        for versioned_rows in rows.records, rows.acls, rows.datasources:
            for row in versioned_rows:
                row.version = version
        writes = self.tables.flush_writes(cache_share)
        writes[Table.HOSTS] = {host.origin: encode_json(host) for host in rows.hosts}
        writes[Table.PARTITION_CHECKPOINTS] = {str(self._partition_number): encoded_checkpoint}
        if outbox.has_crawl_state:
            crawl_state = self._context.crawl_state
            crawl_state.version = version
            ended_runs = {format_run_key(run): encode_json(run) for run in outbox.ended_runs}
            writes[Table.RUNS] = {CRAWL_STATE_KEY: encode_json(crawl_state), **ended_runs}
        self._store.save_step(self._partition_number, self._epoch, self._step_number, writes)
        self._saved_checkpoint = encoded_checkpoint
        return writes[Table.URLS]


def _create_changes(
    rows: _ChangedRows, encoded_records: Mapping[str, str | None], version: int
) -> Iterator[Changes]:
    """ACLs go first, so that no reader sees a record before the ACL that secures it."""
    for acls in batch_by_size(rows.acls, _measure_json_size):
        yield Changes(acls=acls)
    record_changes = [
        create_change(record, encoded_records[record.url] or "") for record in rows.records
    ]
    record_changes += [
        create_deletion(url, version) for url, encoded in encoded_records.items() if not encoded
    ]
    for change_batch in batch_by_size(record_changes, lambda change: len(change.record)):
        yield Changes(records=change_batch)
    statuses = [host.to_status(version) for host in rows.hosts]
    for status_batch in batch_by_size(statuses, _measure_json_size):
        yield Changes(hosts=status_batch)
    for datasource in rows.datasources:
        yield Changes(datasources=[datasource])


def _measure_json_size(value: object) -> int:
    return len(encode_json(value))
