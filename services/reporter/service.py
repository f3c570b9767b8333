"""The reporter service: schedules the jobs that keep the projection current."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Protocol

from ..common.bus.routing import EventConsumer
from ..common.bus.topics import Topic
from ..common.model.changes import Changes
from ..common.runtime.backend import Backend
from .change_batcher import ChangeBatcher
from .crawl_state_writer import CrawlStateWriter
from .diet.runaway_monitor import RunawayMonitor
from .graph.job import GraphJob
from .integrity_monitor import IntegrityMonitor
from .previews.preview_worker import PreviewWorker
from .projection.content_writer import ContentWriter
from .projection.integrity import DamagedReportsError, detect_damage
from .projection.latency_writer import LatencyWriter
from .projection.progress_sampler import ProgressSampler
from .projection.store_checkpoint import advance_checkpoint, get_consumer_group
from .projector import Projector
from .purge_runner import PurgeRunner
from .rebuild import open_or_reset_tables, rebuild_projection

# The time for blob garbage collection in each step, and at the end of a run. A foreground crawl
# exits at that point, so a short one would otherwise never complete a pass.
_GC_SECONDS_PER_STEP, _GC_SECONDS_AT_RUN_END = 0.1, 1.0


class BlobJobs(Protocol):
    def collect_garbage(self, time_budget: float) -> None:
        """Continues a pass, if one is due, for about `time_budget` seconds."""

    def delete_purged_blobs(self, prefixes: tuple[str, ...]) -> Iterator[bool]:
        """Yields True after each unit of work, and False while it waits."""


class Reporter:
    """Opening it rebuilds the files that are missing, damaged or inconsistent with the store."""

    def __init__(
        self,
        backend: Backend,
        directory: Path,
        on_run_end: Callable[[], None] = lambda: None,
        *,
        sink_groups: Sequence[str] = (),
        create_blob_jobs: Callable[[Backend], BlobJobs] | None = None,
    ) -> None:
        """`on_run_end` is called once the reports show that a run has ended.

        Without `create_blob_jobs` it deletes no blob, so a purge does not complete.
        """
        self._backend, self._directory = backend, directory
        self._on_run_end = on_run_end
        self._sink_groups = sink_groups
        self._blob_jobs = create_blob_jobs(backend) if create_blob_jobs else None
        self._resources: ExitStack | None = None
        try:
            with detect_damage(directory):
                self._open_projection()
        except DamagedReportsError:
            self._open_projection()

    def _open_projection(self) -> None:
        with ExitStack() as resources:
            self._create_jobs(resources)
            tables, projector = self._tables, self._projector
            projector.resume_pending_work()
            consumer = EventConsumer(self._backend.bus, [Topic.CHANGES], get_consumer_group(tables))
            self.consumer = resources.enter_context(closing(consumer))
            needs_rebuild = not tables.get_property("is_built", bool)
            if needs_rebuild:
                rebuild_projection(self._backend, consumer, tables, projector, self._state_writer)
            else:
                projector.repair_graph()
            self._batcher = ChangeBatcher(consumer)
            self._integrity_monitor = IntegrityMonitor(
                self._backend, tables, projector.repair_graph, is_rebuilt=needs_rebuild
            )
            self._resources = resources.pop_all()

    def _create_jobs(self, resources: ExitStack) -> None:
        """`resources` closes them in reverse order, so the tables are closed last."""
        backend, store, directory = self._backend, self._backend.store, self._directory
        tables = resources.enter_context(closing(open_or_reset_tables(directory, backend)))
        content = resources.enter_context(closing(ContentWriter(tables, store)))
        graph_job = resources.enter_context(closing(GraphJob(directory, store)))
        preview_worker = PreviewWorker(directory, lambda: nullcontext(backend))
        self._tables, self._content, self._graph_job = tables, content, graph_job
        self._preview_worker = resources.enter_context(closing(preview_worker))
        self._projector = Projector(
            tables, store, content, graph_job, lambda: self._collect_garbage(_GC_SECONDS_AT_RUN_END)
        )
        self._runaway_monitor = RunawayMonitor(tables, store)
        self._latency_writer = LatencyWriter(tables, backend)
        self._progress_sampler = ProgressSampler(tables)
        self._state_writer = CrawlStateWriter(
            tables, self._projector, self._runaway_monitor, self._on_run_end
        )
        self._purge_runner = self._blob_jobs and PurgeRunner(
            backend, tables, self._projector, self._blob_jobs.delete_purged_blobs, self._sink_groups
        )

    def run_step(self) -> None:
        try:
            with detect_damage(self._directory):
                self._run_jobs()
        except DamagedReportsError:
            assert self._resources
            resources, self._resources = self._resources, None
            resources.close()
            self._open_projection()

    def _run_jobs(self) -> None:
        batch = self._batcher.poll_batch(self._state_writer.crawl_state)
        self._integrity_monitor.verify_projection(has_changes=bool(batch))
        if batch:
            self._write_batch(batch)
        crawl_state = self._state_writer.crawl_state
        if crawl_state.is_running:
            self._latency_writer.copy_if_due()
            self._progress_sampler.sample_if_due(crawl_state.round, is_idle=not batch)
        self._graph_job.start_if_due()
        self._content.commit_if_due(is_idle=not batch)
        if self.consumer.commit_offsets() and batch:
            self._integrity_monitor.record_commit()
        if self._purge_runner:
            self._purge_runner.advance_purges(crawl_state)
        self._preview_worker.start_if_pending(self._tables)
        self._collect_garbage(_GC_SECONDS_PER_STEP)

    def _write_batch(self, batch: list[Changes]) -> None:
        """Writes the crawl state last, so that a reader who sees it also sees what preceded it."""
        advance_checkpoint(self._tables, self._backend.store)
        self._projector.write_changes(batch, self._state_writer.crawl_state)
        self._runaway_monitor.update_alarms(time.time())
        crawl_states = [changes.crawl_state for changes in batch if changes.crawl_state]
        if crawl_states:
            self._state_writer.write_state(max(crawl_states, key=lambda state: state.version))

    def _collect_garbage(self, time_budget: float) -> None:
        if self._blob_jobs:
            self._blob_jobs.collect_garbage(time_budget)

    def close(self) -> None:
        if self._resources:
            with self._resources:
                self._content.commit_index()
