"""Serves many slow loopback hosts from one lightweight process, and logs each request.

Each page links to one new page and to many known ones. So every host always has a queue, and each
fetch causes one discovery, which is the average over a whole crawl.
"""

import argparse
import asyncio
import json
import random
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from .generated_text import generate_sentences

# Enough queued URLs for a host to fill all of its leases.
_QUEUE_DEPTH = 40
_KNOWN_LINKS_PER_PAGE = 30
_SENTENCES_PER_PAGE = 100
_PAGES_PER_HOST = 100_000


class LoggedRequest(NamedTuple):
    started_at: float
    ended_at: float
    port: int
    path: str
    # 0 if `path` names no page.
    body_size: int


def read_log(log_file: Path) -> list[LoggedRequest]:
    complete_lines = log_file.read_text().split("\n")[:-1]
    return [LoggedRequest(*json.loads(line)) for line in complete_lines]


class SlowHostServer:
    def __init__(self, latency: float, log: TextIO) -> None:
        self._latency = latency
        self._log = log
        self._sentences = generate_sentences()

    def render_page(self, port: int, path: str) -> bytes:
        """Returns b"" if `path` names no page."""
        name = "0" if path == "/" else path.removeprefix("/page/")
        if not name.isdecimal() or int(name) >= _PAGES_PER_HOST:
            return b""
        number = int(name)
        rng = random.Random(port * _PAGES_PER_HOST + number)
        title, *sentences = rng.choices(self._sentences, k=_SENTENCES_PER_PAGE)
        # The home page fills the queue, and each other page adds one URL to it.
        first_pages = range(1, _KNOWN_LINKS_PER_PAGE + 1 if number else _QUEUE_DEPTH)
        targets = [number + _QUEUE_DEPTH, *first_pages]
        links = "".join(f'<li><a href="/page/{n}">Page {n}</a></li>' for n in targets)
        text = "".join(f"<p>{sentence}.</p>" for sentence in sentences)
        return f"<!doctype html><title>{title}</title><ul>{links}</ul>{text}".encode()

    async def handle_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        port = writer.get_extra_info("sockname")[1]
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                started_at = time.time()
                path = request.split()[1].decode()
                await asyncio.sleep(self._latency)
                body = self.render_page(port, path)
                # Logged before the response is sent, so that the client's next request cannot
                # appear to overlap this one.
                entry = LoggedRequest(started_at, time.time(), port, path, len(body))
                print(json.dumps(entry), file=self._log)
                writer.write(
                    b"HTTP/1.1 %s\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s"
                    % (b"200 OK" if body else b"404 Not Found", len(body), body)
                )
        writer.close()

    async def serve_hosts(self, host_count: int, seconds: float) -> None:
        """Prints the hosts' URLs. They share one address, since each port counts as a host."""
        start_server = partial(asyncio.start_server, self.handle_connection, "127.0.0.1", 0)
        servers = [await start_server() for _ in range(host_count)]
        ports = [server.sockets[0].getsockname()[1] for server in servers]
        print(json.dumps([f"http://127.0.0.1:{port}/" for port in ports]), flush=True)
        await asyncio.sleep(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log_file", type=Path)
    parser.add_argument("host_count", type=int)
    parser.add_argument("latency", type=float)
    parser.add_argument("seconds", type=float, help="the server exits after this time")
    args = parser.parse_args()
    with args.log_file.open("w", buffering=1) as log:
        asyncio.run(SlowHostServer(args.latency, log).serve_hosts(args.host_count, args.seconds))


if __name__ == "__main__":
    main()
