"""Serves thousands of slow hosts, each on its own loopback address, from one process. Linux only.

It prints their URLs, serves until its standard input closes, and then prints its log.
"""

import argparse
import heapq
import json
import random
import resource
import select
import socket
import sys
import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from .generated_text import generate_sentences

FAILURE_MODES = ("hang", "hang-on-pages", "refuse")
_MIN_LATENCY_SECONDS, _MAX_LATENCY_SECONDS = 0.2, 1.0
_SENTENCES_PER_PAGE = 100
# Constant, so that a page costs the same at any depth and with any number of hosts.
_NEW_LINKS_PER_PAGE, _KNOWN_LINKS_PER_PAGE = 3, 7
_ROBOTS_TXT = b"User-agent: *\nDisallow: /private/\n"
_RESPONSE = b"HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"


class HostMix(NamedTuple):
    healthy_count: int
    failing_count: int
    failure_mode: str
    pages_per_host: int


class LoggedResponse(NamedTuple):
    requested_at: float
    sent_at: float
    host_index: int
    path: str
    is_page: bool


class WideServer:
    def __init__(self, mix: HostMix) -> None:
        self.urls: list[str] = []
        self.log: list[LoggedResponse] = []
        self._mix = mix
        self._paragraphs = [f"<p>{sentence}.</p>".encode() for sentence in generate_sentences()]
        self._random = random.Random(0)
        self._poller = select.epoll()
        # These map a file descriptor to its socket and its host's index.
        self._listeners: dict[int, tuple[socket.socket, int]] = {}
        self._connections: dict[int, tuple[socket.socket, int]] = {}
        self._due_responses: list[tuple[float, int, socket.socket, float, int, str]] = []
        self._sequence = count()
        host_count = mix.healthy_count + mix.failing_count
        self._failing_indexes = set(self._random.sample(range(host_count), mix.failing_count))
        for host_index in range(host_count):
            self._create_listener(host_index)

    def _create_listener(self, host_index: int) -> None:
        address = f"127.1.{host_index // 250}.{host_index % 250 + 1}"
        listener = socket.socket()
        listener.bind((address, 0))
        # A socket that is bound but does not listen refuses connections.
        if host_index not in self._failing_indexes or self._mix.failure_mode != "refuse":
            listener.listen()
            self._poller.register(listener, select.EPOLLIN)
        self._listeners[listener.fileno()] = listener, host_index
        self.urls.append(f"http://{address}:{listener.getsockname()[1]}/")

    def serve_until_stdin_closes(self) -> None:
        self._poller.register(sys.stdin, select.EPOLLIN)
        while True:
            timeout = self._due_responses[0][0] - time.time() if self._due_responses else 1.0
            for descriptor, _ in self._poller.poll(max(timeout, 0.0)):
                if descriptor in self._connections:
                    self._read_request(descriptor)
                elif descriptor in self._listeners:
                    self._accept_connection(descriptor)
                else:
                    return
            while self._due_responses and self._due_responses[0][0] <= time.time():
                self._send_response(*heapq.heappop(self._due_responses)[2:])

    def _accept_connection(self, descriptor: int) -> None:
        listener, host_index = self._listeners[descriptor]
        connection, _ = listener.accept()
        self._connections[connection.fileno()] = connection, host_index
        self._poller.register(connection, select.EPOLLIN)

    def _read_request(self, descriptor: int) -> None:
        """One recv is enough, since both crawlers send a request in one write."""
        connection, host_index = self._connections[descriptor]
        request = b""
        with suppress(ConnectionError):
            request = connection.recv(65_536)
        if not request:
            del self._connections[descriptor]
            connection.close()
            return
        path, now = request.split(b" ", 2)[1].decode(), time.time()
        is_exempt = self._mix.failure_mode == "hang-on-pages" and path in ("/robots.txt", "/")
        if host_index in self._failing_indexes and not is_exempt:
            return
        due_at = now + self._random.uniform(_MIN_LATENCY_SECONDS, _MAX_LATENCY_SECONDS)
        response = due_at, next(self._sequence), connection, now, host_index, path
        heapq.heappush(self._due_responses, response)

    def _send_response(
        self, connection: socket.socket, requested_at: float, host_index: int, path: str
    ) -> None:
        page = self._render_page(host_index, path)
        if page:
            response = _RESPONSE % (b"200 OK", b"text/html; charset=utf-8", len(page), page)
        elif path == "/robots.txt":
            response = _RESPONSE % (b"200 OK", b"text/plain", len(_ROBOTS_TXT), _ROBOTS_TXT)
        else:
            response = _RESPONSE % (b"404 Not Found", b"text/plain", 0, b"")
        # Read before sending, so that the client's next request cannot appear to overlap this one.
        sent_at = time.time()
        with suppress(OSError):
            connection.sendall(response)
            self.log.append(LoggedResponse(requested_at, sent_at, host_index, path, bool(page)))

    def _render_page(self, host_index: int, path: str) -> bytes:
        """Returns b"" if `path` names no page."""
        name = "0" if path == "/" else path.removeprefix("/page/")
        page_count = self._mix.pages_per_host
        if not name.isdecimal() or int(name) >= page_count:
            return b""
        number = int(name)
        rng = random.Random(host_index * page_count + number)
        first_child = number * _NEW_LINKS_PER_PAGE + 1
        children = range(first_child, min(first_child + _NEW_LINKS_PER_PAGE, page_count))
        known_pages = rng.choices(range(1, max(number, 1) + 1), k=_KNOWN_LINKS_PER_PAGE)
        targets = [*children, *known_pages]
        links = b"".join(b'<li><a href="/page/%d">Page %d</a></li>' % (n, n) for n in targets)
        title, *paragraphs = rng.choices(self._paragraphs, k=_SENTENCES_PER_PAGE)
        head = b"<!doctype html><html lang=en><title>%s</title>" % title[3:-5]
        return b"%s<body><ul>%s</ul>%s" % (head, links, b"".join(paragraphs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", type=json.loads, help="the fields of HostMix, as a JSON array")
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    server = WideServer(HostMix(*parser.parse_args().mix))
    print(json.dumps(server.urls), flush=True)
    server.serve_until_stdin_closes()
    print(json.dumps(server.log))


if __name__ == "__main__":
    main()
