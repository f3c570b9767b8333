"""A Scrapy spider for a broad crawl, which writes each page's title and text to a file."""

import argparse
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse

from . import scrapy_peer
from .page_processor import PageProcessor

# What Scrapy's manual recommends for broad crawls, with Crawlsight's default load on a host.
SETTINGS = scrapy_peer.SETTINGS | {
    "CONCURRENT_REQUESTS": 1000,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "RETRY_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "DOWNLOAD_TIMEOUT": 15,
    "DEPTH_PRIORITY": 1,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    "ROBOTSTXT_OBEY": True,
}


class WideSpider(Spider):  # type: ignore[misc]
    name = "wide"

    def __init__(self, root_urls: list[str], output: TextIO) -> None:
        super().__init__(start_urls=root_urls)
        self._processors_by_host = {
            url.split("/")[2]: PageProcessor(url, output) for url in root_urls
        }

    def parse(self, response: Any) -> Iterator[Request]:
        if isinstance(response, HtmlResponse):
            processor = self._processors_by_host[response.url.split("/")[2]]
            for url in processor.process_page(response.url, response.selector.root):
                yield Request(url, dont_filter=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url_file", type=Path)
    parser.add_argument("output_file", type=Path)
    parser.add_argument("priority_queue", help="a class of scrapy.pqueues")
    args = parser.parse_args()
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    queue_setting = {"SCHEDULER_PRIORITY_QUEUE": f"scrapy.pqueues.{args.priority_queue}"}
    with args.output_file.open("w") as output:
        process = CrawlerProcess(SETTINGS | queue_setting)
        process.crawl(WideSpider, root_urls=args.url_file.read_text().split(), output=output)
        process.start()


if __name__ == "__main__":
    main()
