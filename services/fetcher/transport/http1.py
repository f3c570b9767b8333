"""HTTP/1.1, parsed as leniently as browsers do. A connection with unread bytes is not reused."""

import re
from collections.abc import Generator, Iterator

from .connection import (
    HEADERS_TOO_LARGE,
    MAX_HEADER_BYTES,
    Connection,
    Fields,
    WireRequest,
    WireResponse,
    list_tokens,
    parse_content_length,
)
from .errors import ProtocolError, RequestNotProcessedError
from .streams import RECEIVE_BYTES

_STATUS_LINE = re.compile(r"\s*HTTP/(\d(?:\.\d+)?)[ \t]+([1-9]\d\d)(?!\S)(.*)", re.DOTALL)
_CHUNK_SIZE_LINE = re.compile(rb"[ \t]*([0-9A-Fa-f]{1,32})[ \t\r]*(?:;.*)?\n")
_MAX_CHUNK_LINE_BYTES = 8192
_WHITESPACE = " \t\r\n"


class Http1Connection(Connection):
    _remaining_header_bytes = 0

    def send_request(self, request: WireRequest) -> WireResponse:
        is_reused, self.is_idle = self.is_idle, False
        lines = [f"{request.method} {request.target} HTTP/1.1", f"Host: {request.authority}"]
        lines += [f"{name}: {value}" for name, value in request.fields]
        head = "\r\n".join(lines).encode("latin-1", "replace")
        may_retry = is_reused and request.method == "GET"
        try:
            self._stream.send_bytes(head + b"\r\n\r\n" + request.body)
            if not self._reader.peek_bytes(1):
                raise EOFError
        except ConnectionError, EOFError:
            # A server may close a persistent connection at any time (RFC 9112, 9.3.1).
            if may_retry:
                raise RequestNotProcessedError("the server closed the idle connection") from None
            raise
        self._remaining_header_bytes = MAX_HEADER_BYTES
        while True:
            try:
                version, status, phrase = self._read_status_line()
            except ProtocolError as error:
                # The bytes may be the previous response's, sent after its stated end.
                if may_retry:
                    raise RequestNotProcessedError(str(error)) from None
                raise
            fields, is_complete = self._read_fields()
            # An error status is valid even if the server closes before the empty line.
            if not is_complete and status < 300:
                raise EOFError
            if status >= 200 or status == 101:
                return WireResponse(
                    status, phrase, fields, self._read_body(version, status, fields)
                )

    def is_usable(self) -> bool:
        """Input on an idle connection would be misread as the next URL's response."""
        return self.is_idle and not self._reader.buffered_size and not self._stream.has_input()

    def _read_header_line(self) -> str:
        """Returns "" at the end of the input, and discards an incomplete last line."""
        line = self._reader.read_line(self._remaining_header_bytes)
        self._remaining_header_bytes -= len(line)
        if line.endswith(b"\n"):
            return line.decode("latin-1")
        if not self._remaining_header_bytes:
            raise ProtocolError(HEADERS_TOO_LARGE)
        return ""

    def _read_status_line(self) -> tuple[str, int, str]:
        line = "\n"
        while line.isspace():
            first_bytes = self._reader.peek_bytes(1)
            line = self._read_header_line()
        if not first_bytes:
            raise EOFError
        match = _STATUS_LINE.match(line)
        if not match:
            detail = f"invalid status line {line[:100]!r}" if line else "no status line"
            raise ProtocolError(detail)
        return match[1], int(match[2]), match[3].strip()

    def _read_fields(self) -> tuple[Fields, bool]:
        """Also returns whether the empty line arrived. Skips a line without a colon."""
        fields: Fields = []
        while (line := self._read_header_line()) not in ("\r\n", "\n", ""):
            name, colon, value = line.partition(":")
            if fields and line[0] in " \t":
                name, value = fields.pop()
                fields.append((name, f"{value} {line.strip(_WHITESPACE)}".strip(" ")))
            elif colon:
                fields.append((name.strip().lower(), value.strip(_WHITESPACE)))
        return fields, bool(line)

    def _read_body(self, version: str, status: int, fields: Fields) -> Generator[bytes]:
        options = list_tokens(fields, "connection")
        is_persistent = "close" not in options and (version == "1.1" or "keep-alive" in options)
        is_chunked = "chunked" in list_tokens(fields, "transfer-encoding")
        length = None if is_chunked else parse_content_length(fields)
        if status in (101, 204, 304):
            # These have no body, but a server that announces one in a 204 may still send it.
            is_persistent &= status == 304 or (status == 204 and not is_chunked and not length)
        elif is_chunked:
            yield from self._read_chunks()
        elif length is not None:
            yield from self._read_fixed_length(length)
        else:
            is_persistent = False
            while data := self._reader.read_chunk(RECEIVE_BYTES):
                yield data
        self._reader.trim_buffer()
        self.is_idle = is_persistent

    def _read_fixed_length(self, size: int) -> Iterator[bytes]:
        while size:
            data = self._reader.read_chunk(size)
            if not data:
                raise EOFError
            size -= len(data)
            yield data

    def _read_chunks(self) -> Iterator[bytes]:
        while size := self._read_chunk_size():
            yield from self._read_fixed_length(size)
            if self._reader.read_line(2).strip(b"\r\n"):
                raise ProtocolError("a chunk is longer than its stated size")
        # The trailer section.
        self._read_fields()

    def _read_chunk_size(self) -> int:
        line = self._reader.read_line(_MAX_CHUNK_LINE_BYTES)
        if not line:
            raise EOFError
        match = _CHUNK_SIZE_LINE.fullmatch(line)
        if not match:
            raise ProtocolError("a chunk has no valid size")
        return int(match[1], 16)
