"""Finds the pages that redirect only because they lack a cookie that an adjacent redirect sets.

A cookie redirect that leads back to its source is a cycle, which `redirects` handles.
"""

from dataclasses import dataclass

from ...common.model.attempt import Attempt
from ...common.model.host import PRIORITY_HIGH
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch
from ...common.model.urls import get_origin
from ..state.record_table import RecordTable
from ..state.url_lists import UrlLists
from .denials import DenialTracker
from .priorities import FetchRequester

_TEMPORARY_REDIRECT_STATUSES = (302, 303, 307)


@dataclass(slots=True)
class CookieRedirects:
    records: RecordTable
    url_lists: UrlLists
    requester: FetchRequester
    denials: DenialTracker

    def add_redirect(self, source: UrlRecord, target: UrlRecord) -> None:
        """For a redirect that was just stored. `source` waits if `target` has no outcome yet."""
        redirect = _get_redirect(source)
        if not redirect or get_origin(source.url) != get_origin(target.url):
            return
        if not target.pending:
            self._check_pair(source, target)
        elif redirect.sets_cookie or redirect.http_status in _TEMPORARY_REDIRECT_STATUSES:
            target.redirect_waiter_count = self.url_lists.append_url(
                _format_list_name(target), target.redirect_waiter_count, source.url
            )
            self.records.put_record(target)

    def release_waiters(self, target: UrlRecord) -> None:
        """Call it once `target` has an outcome."""
        urls = self.url_lists.read_urls(_format_list_name(target), 0, target.redirect_waiter_count)
        self.delete_waiter_list(target)
        for source in self.records.list_rows(dict.fromkeys(urls)):
            self._check_pair(source, target)

    def delete_waiter_list(self, target: UrlRecord) -> None:
        self.url_lists.delete_chunks(_format_list_name(target), 0, target.redirect_waiter_count)
        target.redirect_waiter_count = 0

    def _check_pair(self, source: UrlRecord, target: UrlRecord) -> None:
        """Either may set the cookie: /page to /cookie and on, or /page to /page?checked and on."""
        self.denials.apply_redirect_target(source, target)
        for page, cookie_page in (source, target), (target, source):
            page_redirect, cookie_redirect = _get_redirect(page), _get_redirect(cookie_page)
            if not page_redirect or not cookie_redirect or page.pending:
                continue
            is_temporary = page_redirect.http_status in _TEMPORARY_REDIRECT_STATUSES
            if cookie_redirect.sets_cookie and is_temporary:
                pending = PendingFetch(priority=PRIORITY_HIGH, redirect_cycle=[cookie_page.url])
                self.requester.request_fetch(page, pending)


def _get_redirect(record: UrlRecord) -> Attempt | None:
    return record.outcome if record.reason == "redirect" else None


def _format_list_name(target: UrlRecord) -> str:
    return f"awaiting {target.url}"
