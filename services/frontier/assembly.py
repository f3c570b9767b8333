"""Claims a partition and connects its components. No other code sees all of them."""

from functools import partial

from ..common.bus.interface import Bus
from ..common.runtime.backend import Backend
from .event_handler import EventHandler
from .host_reconciler import HostReconciler
from .partition_processor import PartitionProcessor
from .reconciliation import ReconciliationScan
from .record_reconciler import RecordReconciler
from .records.components import BulkComponents, DiscoveryComponents, OutcomeComponents
from .scheduler.components import LeaseComponents, create_scheduler
from .scheduler.extraction_dispatcher import ExtractionDispatcher
from .state.components import StateComponents
from .state.context import StepContext


def claim_partition(backend: Backend, number: int, context: StepContext) -> PartitionProcessor:
    state = StateComponents(backend, number, context)
    discovery = DiscoveryComponents(state)
    outcomes = OutcomeComponents(state, discovery)
    bulk = BulkComponents(state, discovery, outcomes)
    leases = LeaseComponents(backend.bus, state, discovery, outcomes)
    scheduler, demand = create_scheduler(state, outcomes, bulk, leases)
    tables = state.tables
    extraction_dispatchers = _create_extraction_dispatchers(backend.bus, state)
    event_handler = EventHandler(
        context,
        tables.records,
        tables.acls,
        tables.duplicate_groups,
        discovery.traps,
        discovery.links,
        bulk.recrawls,
        outcomes.canonical_resolver,
        bulk.marker,
        bulk.feed_results,
        leases.inspections,
        leases.result_handler,
        outcomes.extraction_results,
        extraction_dispatchers,
    )
    return PartitionProcessor(
        context,
        state.checkpoint,
        tables.records,
        tables.hosts,
        state.journal,
        event_handler,
        _create_reconciliation(state, discovery, outcomes, bulk, leases),
        discovery.status,
        bulk.propagator,
        outcomes.removal_processor,
        bulk.marker,
        scheduler,
        leases.tracker,
        demand,
        extraction_dispatchers,
    )


def _create_extraction_dispatchers(bus: Bus, state: StateComponents) -> list[ExtractionDispatcher]:
    tables, queues = state.tables, state.extraction_queues
    create_dispatcher = partial(
        ExtractionDispatcher, state.context, bus, tables.records, tables.hosts, state.output
    )
    return [
        create_dispatcher(queues.extraction, is_ocr=False),
        create_dispatcher(queues.ocr, is_ocr=True),
    ]


def _create_reconciliation(
    state: StateComponents,
    discovery: DiscoveryComponents,
    outcomes: OutcomeComponents,
    bulk: BulkComponents,
    leases: LeaseComponents,
) -> ReconciliationScan:
    context, queues = state.context, state.queues
    records, hosts = state.tables.records, state.tables.hosts
    links, redirects, removals = discovery.links, discovery.redirects, outcomes.removals
    host_reconciler = HostReconciler(
        context, records, hosts, queues, links, redirects, removals, bulk.marker, leases.checks
    )
    record_reconciler = RecordReconciler(
        context,
        records,
        state.tables.acls,
        hosts,
        queues,
        discovery.requester,
        discovery.resender,
        outcomes.denials,
        bulk.recrawls,
        bulk.reevaluator,
        bulk.propagator,
        bulk.security_upgrade,
        bulk.stranded_urls,
        state.extraction_queues,
    )
    return ReconciliationScan(
        context,
        state.checkpoint,
        state.store,
        records,
        hosts,
        bulk.purger,
        leases.deferred_results,
        bulk.datasource_urls,
        bulk.marker,
        bulk.feed_reconciler,
        host_reconciler,
        record_reconciler,
        state.extraction_queues,
    )
