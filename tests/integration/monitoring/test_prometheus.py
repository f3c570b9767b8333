"""The alert rules and the dashboards, against Prometheus itself."""

import json
import re
import time
from pathlib import Path

from tests.support.cli import wait_until
from tests.support.monitoring import (
    DASHBOARDS,
    PROMETHEUS_DIRECTORY,
    ROOT,
    list_dashboard_queries,
    read_metrics_port,
    run_prometheus,
    run_promtool,
    send_get_request,
    serve_large_site,
    sum_samples,
)
from tests.support.tcp_proxy import TcpProxy

SERVICES = ("frontier", "fetcher", "indexer", "reporter")
MANUAL = ROOT / "docs/monitoring.md"
RULES = (PROMETHEUS_DIRECTORY / "alerts.yml").read_text()


def test_each_alert_is_valid_fires_when_it_should_and_has_a_runbook():
    cases_file = Path(__file__).with_name("alerts_test.yml")
    run_promtool("check", "config", PROMETHEUS_DIRECTORY / "prometheus.yml")
    run_promtool("test", "rules", cases_file)
    alerts = re.findall(r"alert: (\w+)", RULES)
    assert re.findall(r"^### (Crawlsight\w+)", MANUAL.read_text(), re.MULTILINE) == alerts
    assert re.findall(r"- alertname: (\w+)", cases_file.read_text()) == alerts
    assert re.findall(r"monitoring.md#(\w+)", RULES) == [name.lower() for name in alerts]


def test_panels_use_the_provisioned_source_and_do_not_overlap():
    source = (ROOT / "deploy/grafana/provisioning/datasources/prometheus.yml").read_text()
    assert len(DASHBOARDS) == 3
    for file in DASHBOARDS:
        panels, cells = json.loads(file.read_text())["panels"], []
        assert len({panel["id"] for panel in panels}) == len(panels)
        for panel in panels:
            assert f"uid: {panel['datasource']['uid']}\n" in source
            x, y, width, height = (panel["gridPos"][key] for key in "xywh")
            cells += [(x + dx, y + dy) for dx in range(width) for dy in range(height)]
        assert len(set(cells)) == len(cells) and max(cells)[0] < 24


def test_a_live_crawl_on_the_cluster_answers_every_dashboard_query(
    cluster_cli, serve_site, tmp_path
):
    cli, site = cluster_cli, serve_large_site(serve_site, lambda: time.sleep(0.2))
    cli.write_config(f'start_urls = ["{site / ""}"]\nhost_load = 3')
    cli.run_command("apply")
    options = {"fetcher": ["--threads", 7]}
    services = {
        name: cli.start_command("run", name, "--metrics", "127.0.0.1:0", *options.get(name, []))
        for name in SERVICES
    }
    ports = {name: read_metrics_port(service) for name, service in services.items()}
    empty_queries = set(list_dashboard_queries())

    with run_prometheus(tmp_path / "prometheus", ports) as url:

        def query_values(query):
            response = send_get_request(
                f"{url}/api/v1/query", query=query.replace("$__rate_interval", "5m")
            )
            assert response.ok, response.text
            return {row["value"][1] for row in response.json()["data"]["result"]} - {"NaN"}

        deadline = time.monotonic() + 180
        while empty_queries := {query for query in empty_queries if not query_values(query)}:
            assert time.monotonic() < deadline, empty_queries
            time.sleep(0.5)
        wait_until(lambda: query_values("sum(crawlsight_leases_allowed)") == {"3"})
        wait_until(lambda: query_values('crawlsight_fetcher_busy_threads{job="fetcher"}') == {"3"})
        assert query_values("crawlsight_fetcher_threads") == {"7"}
        [group] = send_get_request(f"{url}/api/v1/rules").json()["data"]["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}

    exported = set()
    for port in ports.values():
        text = send_get_request(f"http://127.0.0.1:{port}/metrics").text
        run_promtool("check", "metrics", stdin=text)
        exported |= set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
        assert site.host not in text
        wait_until(lambda port=port: send_get_request(f"http://127.0.0.1:{port}/readyz").ok)
    assert exported == set(re.findall(r"^\| `(crawlsight_\w+)`", MANUAL.read_text(), re.MULTILINE))
    assert {
        name.removesuffix("_bucket") for name in re.findall(r"crawlsight_\w+", RULES)
    } <= exported


def test_a_service_without_its_back_end_is_alive_but_not_ready(cli):
    closed_port = TcpProxy(0)  # It never listens.
    cli.write_config(f"""
[kafka]
bootstrap_servers = ["127.0.0.1:{closed_port.port}"]
[cassandra]
contact_points = ["127.0.0.1"]
port = {closed_port.port}
[opensearch]
url = "http://127.0.0.1:{closed_port.port}"
""")
    sink = cli.start_command("run", "opensearch", "--metrics", "127.0.0.1:0")
    url = f"http://127.0.0.1:{read_metrics_port(sink)}"
    line = json.loads(sink.stderr.readline())
    assert (line["level"], line["service"]) == ("warning", "opensearch")
    assert line["event"] == "backend_failure" and "Kafka" in line["message"]
    assert send_get_request(f"{url}/healthz").status_code == 200
    assert send_get_request(f"{url}/readyz").status_code == 503
    assert send_get_request(f"{url}/other").status_code == 404
    exposition = send_get_request(f"{url}/metrics").text
    assert sum_samples(exposition, "backend_failures_total", service="opensearch") >= 1

    port_conflict = cli.run_command(
        "run", "fetcher", "--metrics", url.removeprefix("http://"), expected_status=1
    )
    assert "Could not serve metrics" in json.loads(port_conflict.stderr)["message"]
    closed_port.close()
