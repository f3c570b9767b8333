"""A loopback site of any size, which assembles each page on request from pregenerated paragraphs.

Pages form a tree, so all are reachable. Each also links to a menu, to the preceding pages and to
random pages, so that a cache of recently seen URLs is not enough to deduplicate links.
"""

import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from .generated_text import generate_sentences

_MENU_LINKS = 12
_CHILD_LINKS = 10
_PRECEDING_LINKS = 8
_RANDOM_LINKS = 10
_PARAGRAPHS_PER_PAGE = 20
_PAGES_PER_DIRECTORY = 1000
_PATH_PATTERN = re.compile(rb"/topic-\d+/article-(\d+)\.html")
_PAGE_TEMPLATE = (
    '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head>'
    "<body><nav><ul>{menu}</ul></nav><main><h1>{title}</h1>{text}</main>"
    "<aside><ul>{links}</ul></aside></body></html>"
)


def _render_links(page_numbers: list[int]) -> str:
    """Skips page 0, which is the home page."""
    list_items = [
        f'<li><a href="/topic-{number // _PAGES_PER_DIRECTORY}/article-{number}.html">'
        f"Article {number}</a></li>"
        for number in page_numbers
        if number
    ]
    return "".join(list_items)


class GeneratedSite(ThreadingTCPServer):
    """Uses a blocking thread per connection, which costs less CPU than an event loop."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, page_count: int) -> None:
        super().__init__(("127.0.0.1", 0), _ConnectionHandler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self._page_count = page_count
        self._served_flags = bytearray(page_count)
        self._sentences = generate_sentences()
        rng = random.Random(0)
        self._paragraphs = [
            f"<p>{'. '.join(rng.choices(self._sentences, k=4))}.</p>" for _ in range(50_000)
        ]
        menu_pages = list(range(min(_MENU_LINKS, page_count)))
        self._menu = '<li><a href="/">Home</a></li>' + _render_links(menu_pages)

    @property
    def served_page_count(self) -> int:
        return self._served_flags.count(1)

    @property
    def common_word(self) -> str:
        words = " ".join(self._sentences[:100]).split()
        return max(words, key=words.count)

    def render_page(self, path: bytes) -> bytes:
        """Returns b"" if `path` names no page."""
        match = _PATH_PATTERN.fullmatch(path)
        number = int(match[1]) if match else 0
        if not (match or path == b"/") or number >= self._page_count:
            return b""
        self._served_flags[number] = 1
        rng = random.Random(number)
        first_child = number * _CHILD_LINKS + 1
        link_targets = [
            *range(first_child, min(first_child + _CHILD_LINKS, self._page_count)),
            *range(max(number - _PRECEDING_LINKS, 0), number),
            *rng.choices(range(self._page_count), k=_RANDOM_LINKS),
        ]
        return _PAGE_TEMPLATE.format(
            title=f"Article {number}: {rng.choice(self._sentences)[:40]}",
            menu=self._menu,
            text="".join(rng.choices(self._paragraphs, k=_PARAGRAPHS_PER_PAGE)),
            links=_render_links(link_targets),
        ).encode()


class _ConnectionHandler(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: GeneratedSite

    def handle(self) -> None:
        with suppress(ConnectionError):
            while request_line := self.rfile.readline():
                while self.rfile.readline().strip():
                    pass  # Skips the request headers.
                body = self.server.render_page(request_line.split()[1])
                self.wfile.write(
                    b"HTTP/1.1 %s\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s"
                    % (b"200 OK" if body else b"404 Not Found", len(body), body)
                )


@contextmanager
def serve_generated_site(page_count: int) -> Iterator[GeneratedSite]:
    with GeneratedSite(page_count) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
