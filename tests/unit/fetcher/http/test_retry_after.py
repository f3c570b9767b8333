"""Retry-After as the fetcher reports it, and the fetcher's own pause of a host."""

import pytest

from crawlsight.common.model.events import Lease, LeaseContext
from crawlsight.fetcher.host_pauses import HostPauses
from tests.support.fetching import Session
from tests.support.site import send_raw_bytes

DAY = 86_400
SERVER_DATE = "Date: Wed, 01 Jan 2020 00:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["Retry-After: 3600"], 3600),
        (["Retry-After: 86400"], DAY),
        (["Retry-After: inf"], DAY),
        (["Retry-After: 60", "Retry-After: 600"], 600),
        (["Retry-After: 600, 60"], 600),
        ([SERVER_DATE, "Retry-After: Wed, 01 Jan 2020 02:00:00 GMT"], 7200),
        (["Retry-After: Fri, 31 Dec 9999 23:59:59 GMT"], DAY),
        (["Retry-After: Wed, 01 Jan 2020 02:00:00 GMT"], 0),
        *(([f"Retry-After: {value}"], 0) for value in ("-5", "nan", "soon", "")),
    ],
)
def test_retry_after_is_reported_up_to_a_day(serve_site, headers, expected):
    head = "\r\n".join(["HTTP/1.1 429 Slow down", *headers, "", ""])
    site = serve_site({"/": send_raw_bytes(head.encode())})
    assert Session().fetch_response(site / "").retry_after == expected


def test_a_wait_over_a_day_is_named_in_the_detail(serve_site):
    site = serve_site(
        {"/": send_raw_bytes(b"HTTP/1.1 503 Down\r\nRetry-After: 9999999999\r\n\r\n")}
    )
    response = Session().fetch_response(site / "")
    assert response.retry_after == DAY and "9999999999" in response.attempt.detail


def create_lease(host="http://a.test", recrawl_requested_at=0.0):
    context = LeaseContext(host=host, lease_id=1, round=1, rules_version=1)
    return Lease(context=context, deadline=0.0, recrawl_requested_at=recrawl_requested_at, tasks=[])


def test_a_pause_is_not_shortened_and_ends_with_a_later_recrawl_request():
    pauses = HostPauses()
    pauses.pause_host(create_lease(), 3600)
    pauses.pause_host(create_lease(), 0)
    pauses.remove_ended_pauses()
    assert 3000 < pauses.get_remaining_seconds(create_lease()) <= 3600
    assert pauses.get_remaining_seconds(create_lease("http://b.test")) == 0

    recrawl_lease = create_lease(recrawl_requested_at=5.0)
    assert pauses.get_remaining_seconds(recrawl_lease) == 0
    pauses.pause_host(recrawl_lease, 1000)
    assert 400 < pauses.get_remaining_seconds(recrawl_lease) <= 1000
