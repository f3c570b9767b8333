"""Streams long responses, and an export of several files as one zip archive."""

import io
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain

from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ..api.types import ExportFile


class DownloadResponse(StreamingResponse):
    """Takes ownership of `resources`, and closes them however the response ends.

    A snapshot that stays open keeps a running crawl's write-ahead log growing.
    """

    def __init__(self, content: Iterator[bytes], media_type: str, resources: ExitStack) -> None:
        if isinstance(content, Generator):
            resources.callback(content.close)
        # Reading the first chunk here turns an early failure into an error status.
        first_chunk = next(content, b"")
        super().__init__(chain([first_chunk], content), media_type=media_type)
        self._resources = resources.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "HEAD":
            self.body_iterator = iterate_in_threadpool(iter(()))
        try:
            await super().__call__(scope, receive, send)
        finally:
            await run_in_threadpool(self._resources.close)


class _ChunkBuffer(io.RawIOBase):
    """It is not seekable, so zipfile writes to it sequentially."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(data))
        return len(data)

    def pop_bytes(self) -> bytes:
        data = b"".join(self._chunks)
        self._chunks.clear()
        return data


def stream_zip_archive(files: Iterable[ExportFile]) -> Iterator[bytes]:
    buffer = _ChunkBuffer()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(file.name, b"".join(file.content))
            yield buffer.pop_bytes()
    yield buffer.pop_bytes()
