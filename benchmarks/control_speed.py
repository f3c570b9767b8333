"""Measures the latency of recrawl and pause, under `serve` with a long queue on a busy host."""

import argparse
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import requests

from .timing import CRAWLSIGHT, wait_until

_URLS_PER_SITEMAP = 50_000
_ROUNDS = 9


class SitemapSite(ThreadingHTTPServer):
    """Lists all of its pages in sitemaps, and serves each page in 20 ms."""

    def __init__(self, page_count: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.page_count = page_count
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requested_at: dict[str, float] = {}
        self.last_request_at = 0.0

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores the error: the crawler drops its connections when it exits."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SitemapSite

    def do_GET(self) -> None:
        site = self.server
        site.requested_at[self.path] = site.last_request_at = time.monotonic()
        status, body = 200, f"The page {self.path}"
        if self.path == "/robots.txt":
            offsets = range(0, site.page_count, _URLS_PER_SITEMAP)
            body = "".join(f"Sitemap: {site.origin}/sitemap/{offset}\n" for offset in offsets)
        elif self.path.startswith("/sitemap/"):
            offset = int(self.path.rpartition("/")[2])
            page_numbers = range(offset, min(offset + _URLS_PER_SITEMAP, site.page_count))
            body = "".join(f"{site.origin}/page/{number}\n" for number in page_numbers)
        elif self.path.startswith("/page/") or self.path == "/":
            time.sleep(0.02)
        else:
            status = 404
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: Any) -> None:
        pass


def _measure_latencies(site: SitemapSite, console_url: str) -> dict[str, list[float]]:
    def post_command(name: str, **fields: str) -> float:
        sent_at = time.monotonic()
        requests.post(console_url + name, fields).raise_for_status()
        return sent_at

    def time_recrawl(path: str, **fields: str) -> float:
        sent_at = post_command("recrawl", **fields)
        wait_until(lambda: site.requested_at.get(path, 0.0) > sent_at)
        return site.requested_at[path] - sent_at

    def time_url_recrawl(round_index: int) -> float:
        path = f"/page/{site.page_count - 1 - round_index}"
        return time_recrawl(path, url=site.origin + path)

    def time_pattern_recrawl(round_index: int) -> float:
        path = f"/page/{site.page_count - 101 - round_index}"
        return time_recrawl(path, pattern=f"{path}$")

    def time_pause(_round_index: int) -> float:
        sent_at = post_command("pause")
        time.sleep(2.5)
        latency = site.last_request_at - sent_at
        post_command("resume")
        return latency

    scenarios: dict[str, Callable[[int], float]] = {
        "Recrawl of a URL, until it is requested": time_url_recrawl,
        "Recrawl of a pattern that matches one URL": time_pattern_recrawl,
        "Pause, until the last request starts": time_pause,
    }
    latencies: dict[str, list[float]] = {name: [] for name in scenarios}
    for round_index in range(_ROUNDS):
        for name, time_scenario in scenarios.items():
            # A lease lasts one second, so this delay samples every phase of a lease.
            time.sleep(1 + round_index / _ROUNDS)
            latencies[name].append(time_scenario(round_index))
    return latencies


def _print_latencies(site: SitemapSite, console_url: str) -> None:
    def get_status() -> Any:
        return requests.get(f"{console_url}status").json()

    wait_until(lambda: get_status()["found"] > site.page_count, poll_interval=1)
    print(f"{get_status()['queued']:,} URLs are queued.\n")
    print("| Control | Median s | Slowest s |\n|---|--:|--:|")
    for name, latencies in _measure_latencies(site, console_url).items():
        print(f"| {name} | {statistics.median(latencies):.2f} | {max(latencies):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    site = SitemapSite(parser.parse_args().urls)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    command = [*CRAWLSIGHT, "serve", f"{site.origin}/", "--json", "--listen", "127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as directory,
        subprocess.Popen(
            command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server,
    ):
        try:
            assert server.stdout
            _print_latencies(site, json.loads(server.stdout.readline())["url"])
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
