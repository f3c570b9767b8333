"""A streamed response closes its snapshot however it ends."""

import asyncio
from contextlib import ExitStack

import pytest

from crawlsight.console.downloads import DownloadResponse


@pytest.mark.parametrize(("method", "disconnects"), [("GET", True), ("HEAD", False)])
def test_an_unread_download_is_closed_at_once(method, disconnects):
    closed, resources = [], ExitStack()
    resources.callback(closed.append, "snapshot")

    def generate_rows():
        try:
            while True:
                yield b"row"
        finally:
            closed.append("content")

    async def receive_message():
        await asyncio.sleep(0.01 if disconnects else 60)
        return {"type": "http.disconnect"}

    async def send_message(message):
        pass

    download = DownloadResponse(generate_rows(), "text/csv", resources)
    asyncio.run(
        asyncio.wait_for(
            download({"type": "http", "method": method}, receive_message, send_message), 10
        )
    )
    assert closed == ["content", "snapshot"]
