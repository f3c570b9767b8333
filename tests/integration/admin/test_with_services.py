"""Each command, end to end against a running `serve`."""

import json
import re
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from crawlsight.console.command_routes import COMMAND_ROUTES
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.site import MockResponse, build_page

ROOT = Path(__file__).parents[3]


def serve_numbered_pages(serve_site, page_count, word="page", **response_options):
    routes = {
        f"/{index}": MockResponse(
            build_page(f"{word} number{index}"), headers={"ETag": '"1"'}, **response_options
        )
        for index in range(page_count)
    }
    return serve_site(routes).add_home_page()


def wait_for_status(console, predicate):
    def get_matching_status():
        status = console.get_json("status")
        return predicate(status) and status

    return wait_until(get_matching_status)


def run_documented_kafka_recrawl(cli, url):
    manual = (ROOT / "docs/freshness.md").read_text()
    example = re.search(r"```python\n(.*?)```", manual, re.S)[1]
    example = example.replace("127.0.0.1:9092", cli.kafka_address).replace("intranet", cli.name)
    example = example.replace("https://example.com/docs/guide.html", url)
    subprocess.run([sys.executable, "-c", example], cwd=ROOT, check=True)


def test_commands_work_on_both_back_ends_and_persist_across_a_restart(any_cli, serve_site):
    cli = any_cli
    news_site = serve_numbered_pages(serve_site, 20)
    slow_site = serve_numbered_pages(serve_site, 400, "slow", delay=0.1)
    config_text = f"""start_urls = ["{news_site / ""}"]\nmin_revisit = 1\nrecrawl_often = ["/0$"]
    max_revisit = "1d"\nrecrawl_rarely = ["regexp:/[^0]\\\\d*$"]
    [crawlers.slow]\nstart_urls = ["{slow_site / ""}"]\nmode = "full"\nhost_load = 2\n"""
    cli.write_config(config_text)
    console = Console(cli, "serve")
    wait_for_status(console, lambda status: status["crawlers"]["slow"]["indexed"] > 1)

    # One crawler pauses, within two seconds, while the other continues to revisit.
    console.post_command("pause", crawler="slow")
    paused_at = time.monotonic()
    news_site.routes["/0"] = build_page("breaking story")
    wait_until(lambda: cli.search_urls("breaking", news_site) == ["/0"])
    assert len(news_site.get_request_times("/0")) > 1
    assert len(news_site.get_request_times("/1")) == 1
    record = console.get_json("why", url=news_site / "1")
    assert record["crawl_frequency"] == 86_400
    assert record["next_crawl"] > record["last_crawled"]

    # A recrawl is unconditional and counts as new, and so does one from any Kafka client.
    robots_request_count = len(news_site.get_request_times("/robots.txt"))
    assert cli.get_json_row("recrawl", news_site / "1", "--wait")["matched"] == 1
    page_requests = [request for request in news_site.request_log if request.path == "/1"]
    assert "If-None-Match" not in page_requests[1].headers
    history = console.get_json("why", url=news_site / "1")["history"]
    assert [attempt["change"] for attempt in history] == ["new", "new"]
    assert len(news_site.get_request_times("/robots.txt")) == robots_request_count + 1
    if cli.kafka_address:
        run_documented_kafka_recrawl(cli, news_site / "2")
        wait_until(lambda: len(news_site.get_request_times("/2")) == 2, timeout=10)

    # Rules change without a refetch, and change back.
    cli.write_config('do_not_crawl = ["regexp::\\\\d+/19$"]\n' + config_text)
    assert cli.get_json_row("apply", "--yes", "--server", console.url)["applied"]
    assert cli.search_urls("number19", news_site) == []
    console.post_command("apply", rollback="true")
    assert "/19" in cli.search_urls("number19", news_site)
    assert len(news_site.get_request_times("/19")) == 1

    console.stop()
    assert max(request.started_at for request in slow_site.request_log) < paused_at + 2
    console = Console(cli, "serve")
    crawlers = console.get_json("status")["crawlers"]
    assert (crawlers["default"]["state"], crawlers["slow"]["state"]) == ("running", "paused")
    assert console.get_json("config")["do_not_crawl"] == []

    request_count = len(slow_site.requested_paths)
    console.post_command("resume")
    wait_until(lambda: len(slow_site.requested_paths) > request_count + 5)
    console.post_command("stop", crawler="slow")
    assert len(set(slow_site.requested_paths)) == len(slow_site.requested_paths)
    [run] = console.get_json("runs", crawler="slow")["rows"]
    assert (run["state"], run["stopped_by"]) == ("stopped", "operator")
    assert run["added"] == run["fetches"] == len(slow_site.requested_paths)
    assert 0 < run["crawling_seconds"] < run["seconds"]

    for response in slow_site.routes.values():
        if isinstance(response, MockResponse):
            response.delay = 0
    console.post_command("start", crawler="slow")
    wait_for_status(console, lambda status: status["crawlers"]["slow"]["state"] == "complete")
    assert len(slow_site.get_request_times("/")) == 2
    assert len(set(slow_site.requested_paths)) == 401


def test_schedule_window_opens_and_closes_in_its_time_zone(cli, serve_site):
    site = serve_numbered_pages(serve_site, 200, delay=0.1)
    opens_at = datetime.now(ZoneInfo("Pacific/Chatham")) + timedelta(seconds=5)
    cli.write_config(
        f"""start_urls = ["{site / ""}"]\ntime_zone = "Pacific/Chatham"\nhost_load = 1
        [[schedule]]\nday = "{opens_at:%A}"\nstart = {opens_at:%H:%M:%S}\nduration = 3"""
    )
    console = Console(cli, "serve")
    status = wait_for_status(console, lambda status: status["state"] == "stopped")
    assert status["stopped_by"] == "time_limit"
    assert 0 < status["indexed"] < 200
    opens_at_monotonic = (
        opens_at.replace(microsecond=0).timestamp() - time.time() + time.monotonic()
    )
    assert opens_at_monotonic - 0.1 < site.request_log[0].started_at
    assert site.request_log[-1].started_at < opens_at_monotonic + 3 + 2.5

    assert "schedule is on" in cli.run_command("schedule").stdout
    cli.run_command("schedule", "off", "--server", console.url)
    console.stop()
    assert cli.get_json_row("schedule")["schedule"] == "off"
    assert cli.get_json_row("why", site / "")["next_crawl"] is None


def test_paused_prefix_and_suspended_host_stay_queued_with_an_explanation(cli, serve_site):
    site, suspended_site = serve_numbered_pages(serve_site, 12), serve_numbered_pages(serve_site, 1)
    config_text = f'start_urls = {json.dumps([site / "", suspended_site / ""])}\nmode = "full"\n'
    cli.write_config(config_text + f'[[host_loads]]\nhost = "{suspended_site.host}"\nload = 0')
    cli.run_command("apply")
    cli.run_command("pause", "--prefix", f"{site.host}/1")
    console = Console(cli, "serve")
    assert wait_for_status(console, lambda status: status["state"] == "stopped")["queued"] == 4
    assert "is paused" in console.get_json("why", url=site / "10")["explanation"]
    assert "load of 0" in console.get_json("why", url=suspended_site / "")["explanation"]
    assert not suspended_site.request_log
    failure = cli.run_command("recrawl", site / "10", "--wait", expected_status=1)
    assert "is paused" in failure.stderr

    console.post_command("resume", prefix=f"{site.host}/1")
    cli.write_config(config_text)
    cli.run_command("apply")
    assert wait_for_status(console, lambda status: status["state"] == "complete")["indexed"] == 15


@pytest.mark.parametrize(
    ("path", "fields", "expected_message"),
    [
        ("pause", {"crawler": "defualt"}, "did you mean default?"),
        ("pause", {"crawler": ""}, "crawler is empty"),
        ("pause", {"prefix": ""}, "prefix is empty"),
        ("resume", {"prefix": "h/x"}, "is not paused"),
        ("start", {"kind": "quick"}, "quick"),
        ("schedule/off", {}, "has no schedule"),
        ("recrawl", {}, "Say what to recrawl"),
        ("recrawl", {"pattern": "regex:a"}, "did you mean 'regexp:'?"),
        ("recrawl", {"pattern": "-/a"}, "matches nothing"),
        ("recrawl", {"reason": "time_out"}, "did you mean timeout?"),
        ("removals/confirm", {"host": "h"}, "No removals are held"),
        ("rules", {"time_zone": "Berlin"}, "did you mean 'Europe/Berlin'?"),
        ("rules", {"start_urls": "file:///srv/"}, "cannot be changed through the console"),
        ("rules", {"proxy": "http://h:1"}, "Unknown parameter"),
        ("apply", {"file": 'ca_file = "a.pem"'}, "cannot be changed through the console"),
        ("apply", {}, "Give a configuration"),
    ],
)
def test_invalid_request_is_rejected_with_its_cause(idle_console, path, fields, expected_message):
    response = idle_console.post(path, fields)
    assert response.status_code == 400
    assert expected_message in response.json()["error"]


def test_command_routes_reject_viewers_and_cross_origin_requests(idle_console):
    viewer_headers = {"Authorization": f"Bearer {idle_console.viewer_token}"}
    for path in COMMAND_ROUTES:
        assert idle_console.post(path, headers=viewer_headers).status_code == 403
        assert idle_console.post(path, headers={"Origin": "http://h"}).status_code == 403
    assert "<form" not in idle_console.get("crawlers", headers=viewer_headers).text
