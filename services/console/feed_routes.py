"""The routes that a search appliance's feed clients and connectors call."""

import logging
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import partial

from anyio import CapacityLimiter, fail_after, from_thread, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from ..api.console_client import ConsoleClient
from ..api.errors import CrawlsightError, UsageError
from ..common.policy.feeds.grammar import MalformedFeedError
from .authorization import AccessLevel, Endpoint
from .feed_upload import FeedUpload
from .responses import build_json_response, describe_error, get_response_format

log = logging.getLogger(__name__)

# Further uploads wait, which bounds memory and leaves threads for the other routes.
_MAX_CONCURRENT_UPLOADS = 4
_READ_TIMEOUT_SECONDS = 300.0


def render_feed_error(request: Request, error: Exception) -> Response:
    """Feed clients expect plain text."""
    status_code, message = describe_error(request, error)
    if get_response_format(request) == "json":
        return JSONResponse({"error": message}, status_code)
    return PlainTextResponse(f"Error: {message}", status_code)


async def _answer_availability_check(_: Request) -> Response:
    """After a feed error, the Connector Manager resumes only once this request gets a 400."""
    raise UsageError("POST the fields datasource, feedtype and data to this route.")


class FeedRoutes:
    def __init__(self, client: ConsoleClient) -> None:
        self._client = client
        self._upload_limiter = CapacityLimiter(_MAX_CONCURRENT_UPLOADS)
        self._has_new_feed = threading.Event()
        self._processing_thread: threading.Thread | None = None

    def list_endpoints(self) -> list[Endpoint]:
        create_endpoint = partial(Endpoint, level=AccessLevel.FEED, render_error=render_feed_error)
        return [
            create_endpoint("/xmlfeed", "POST", handler=self._receive_feed),
            create_endpoint("/xmlfeed", "GET", handler=_answer_availability_check),
            create_endpoint("/xmlgroups", "POST", handler=self._receive_feed),
            create_endpoint("/getbacklogcount", "GET", handler=self._get_backlog_count),
        ]

    async def _get_backlog_count(self, _: Request) -> Response:
        feed_count = await to_thread.run_sync(self._client.count_waiting_feeds)
        return PlainTextResponse(str(feed_count))

    async def _receive_feed(self, request: Request) -> Response:
        stream = request.stream()
        upload = FeedUpload(
            _read_chunks_from_thread(stream),
            request.headers.get("content-type", ""),
            request.headers.get("content-encoding", ""),
        )
        wait = request.query_params.get("wait") == "true"
        submit_feed = partial(
            self._client.submit_feed_upload, upload.read_xml(), upload.fields, wait=wait
        )
        try:
            result = await to_thread.run_sync(submit_feed, limiter=self._upload_limiter)
        finally:
            self._schedule_processing()
            # A client that is still sending would get a broken pipe instead of the response.
            with suppress(MalformedFeedError):
                while await _read_chunk(stream) is not None:
                    pass
        if get_response_format(request) == "json":
            return build_json_response(result)
        return PlainTextResponse("Success")

    def _schedule_processing(self) -> None:
        """A console over stored data has no running services that would apply the feed."""
        self._has_new_feed.set()
        if not self._processing_thread:
            self._processing_thread = threading.Thread(target=self._process_feeds, daemon=True)
            self._processing_thread.start()

    def _process_feeds(self) -> None:
        while self._has_new_feed.wait():
            self._has_new_feed.clear()
            try:
                self._client.process_stored_feeds()
            except CrawlsightError as error:
                log.warning("Feeds are stored, and wait to be applied: %s", error)


async def _read_chunk(stream: AsyncIterator[bytes]) -> bytes | None:
    try:
        with fail_after(_READ_TIMEOUT_SECONDS):
            return await anext(stream, None)
    except ClientDisconnect, TimeoutError:
        raise MalformedFeedError("the client stopped before the end of its request") from None


def _read_chunks_from_thread(stream: AsyncIterator[bytes]) -> Iterator[bytes]:
    while (chunk := from_thread.run(_read_chunk, stream)) is not None:
        yield chunk
