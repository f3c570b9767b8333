"""Constructs this package's components for one partition, giving each only what it uses."""

from ...common.bus.interface import Bus
from ...common.bus.topics import Topic
from ..records.components import BulkComponents, DiscoveryComponents, OutcomeComponents
from ..state.components import StateComponents
from .deferred_results import DeferredResults
from .demand import DemandEstimator
from .host_checks import HostCheckResults, HostChecks
from .host_dispatcher import HostDispatcher
from .host_priority import ReadyHosts
from .host_timers import HostTimers
from .inspections import Inspections
from .lease_balancer import LeaseBalancer
from .lease_scheduler import LeaseScheduler
from .lease_tracker import LeaseTracker
from .lease_window import LeaseWindow
from .leases import LeaseIssuer
from .page_selection import PageSelector
from .politeness import Politeness
from .probes import HostProbes
from .result_handler import ResultHandler
from .retry_after import HostPostponer


class LeaseComponents:
    """From issuing a lease to applying its results."""

    def __init__(
        self,
        bus: Bus,
        state: StateComponents,
        discovery: DiscoveryComponents,
        outcomes: OutcomeComponents,
    ) -> None:
        context, output, tables = state.context, state.output, state.tables
        records, hosts, queues, robots = tables.records, tables.hosts, state.queues, state.robots
        links, fetch_results = discovery.links, outcomes.fetch_results
        inherited_leases = [lease for host in hosts for lease in host.active_leases]
        lease_ids = [lease.lease_id for lease in inherited_leases]
        fetch_partition_count = bus.get_partition_count(Topic.FETCHES)
        balancer = LeaseBalancer(fetch_partition_count, records.partition_number, lease_ids)
        self.window = window = LeaseWindow(bus.get_partition_count(Topic.RESULTS))
        for lease in inherited_leases:
            window.inherit_lease(lease.lease_id, len(lease.urls) or 1)
        self.politeness = politeness = Politeness(context, robots)
        self.probes = probes = HostProbes(context, records, hosts, robots, queues)
        self.checks = checks = HostChecks(context, robots, probes)
        self.issuer = issuer = LeaseIssuer(
            context, state.checkpoint, records, hosts, queues, output, politeness, balancer, window
        )
        self.tracker = LeaseTracker(context, issuer, window)
        self.inspections = Inspections(
            context, hosts, robots, tables.inspections, politeness, checks, issuer
        )
        url_lists, documents, traps = tables.url_lists, state.documents, discovery.traps
        self.deferred_results = DeferredResults(
            context, records, url_lists, queues, documents, traps, links, fetch_results, probes
        )
        check_results = HostCheckResults(
            context, robots, output, links, fetch_results, probes, checks
        )
        self.result_handler = ResultHandler(
            context,
            records,
            hosts,
            queues,
            output,
            links,
            discovery.resender,
            fetch_results,
            check_results,
            self.deferred_results,
            self.inspections,
            self.tracker,
        )


def create_scheduler(
    state: StateComponents,
    outcomes: OutcomeComponents,
    bulk: BulkComponents,
    leases: LeaseComponents,
) -> tuple[LeaseScheduler, DemandEstimator]:
    context, checkpoint, queues = state.context, state.checkpoint, state.queues
    records, hosts = state.tables.records, state.tables.hosts
    politeness, probes, checks, window = (
        leases.politeness,
        leases.probes,
        leases.checks,
        leases.window,
    )
    selector = PageSelector(
        context, checkpoint, state.robots, queues, outcomes.recorder, bulk.reevaluator
    )
    ready_hosts = ReadyHosts(context, hosts, probes)
    deferred_results, issuer = leases.deferred_results, leases.issuer
    dispatcher = HostDispatcher(
        politeness, probes, checks, deferred_results, selector, issuer, window, ready_hosts
    )
    postponer = HostPostponer(context, checkpoint, hosts, queues)
    timers = HostTimers(context, hosts, leases.tracker, postponer, leases.inspections)
    scheduler = LeaseScheduler(
        context,
        checkpoint,
        records,
        hosts,
        queues,
        politeness,
        window,
        timers,
        ready_hosts,
        dispatcher,
    )
    return scheduler, DemandEstimator(context, checkpoint, politeness, probes, checks, scheduler)
