"""A tuned Crawlee crawler that writes each page's title and text. Arguments: URL OUTPUT_FILE."""

import asyncio
import logging
import sys
from typing import Any

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import HttpCrawler
from crawlee.storage_clients import MemoryStorageClient
from lxml import etree

from .page_processor import CONCURRENCY, PageProcessor


async def crawl_site(root_url: str, processor: PageProcessor) -> None:
    parser = etree.HTMLParser(encoding="utf-8")

    async def handle_response(context: Any) -> None:
        response = context.http_response
        if not response.headers.get("content-type", "").startswith("text/html"):
            return
        tree = etree.fromstring(await response.read(), parser)
        urls = [] if tree is None else processor.process_page(context.request.loaded_url, tree)
        if urls:
            # The default unique_key is lowercased, which would merge URLs that differ in case.
            requests = [Request.from_url(url, unique_key=url) for url in urls]
            # enqueue_links would build a request for every link, and its same-domain test
            # downloads the public suffix list.
            await context.add_requests(requests, strategy="all")

    crawler = HttpCrawler(
        request_handler=handle_response,
        # The default queue writes a file for each request.
        storage_client=MemoryStorageClient(),
        # Fixed, because the autoscaler lowers concurrency when the CPU is busy.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=CONCURRENCY,
            max_concurrency=CONCURRENCY,
            desired_concurrency=CONCURRENCY,
        ),
        use_session_pool=False,
        retry_on_blocked=False,
        max_request_retries=0,
        configure_logging=False,
    )
    await crawler.run([root_url])


if __name__ == "__main__":
    logging.disable()
    with open(sys.argv[2], "w") as output:
        asyncio.run(crawl_site(sys.argv[1], PageProcessor(sys.argv[1], output)))
