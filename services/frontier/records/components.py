"""Constructs this package's components for one partition, giving each only what it uses.

Each group depends only on the groups before it. The groups exist only during construction.
"""

from ..state.components import StateComponents
from .admission import Admission
from .canonical_referrers import CanonicalReferrers
from .canonical_resolution import CanonicalResolver
from .canonicals import CanonicalVerifier
from .connectors import ConnectorHeaders
from .cookie_redirects import CookieRedirects
from .datasource_urls import DatasourceUrls
from .denials import DenialTracker
from .document_versions import DocumentVersions
from .duplicates import DuplicateGroups
from .extraction_results import ExtractionResults
from .fed_records import FedRecords
from .feed_reconciliation import FeedReconciler
from .feed_results import FeedResultHandler
from .fetch_results import FetchResults
from .links import LinkDiscovery
from .outcomes import OutcomeRecorder
from .priorities import FetchRequester
from .purging import PrefixPurger, RecordDeleter
from .reachability import ReachabilityMarker, StrandedUrls
from .record_status import StatusUpdater
from .recrawls import ManualRecrawls
from .redirects import RedirectChecker
from .reevaluation import PolicyReevaluator
from .removal_processing import RemovalProcessor
from .removals import RemovalTracker
from .sample_results import SampleResults
from .sampling import UrlSampler
from .secured_targets import SecuredTargets
from .security_propagation import SecurityPropagator
from .security_upgrade import SecurityUpgrade
from .stored_links import LinkResender
from .traps import TrapDetector


class DiscoveryComponents:
    """From a link to a queued record."""

    def __init__(self, state: StateComponents) -> None:
        context, checkpoint, output, tables = (
            state.context,
            state.checkpoint,
            state.output,
            state.tables,
        )
        records, acls, hosts, url_lists = (
            tables.records,
            tables.acls,
            tables.hosts,
            tables.url_lists,
        )
        self.duplicates = DuplicateGroups(records, tables.duplicate_groups, url_lists)
        self.referrers = referrers = CanonicalReferrers(records, url_lists, output)
        self.status = status = StatusUpdater(
            context, checkpoint, records, acls, hosts, self.duplicates, referrers
        )
        self.requester = requester = FetchRequester(
            context, checkpoint, state.store, records, state.queues
        )
        self.sampler = UrlSampler(
            context, records, url_lists, tables.template_counts, state.documents
        )
        self.admission = Admission(
            context, records, acls, hosts, state.queues, status, requester, self.sampler
        )
        self.traps = TrapDetector(context, records, tables.template_counts)
        self.redirects = RedirectChecker(context, records, output, status, requester)
        self.resender = LinkResender(context, state.documents, output)
        targets = SecuredTargets(context, records, output, status)
        self.links = LinkDiscovery(
            context,
            checkpoint,
            records,
            hosts,
            output,
            self.admission,
            self.traps,
            targets,
            self.redirects,
            referrers,
            self.resender,
        )


class OutcomeComponents:
    """From a fetch result to a record's outcome."""

    def __init__(self, state: StateComponents, discovery: DiscoveryComponents) -> None:
        context, checkpoint, tables = state.context, state.checkpoint, state.tables
        records, hosts, url_lists = tables.records, tables.hosts, tables.url_lists
        status, requester, links = discovery.status, discovery.requester, discovery.links
        verifier = CanonicalVerifier(records, state.documents)
        versions = DocumentVersions(context, status, links, verifier, state.extraction_queues)
        self.removals = removals = RemovalTracker(
            context, checkpoint, records, hosts, tables.removals, url_lists, versions
        )
        self.removal_processor = RemovalProcessor(
            context, checkpoint, records, hosts, tables.removals, url_lists, versions, removals
        )
        documents, duplicates = state.documents, discovery.duplicates
        self.denials = denials = DenialTracker(
            context, records, tables.removals, documents, duplicates, status, requester, removals
        )
        self.canonical_resolver = CanonicalResolver(records, status, verifier, removals, denials)
        self.cookie_redirects = cookies = CookieRedirects(records, url_lists, requester, denials)
        self.connectors = ConnectorHeaders(tables.acls, status)
        admission = discovery.admission
        sample_results = SampleResults(discovery.sampler, admission, links)
        self.recorder = OutcomeRecorder(
            context,
            checkpoint,
            records,
            state.queues,
            versions,
            removals,
            denials,
            discovery.traps,
            discovery.redirects,
            cookies,
            sample_results,
        )
        self.fetch_results = FetchResults(
            context, records, requester, admission, links, self.connectors, cookies, self.recorder
        )
        self.extraction_results = ExtractionResults(
            context,
            records,
            hosts,
            status,
            discovery.resender,
            versions,
            removals,
            self.recorder,
            self.fetch_results,
        )


class BulkComponents:
    """For changes of rules, commands and feeds."""

    def __init__(
        self, state: StateComponents, discovery: DiscoveryComponents, outcomes: OutcomeComponents
    ) -> None:
        context, checkpoint, tables = state.context, state.checkpoint, state.tables
        records, acls, hosts, marks = tables.records, tables.acls, tables.hosts, tables.marks
        status, requester, links = discovery.status, discovery.requester, discovery.links
        admission, removals, documents = discovery.admission, outcomes.removals, state.documents
        self.propagator = propagator = SecurityPropagator(
            context, records, documents, status, links
        )
        self.security_upgrade = SecurityUpgrade(context, documents, status, requester, propagator)
        self.reevaluator = PolicyReevaluator(
            context, records, acls, hosts, status, requester, admission, links, propagator
        )
        self.recrawls = recrawls = ManualRecrawls(context, records, hosts, requester, admission)
        self.marker = ReachabilityMarker(context, records, marks, documents, state.output)
        self.stranded_urls = StrandedUrls(context, marks, status, admission, removals)
        traps, referrers, cookies = discovery.traps, discovery.referrers, outcomes.cookie_redirects
        deleter = RecordDeleter(
            context, records, acls, marks, status, traps, removals, referrers, cookies
        )
        self.purger = PrefixPurger(
            context, checkpoint, records, hosts, state.robots, tables.inspections, deleter
        )
        fed_records = FedRecords(
            context,
            status,
            admission,
            removals,
            outcomes.connectors,
            outcomes.recorder,
            recrawls,
            state.extraction_queues,
        )
        self.datasource_urls = DatasourceUrls(checkpoint, records, acls, tables.url_lists)
        self.feed_results = FeedResultHandler(
            checkpoint, records, acls, status, self.datasource_urls, fed_records, deleter
        )
        self.feed_reconciler = FeedReconciler(
            context, checkpoint, records, acls, status, links, self.datasource_urls, fed_records
        )
