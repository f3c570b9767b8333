"""A foreground crawl does not wait for a long Retry-After, and later crawls still obey it."""

import time
from datetime import datetime

import pytest

from tests.support.site import MockResponse, build_page, respond_in_sequence


@pytest.mark.parametrize("path", ["/robots.txt", "/busy"])
def test_a_crawl_finishes_the_other_hosts_and_reports_the_retry_time(cli, serve_site, path):
    throttled_response = MockResponse(status=503, headers={"Retry-After": "3600"})
    busy_site = serve_site({"/busy": build_page("busy")}).add_home_page()
    busy_site.routes[path] = respond_in_sequence(throttled_response, build_page("available"))
    other_site = serve_site({"/a": build_page("alpha"), "/b": build_page("beta")}).add_home_page()
    started_at = time.time()
    output = cli.run_command("crawl", busy_site / "", other_site / "").stdout
    status = cli.get_json_row("status")
    [postponed] = status["postponed_hosts"]
    assert (status["state"], status["stopped_by"]) == ("stopped", "retry_after")
    retry_at = datetime.fromisoformat(postponed["not_before"]).timestamp()
    assert started_at + 3599 < retry_at < time.time() + 3601
    notice = (
        f"{busy_site.origin} sent Retry-After, and may be tried again at {postponed['not_before']}"
    )
    assert notice in output
    postponed_url = busy_site / ("busy" if path == "/busy" else "")
    assert notice in cli.get_json_row("why", postponed_url)["explanation"]
    assert all(cli.read_records()[other_site / name]["indexed"] for name in ("", "a", "b"))

    request_count = len(busy_site.request_log)
    assert notice in cli.run_command("crawl").stdout
    assert "not fetched now" in cli.get_json_row("why", "--live", busy_site / "")["explanation"]
    assert len(busy_site.request_log) == request_count

    cli.set_clock_offset(3601)
    status = cli.get_json_row("crawl")
    assert status["state"] == "complete"
    assert status["indexed"] == 5
    assert status["postponed_hosts"] == []
