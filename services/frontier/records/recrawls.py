"""An operator's request to fetch a URL now, whatever its earlier outcomes."""

from dataclasses import dataclass

from ...common.model.clock import is_at_or_after, is_in_future
from ...common.model.host import PRIORITY_MANUAL
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch, RevisitState
from ...common.model.urls import FILE_SCHEME
from ..state import host_health
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .admission import Admission
from .priorities import FetchRequester


@dataclass(slots=True)
class ManualRecrawls:
    context: StepContext
    records: RecordTable
    hosts: HostTable
    requester: FetchRequester
    admission: Admission

    def recrawl_url(self, url: str, requested_at: float) -> None:
        """An unknown URL gets a record only if the policy admits it."""
        record = self.records.get_row(url)
        if not record:
            _, rejection = self.context.policy.check_admission(url, 0)
            if rejection:
                return
            record = UrlRecord(url=url)
        if url.startswith(FILE_SCHEME) and record.source == "web":
            record.source = "file"
        self.recrawl_record(record, requested_at)

    def recrawl_record(self, record: UrlRecord, requested_at: float) -> None:
        """The policy still applies. The crawler's own exclusions, such as a URL trap, do not."""
        record, now = self.records.get_fetched_record(record), self.context.now
        state = record.revisit_state or RevisitState()
        is_replay = is_at_or_after(state.recrawl_requested_at, requested_at, now)
        if record.source == "feed" or is_replay:
            return
        if self.context.policy.rewrite_url(record.url) != record.url:
            return
        was_soft_404 = record.reason == "soft_404"
        record.link_rejection, record.is_stranded, record.redirect_count = None, False, 0
        state.recrawl_requested_at, state.false_hint_count = requested_at, 0
        record.revisit_state = state
        self.admission.admit_record(record)
        if record.exclusion:
            return
        due_at = min(requested_at, now)
        pending = PendingFetch(priority=PRIORITY_MANUAL, due_at=due_at, is_forced=True)
        self.requester.request_fetch(record, pending)

        host = self.hosts.get_host(record)
        self.hosts.manual_recrawl_origins.add(host.origin)
        if host.recrawl_requested_at < requested_at:
            host.recrawl_requested_at = now if is_in_future(requested_at, now) else requested_at
            host.robots_expire_at = 0.0
            host_health.reset_backoff(host, now)
        if was_soft_404 and host.probed_at < requested_at:
            host.probe_round = -1
