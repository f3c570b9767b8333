"""Constructs this package's components for one partition."""

from ...common.bus.topics import Topic
from ...common.runtime.backend import Backend
from .context import StepContext
from .extraction_queues import ExtractionQueues
from .host_queues import HostQueues
from .journal import Journal
from .robots_table import MAX_CACHED_ROBOTS_CHARACTERS, RobotsTable
from .stored_documents import StoredDocuments


class StateComponents:
    """Claims the partition. Only the constructors of the other components receive this group."""

    def __init__(self, backend: Backend, partition_number: int, context: StepContext) -> None:
        self.context, self.store = context, backend.store
        self.journal = journal = Journal(backend, partition_number, context)
        self.checkpoint, self.output = journal.checkpoint, journal.output
        self.tables = tables = journal.tables
        self.queues = HostQueues(
            context, journal.checkpoint, tables.records, tables.hosts, tables.queue_chunks
        )
        self.extraction_queues = ExtractionQueues(context, journal.checkpoint, tables.url_lists)
        partition_count = backend.bus.get_partition_count(Topic.RESULTS)
        robots_capacity = MAX_CACHED_ROBOTS_CHARACTERS // partition_count
        self.robots = RobotsTable(context, tables.robots_files, robots_capacity)
        self.documents = StoredDocuments(backend.store)
