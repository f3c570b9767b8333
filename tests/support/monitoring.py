"""Helpers to scrape metrics, read the dashboards, and run a real Prometheus."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cli import wait_until
from tests.support.prerequisites import require_programs
from tests.support.site import MockResponse, build_page

ROOT = Path(__file__).parents[2]
PROMETHEUS_DIRECTORY = ROOT / "deploy/prometheus"
DASHBOARDS = sorted((ROOT / "deploy/grafana/dashboards").glob("*.json"))


def send_get_request(url, **parameters):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, params=parameters, timeout=60)


def sum_samples(exposition, name, **labels):
    """Sums the samples of the metric crawlsight_`name` that have `labels`."""
    samples = (s for family in text_string_to_metric_families(exposition) for s in family.samples)
    name = f"crawlsight_{name}"
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def run_promtool(*args, stdin=None):
    require_programs("promtool")
    command = ["promtool", *map(str, args)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def list_dashboard_queries():
    panels = (panel for file in DASHBOARDS for panel in json.loads(file.read_text())["panels"])
    return [target["expr"] for panel in panels for target in panel["targets"]]


def serve_large_site(serve_site, wait):
    """Serves one broken link and 3,000 pages. Each page's response first calls `wait`."""

    def handle_request(request):
        if not request.path[1:].isdigit():
            return MockResponse(status=404)
        wait()
        return build_page(f"page {request.path}")

    return serve_site(fallback=handle_request).add_home_page(
        "/missing", *(f"/{n}" for n in range(3000))
    )


def read_metrics_port(service):
    """Reads the port of `run --metrics 127.0.0.1:0` from its log."""
    return next(line["port"] for line in map(json.loads, service.stderr) if "port" in line)


@contextmanager
def run_prometheus(directory, ports):
    """Uses the shipped configuration with 1 s intervals and static targets. Yields its URL."""
    require_programs("prometheus")
    shutil.copytree(PROMETHEUS_DIRECTORY, directory)
    config_file, log_file = directory / "prometheus.yml", directory / "log"
    text, replacement_count = re.subn(
        r"dns_sd_configs:\n +- \{names: \[(\w+)\], type: A, port: 9100.*",
        lambda match: f"static_configs: [{{targets: ['127.0.0.1:{ports[match[1]]}']}}]",
        config_file.read_text(),
    )
    assert replacement_count == len(ports)
    config_file.write_text(text.replace("15s", "1s"))
    options = [f"--config.file={config_file}", "--web.listen-address=127.0.0.1:0"]
    with (
        log_file.open("w") as log_output,
        subprocess.Popen(
            ["prometheus", *options, f"--storage.tsdb.path={directory / 'data'}"], stderr=log_output
        ) as server,
    ):
        try:
            wait_until(lambda: "ready to receive web requests" in log_file.read_text())
            yield "http://" + re.search(r'"Listening on" address=(\S+)', log_file.read_text())[1]
        finally:
            server.kill()
