"""HTTP/2 (RFC 9113) for requests without a body, one stream at a time.

With one stream open there is nothing to prioritize, and the flow-control windows can be opened
once. A stream that is abandoned closes its connection, and so affects no other request.
"""

import struct
from collections.abc import Generator
from enum import IntEnum
from functools import lru_cache
from http.client import responses
from itertools import starmap
from typing import NamedTuple

import hpack

from .connection import (
    HEADERS_TOO_LARGE,
    MAX_HEADER_BYTES,
    Connection,
    Fields,
    WireRequest,
    WireResponse,
    parse_content_length,
)
from .errors import Http1RequiredError, ProtocolError, RequestNotProcessedError
from .streams import Stream


class _FrameType(IntEnum):
    DATA = 0
    HEADERS = 1
    RST_STREAM = 3
    SETTINGS = 4
    PUSH_PROMISE = 5
    PING = 6
    GOAWAY = 7
    WINDOW_UPDATE = 8
    CONTINUATION = 9


# Flags.
_END_STREAM = _ACK = 0x1
_END_HEADERS, _PADDED, _PRIORITY = 0x4, 0x8, 0x20
# Settings.
_ENABLE_PUSH, _INITIAL_WINDOW_SIZE = 2, 4
# Error codes.
_PROTOCOL_ERROR, _REFUSED_STREAM, _COMPRESSION_ERROR, _HTTP_1_1_REQUIRED = 1, 7, 9, 13

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
# Sets the size of the HPACK dynamic table for requests to 0.
_EMPTY_TABLE_UPDATE = b"\x20"
_FRAME_HEADER = struct.Struct("!IBI")
_SETTING = struct.Struct("!HI")
_MAX_FRAME_BYTES = 16_384
_DEFAULT_WINDOW, _MAX_WINDOW = 65_535, 2**31 - 1
# What is then left of the connection's window exceeds any max_download_size.
_MAX_REUSE_BYTES = 1_000_000_000


class _Frame(NamedTuple):
    type: int
    flags: int
    stream_id: int
    payload: bytes


def _pack_frame(frame_type: int, flags: int, stream_id: int, payload: bytes = b"") -> bytes:
    return _FRAME_HEADER.pack(len(payload) << 8 | frame_type, flags, stream_id) + payload


def _strip_padding(frame: _Frame) -> bytes:
    if not frame.flags & _PADDED:
        return frame.payload
    if not frame.payload or frame.payload[0] >= len(frame.payload):
        raise ProtocolError("an HTTP/2 frame has invalid padding")
    return frame.payload[1 : len(frame.payload) - frame.payload[0]]


class Http2Connection(Connection):
    def __init__(self, stream: Stream, key: object, address: str) -> None:
        super().__init__(stream, key, address)
        self._decoder = hpack.Decoder(MAX_HEADER_BYTES)
        self._stream_id = -1
        self._received_bytes = self._remaining_header_bytes = 0
        self._has_goaway = False

    def send_request(self, request: WireRequest) -> WireResponse:
        self.is_idle = False
        self._stream_id += 2
        self._remaining_header_bytes = MAX_HEADER_BYTES
        is_reused = self._stream_id > 1
        try:
            self._stream.send_bytes(
                (b"" if is_reused else _pack_preface()) + self._pack_request(request)
            )
            return self._read_response()
        except RequestNotProcessedError:
            raise
        except ConnectionError, EOFError:
            if is_reused:
                raise RequestNotProcessedError("the server closed the HTTP/2 connection") from None
            raise
        except ProtocolError as error:
            raise Http1RequiredError(str(error)) from None

    def _pack_request(self, request: WireRequest) -> bytes:
        fields = [
            *((":method", request.method), (":scheme", "https")),
            *((":authority", request.authority), (":path", request.target)),
            *request.fields,
        ]
        block = b"".join(starmap(_encode_field, fields))
        if self._stream_id == 1:
            block = _EMPTY_TABLE_UPDATE + block
        frames, frame_type, flags = b"", _FrameType.HEADERS, _END_STREAM
        while len(block) > _MAX_FRAME_BYTES:
            frames += _pack_frame(frame_type, flags, self._stream_id, block[:_MAX_FRAME_BYTES])
            block, frame_type, flags = block[_MAX_FRAME_BYTES:], _FrameType.CONTINUATION, 0
        return frames + _pack_frame(frame_type, flags | _END_HEADERS, self._stream_id, block)

    def _read_response(self) -> WireResponse:
        while True:
            frame = self._read_stream_frame()
            fields = self._read_fields(frame)
            name, value = fields.pop(0) if fields else ("", "")
            if name != ":status" or len(value) != 3 or not value.isdecimal():
                raise ProtocolError("the HTTP/2 response has no status")
            status = int(value)
            if status >= 200:
                body = self._read_body(frame, status, fields)
                return WireResponse(status, responses.get(status, ""), fields, body)

    def _read_fields(self, frame: _Frame) -> Fields:
        if frame.type != _FrameType.HEADERS:
            raise ProtocolError("HTTP/2 data came before the headers")
        fragments = [_strip_padding(frame)[5 if frame.flags & _PRIORITY else 0 :]]
        while True:
            self._remaining_header_bytes -= _FRAME_HEADER.size + len(frame.payload)
            if self._remaining_header_bytes < 0:
                raise ProtocolError(HEADERS_TOO_LARGE)
            if frame.flags & _END_HEADERS:
                break
            frame = self._read_frame()
            if (frame.type, frame.stream_id) != (_FrameType.CONTINUATION, self._stream_id):
                raise ProtocolError("an HTTP/2 header block is interrupted")
            fragments.append(frame.payload)
        try:
            decoded = self._decoder.decode(b"".join(fragments), raw=True)
        except hpack.HPACKError as error:
            raise ProtocolError(f"the HTTP/2 headers do not decode: {error}") from None
        return [(str(name, "latin-1").lower(), str(value, "latin-1")) for name, value in decoded]

    def _read_body(self, frame: _Frame, status: int, fields: Fields) -> Generator[bytes]:
        size = 0
        while not frame.flags & _END_STREAM:
            frame = self._read_stream_frame()
            if frame.type == _FrameType.HEADERS:
                # Trailers are decoded only to keep the HPACK table synchronized.
                self._read_fields(frame)
                continue
            data = _strip_padding(frame)
            if data:
                size += len(data)
                yield data
        if status not in (204, 304) and size < (parse_content_length(fields) or 0):
            raise EOFError
        self._reader.trim_buffer()
        self.is_idle = not self._has_goaway and self._received_bytes < _MAX_REUSE_BYTES

    def _read_stream_frame(self) -> _Frame:
        """The next DATA or HEADERS frame of the open stream. Handles all other frames."""
        while True:
            frame = self._read_frame()
            if (
                frame.type in (_FrameType.DATA, _FrameType.HEADERS)
                and frame.stream_id == self._stream_id
            ):
                return frame
            self._handle_control_frame(frame)

    def _read_frame(self) -> _Frame:
        header = self._reader.read_exactly(_FRAME_HEADER.size)
        size_and_type, flags, stream_id = _FRAME_HEADER.unpack(header)
        size, frame_type = divmod(size_and_type, 256)
        if size > _MAX_FRAME_BYTES:
            raise ProtocolError(f"an HTTP/2 frame is over {_MAX_FRAME_BYTES} bytes")
        self._received_bytes += size
        return _Frame(frame_type, flags, stream_id & _MAX_WINDOW, self._reader.read_exactly(size))

    def _handle_control_frame(self, frame: _Frame) -> None:
        match frame.type:
            case _FrameType.SETTINGS if not frame.flags & _ACK:
                # No setting restricts a single request without a body or a dynamic table.
                self._stream.send_bytes(_pack_frame(_FrameType.SETTINGS, _ACK, 0))
            case _FrameType.PING if not frame.flags & _ACK:
                self._stream.send_bytes(_pack_frame(_FrameType.PING, _ACK, 0, frame.payload))
            case _FrameType.RST_STREAM if frame.stream_id == self._stream_id:
                _raise_stream_error(int.from_bytes(frame.payload[:4]))
            case _FrameType.GOAWAY:
                self._has_goaway = True
                last_stream_id = int.from_bytes(frame.payload[:4]) & _MAX_WINDOW
                error_code = int.from_bytes(frame.payload[4:8])
                if error_code or last_stream_id < self._stream_id:
                    _raise_stream_error(error_code or _REFUSED_STREAM)
            case _FrameType.HEADERS | _FrameType.PUSH_PROMISE | _FrameType.CONTINUATION:
                raise ProtocolError("HTTP/2 headers came for a stream that is not open")


@lru_cache(maxsize=256)
def _encode_field(name: str, value: str) -> bytes:
    """Uses no dynamic table, so the result holds for every connection."""
    field = hpack.NeverIndexedHeaderTuple(name.lower().encode(), value.encode("latin-1", "replace"))
    return hpack.Encoder().encode([field], huffman=False)


def _pack_preface() -> bytes:
    settings = _SETTING.pack(_ENABLE_PUSH, 0) + _SETTING.pack(_INITIAL_WINDOW_SIZE, _MAX_WINDOW)
    increment = (_MAX_WINDOW - _DEFAULT_WINDOW).to_bytes(4)
    window_update = _pack_frame(_FrameType.WINDOW_UPDATE, 0, 0, increment)
    return _PREFACE + _pack_frame(_FrameType.SETTINGS, 0, 0, settings) + window_update


def _raise_stream_error(error_code: int) -> None:
    message = f"the server reset the HTTP/2 stream with error code {error_code}"
    if error_code == _REFUSED_STREAM:
        raise RequestNotProcessedError(message)
    if error_code in (_PROTOCOL_ERROR, _COMPRESSION_ERROR, _HTTP_1_1_REQUIRED):
        raise Http1RequiredError(message)
    raise ConnectionResetError(message)
