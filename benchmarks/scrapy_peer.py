"""A tuned Scrapy spider that writes each page's title and text. Arguments: URL OUTPUT_FILE."""

import sys
from collections.abc import Iterator
from typing import Any, TextIO

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse

from .page_processor import CONCURRENCY, PageProcessor

SETTINGS = {
    "LOG_ENABLED": False,
    "CONCURRENT_REQUESTS": CONCURRENCY,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
    "DOWNLOAD_DELAY": 0,
    # This also keeps Scrapy from downloading the public suffix list.
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "ROBOTSTXT_OBEY": False,
    # Scrapy would follow a meta refresh to another site.
    "METAREFRESH_ENABLED": False,
}


class TextSpider(Spider):  # type: ignore[misc]
    name = "text"

    def __init__(self, root_url: str, output: TextIO) -> None:
        super().__init__(start_urls=[root_url])
        self._processor = PageProcessor(root_url, output)

    def parse(self, response: Any) -> Iterator[Request]:
        if isinstance(response, HtmlResponse):
            for url in self._processor.process_page(response.url, response.selector.root):
                yield Request(url, dont_filter=True)


if __name__ == "__main__":
    with open(sys.argv[2], "w") as output_file:
        process = CrawlerProcess(SETTINGS)
        process.crawl(TextSpider, root_url=sys.argv[1], output=output_file)
        process.start()
