"""Makes a URL's fetch pending, and computes its priority within the generation.

New URLs go by depth, so that an interrupted crawl has the shallow pages. Known URLs go by PageRank
in a full generation, and otherwise by date, newest first. A host has a queue for each priority.
"""

import math
from dataclasses import dataclass

from ...common.model.host import PRIORITY_BY_DATE, PRIORITY_BY_DEPTH, PRIORITY_BY_PAGERANK
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch
from ...common.model.urls import hash_url
from ...common.store.interface import Store
from ...common.store.rank_order import load_rank_positions
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.record_table import RecordTable

_MAX_DEPTH_OFFSET = 20
_OFFSETS_PER_DOUBLING = 6
_MAX_OFFSET = 199


@dataclass(slots=True)
class FetchRequester:
    context: StepContext
    checkpoint: PartitionCheckpoint
    store: Store
    records: RecordTable
    queues: HostQueues

    def request_fetch(self, record: UrlRecord, pending: PendingFetch | None = None) -> None:
        """Without `pending.priority`, the URL gets its position in the generation's order."""
        pending = record.pending = pending or PendingFetch()
        pending.priority = pending.priority or int(self.compute_priority(record))
        pending.after_lease_id = self.checkpoint.last_lease_id
        self.queues.enqueue_record(record)
        self.records.put_record(record)

    def compute_priority(self, record: UrlRecord) -> float:
        """The integer part is the priority. The fraction orders URLs queued in the same step."""
        if not record.attempts:
            return PRIORITY_BY_DEPTH + min(record.depth, _MAX_DEPTH_OFFSET)
        crawler_state = self.context.get_crawler_state(record)
        if crawler_state.kind == "full" and crawler_state.stage != "done":
            positions = load_rank_positions(self.store, crawler_state.generation)
            position = positions.get(hash_url(record.url), math.inf)
            return PRIORITY_BY_PAGERANK + _compute_log_offset(position)
        if not record.metadata:
            return PRIORITY_BY_DATE + _MAX_OFFSET
        # A page without a date is generated for each request, so its age is 0.
        modified_at = record.metadata.modified_at
        age_seconds = max(self.context.now - modified_at, 0.0) if modified_at else 0.0
        return PRIORITY_BY_DATE + _compute_log_offset(age_seconds / 3600)


def _compute_log_offset(value: float) -> float:
    return min(math.log2(1 + value) * _OFFSETS_PER_DOUBLING, _MAX_OFFSET)
