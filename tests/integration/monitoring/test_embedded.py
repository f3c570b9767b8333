"""Metrics, health and logs of `serve`, and their absence from a foreground crawl."""

import json
import os
import signal
from datetime import datetime

from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.topics import Topic
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.monitoring import run_promtool, sum_samples
from tests.support.site import build_page


def test_serve_aggregates_its_workers_metrics_across_a_restart(cli, serve_site):
    pages = {"/a": build_page("lighthouse"), "/b": build_page("harbour")}
    site = serve_site(pages).add_home_page("/a", "/b", "/gone")
    cli.write_config(f'start_urls = ["{site / ""}"]\nmode = "full"')
    cli.env |= {"CRAWLSIGHT_OPERATOR_TOKEN": "o" * 16, "CRAWLSIGHT_VIEWER_TOKEN": "v" * 16}
    console = Console(cli, "serve")
    wait_until(lambda: console.get("/readyz").ok)
    assert console.get("/healthz").ok and console.get("/metrics").status_code == 401
    console.headers["Authorization"] = f"Bearer {'v' * 16}"
    with Deployment(cli.data_directory, ConnectionSettings()).open_backend() as backend:
        backend.bus.publish_messages([Message(Topic.URLS, 0, b"not an event")])

    def get_metric(name, **labels):
        return sum_samples(console.get("/metrics").text, name, **labels)

    wait_until(lambda: get_metric("crawl_state", state="complete"))
    wait_until(lambda: get_metric("fetches_total") == len(site.request_log))
    assert get_metric("fetches_total", outcome="ok") == get_metric("index_documents") == 3
    assert get_metric("fetched_bytes_total") == sum(map(len, site.routes.values()))
    assert get_metric("urls", status="error", reason="not_found") == 1
    assert get_metric("limited_by") == 0
    thread_count = get_metric("fetcher_threads")
    start_count = get_metric("process_starts_total", service="fetcher")

    log = []
    while not (log and (log[-1]["service"], log[-1]["message"]) == ("fetcher", "Ready")):
        log.append(json.loads(console._process.stderr.readline()))
    os.kill(log[-1]["pid"], signal.SIGKILL)
    wait_until(lambda: get_metric("process_starts_total", service="fetcher") == start_count + 1)
    cli.run_command("recrawl", site / "a", "--wait")
    wait_until(lambda: get_metric("fetches_total") == len(site.request_log))
    wait_until(lambda: get_metric("fetcher_threads") == thread_count)
    wait_until(lambda: get_metric("dead_letters") == get_metric("undecodable_events_total") == 1)
    assert console.get("/readyz").ok
    run_promtool("check", "metrics", stdin=console.get("/metrics").text)

    console._process.terminate()
    log += map(json.loads, console._process.stderr)
    assert all(datetime.fromisoformat(line["time"]).tzinfo and line["level"] for line in log)
    events = {line.get("event"): line for line in reversed(log)}
    assert {"run_started", "command", "dead_letter"} <= events.keys()
    assert (events["run_ended"]["state"], events["run_ended"]["fetches"]) == ("complete", 4)
    assert events["worker_died"]["worker"] == "fetcher"
    assert "lighthouse" not in str(log) and "o" * 16 not in str(log)


def test_a_foreground_crawl_does_not_import_prometheus_client(cli, serve_site):
    cli.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = cli.run_command("crawl", serve_site().add_home_page("/a") / "").stderr
    # The profile omits a module that importlib loads, such as a service, but lists its imports.
    assert "crawlsight.fetcher.workers" in imports and "prometheus" not in imports
