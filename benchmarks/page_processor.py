"""The per-page work of the Python peers: write the title and text, and select the new links."""

import json
from typing import Any, TextIO
from urllib.parse import urljoin

CONCURRENCY = 16
# Crawlsight does not download these either.
SKIPPED_EXTENSIONS = (".svg", ".png", ".gif", ".jpg", ".css", ".js")


class PageProcessor:
    def __init__(self, root_url: str, output: TextIO) -> None:
        self._root_url = root_url
        self._output = output
        self._seen_urls = {root_url}

    def process_page(self, url: str, tree: Any) -> list[str]:
        """Returns the URLs to fetch next.

        It uses the lxml `tree` directly: Selectors and XPath over text nodes are several times
        slower.
        """
        for element in tree.iter("script", "style"):
            element.text = None
        text_nodes = [node for body in tree.iter("body") for node in body.itertext()]
        text = " ".join(" ".join(text_nodes).split())
        page = {"url": url, "title": tree.findtext(".//title"), "text": text}
        self._output.write(json.dumps(page) + "\n")
        hrefs = {href.partition("#")[0] for href in tree.xpath("//a/@href", smart_strings=False)}
        new_urls = {urljoin(url, href) for href in hrefs} - self._seen_urls
        self._seen_urls |= new_urls
        return [
            new_url
            for new_url in new_urls
            if new_url.startswith(self._root_url) and not new_url.endswith(SKIPPED_EXTENSIONS)
        ]
