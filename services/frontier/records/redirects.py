"""Recognizes redirects to a login page, redirect loops, and start URLs that have moved."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...common.model.attempt import Attempt
from ...common.model.commands import Command
from ...common.model.events import Discovery
from ...common.model.host import PRIORITY_HIGH
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch
from ...common.model.urls import WEB_SCHEMES, get_authority, get_hostname, get_origin, has_scheme
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.scope import has_same_domain
from ...common.policy.session_ids import remove_session_parameter
from ..state.context import StepContext
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from .priorities import FetchRequester
from .record_status import StatusUpdater

MAX_REDIRECTS = 20
_MAX_DETAIL_LENGTH = 2000


def classify_redirect(policy: CrawlPolicy, record: UrlRecord, attempt: Attempt) -> Attempt:
    """Returns `attempt` with its rewritten target, and a more specific reason if one applies."""
    target = policy.rewrite_url(attempt.redirect_to)
    if remove_session_parameter(target) == record.url:
        target = record.url  # A parameter that the server adds to the same URL is its session ID.
    attempt = replace(attempt, redirect_to=target)
    if record.redirect_count >= MAX_REDIRECTS:
        detail = f"more than {MAX_REDIRECTS} redirects in a row"
        return replace(attempt, reason="redirect_loop", detail=detail)
    # The fetcher does not follow a cycle of meta refreshes, or one that spans credentials.
    cycle = record.pending.redirect_cycle if record.pending else []
    is_unfollowed = attempt.http_status == 200 or _spans_credentials(policy, cycle)
    if is_unfollowed and target in cycle and record.url in cycle:
        return replace(attempt, reason="redirect_loop", detail=_format_cycle(cycle))
    is_login_target = policy.is_login_page(target, record.crawler)
    if is_login_target and not policy.is_login_page(record.url, record.crawler):
        detail = f"redirects to the login page {target}"
        return replace(attempt, reason="auth_required", detail=detail)
    return attempt


def _spans_credentials(policy: CrawlPolicy, urls: list[str]) -> bool:
    return len({id(policy.find_credential(url)) for url in urls}) > 1


def _format_cycle(urls: list[str]) -> str:
    return " -> ".join(urls)[:_MAX_DETAIL_LENGTH]


@dataclass(slots=True)
class RedirectChecker:
    context: StepContext
    records: RecordTable
    output: StepOutput
    status: StatusUpdater
    requester: FetchRequester

    def check_cycle(self, record: UrlRecord) -> None:
        """Runs at a redirect's target after the redirect is stored, so the last hop sees all."""
        cycle, outcome = self._find_cycle(record), record.outcome
        if not cycle or not outcome or record.exclusion:
            return
        urls = [hop.url for hop in cycle]
        if len(set(map(get_origin, urls))) == 1:
            # A repeated URL is not yet a loop, because the second request may carry a new cookie.
            for hop in cycle:
                # Following the cycle also passes any cookie redirect in it, and replaces that test.
                tested_urls = hop.pending.redirect_cycle if hop.pending else []
                is_cookie_test = tested_urls and hop.url not in tested_urls
                if (is_cookie_test or not hop.pending) and hop.reason != "redirect_loop":
                    pending = PendingFetch(priority=PRIORITY_HIGH, redirect_cycle=urls)
                    self.requester.request_fetch(hop, pending)
        elif outcome.reason != "redirect_loop":
            outcome.reason, outcome.detail = "redirect_loop", _format_cycle([*urls, record.url])
            self.status.update_status(record)
            link = Discovery(url=urls[1], kind="redirect", referrer=record.url, depth=record.depth)
            self.output.outbox.discoveries.append(link)

    def _find_cycle(self, record: UrlRecord) -> list[UrlRecord]:
        """Returns the hops from `record` back to itself, or [] if its redirects end elsewhere."""
        cycle = [record]
        while outcome := cycle[-1].outcome:
            if outcome.redirect_to == record.url:
                return cycle
            hop = self.records.find_in_any_partition(outcome.redirect_to)
            if not hop or hop.exclusion or len(cycle) > MAX_REDIRECTS:
                break
            cycle.append(hop)
        return []

    def check_moved_seed(self, record: UrlRecord) -> None:
        """Asks the coordinator to extend the default scope to where a start URL redirects."""
        policy, outcome, url = self.context.policy, record.outcome, record.url
        if not outcome or url not in policy.get_crawler(record.crawler).default_scope.seeds:
            return
        configured_url = policy.start_urls.get(url)
        if outcome.reason == "redirect" and outcome.redirect_to.startswith(WEB_SCHEMES):
            target = outcome.redirect_to
        elif outcome.reason == "connection" and configured_url and not has_scheme(configured_url):
            # http was only the default scheme, and the site may listen on https alone.
            has_default_port = get_authority(url) == get_hostname(url)
            target = url.replace("http:", "https:", 1) if has_default_port else url
        else:
            return
        known_target = self.context.crawl_state.seed_redirects.get(url)
        if target not in (url, known_target) and has_same_domain(url, target):
            self.output.outbox.commands.append(Command(action="move", url=url, redirect_url=target))
