"""What the HTTP/1.1 and HTTP/2 connections have in common."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import NamedTuple

from .errors import ProtocolError
from .reader import Reader
from .streams import Stream, TlsStream

# For all header sections of one response together, as in Chromium.
MAX_HEADER_BYTES = 256 * 1024
HEADERS_TOO_LARGE = f"the headers are over {MAX_HEADER_BYTES} bytes"
_MAX_LENGTH_DIGITS = 30

type Fields = list[tuple[str, str]]


class WireRequest(NamedTuple):
    method: str
    authority: str
    target: str
    fields: Fields
    body: bytes = b""


class WireResponse(NamedTuple):
    status: int
    phrase: str
    # Names in lower case, and values decoded as Latin-1.
    fields: Fields
    # Still in its Content-Encoding. Raises EOFError if the response is truncated.
    body: Generator[bytes]


class Connection(ABC):
    """Carries one request at a time."""

    def __init__(self, stream: Stream, key: object, address: str) -> None:
        self.key, self.address = key, address
        # True once a response has been read to its end, if the connection stays open.
        self.is_idle = False
        self._stream = stream
        self._reader = Reader(stream.receive_bytes)

    @abstractmethod
    def send_request(self, request: WireRequest) -> WireResponse:
        """Returns at the end of the final response's headers. Skips 1xx responses."""

    def is_usable(self) -> bool:
        return self.is_idle

    def get_peer_certificate(self) -> bytes | None:
        if isinstance(self._stream, TlsStream):
            return self._stream.session.getpeercert(binary_form=True)
        return None

    def close(self) -> None:
        self.is_idle = False
        self._stream.close()


def list_tokens(fields: Fields, name: str) -> list[str]:
    """The comma-separated items of all the fields called `name`, in lower case."""
    values = [value for field_name, value in fields if field_name == name]
    items = (item.strip().lower() for value in values for item in value.split(","))
    return [item for item in items if item] if values else []


def parse_content_length(fields: Fields) -> int | None:
    """A value that is not a number counts as absent."""
    tokens = list_tokens(fields, "content-length")
    lengths = {
        int(token) for token in tokens if token.isdecimal() and len(token) < _MAX_LENGTH_DIGITS
    }
    if len(lengths) > 1:
        raise ProtocolError("the Content-Length headers have different values")
    return lengths.pop() if lengths else None
