"""Decodes a posted feed as it streams in: gzip, and a multipart or URL-encoded form or bare XML."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from email.message import Message
from functools import partial
from urllib.parse import unquote_to_bytes

from multipart import MultipartError, MultipartSegment, PushMultipartParser

from ..common.policy.feeds.grammar import MalformedFeedError
from ..feeds.feed_parser import MAX_FEED_BYTES

_CHUNK_BYTES = 1 << 18
_MAX_FIELD_BYTES = 1000
_MAX_FIELDS = 100

# A field's name, and a chunk of its value. A chunk of None marks the start of a field.
_FieldEvents = Iterator[tuple[str, bytes | None]]


class FeedUpload:
    def __init__(self, body: Iterator[bytes], content_type: str, encoding: str) -> None:
        self._body = body
        self._content_type = content_type
        self._encoding = encoding.lower()
        # The form's other fields. read_xml adds them as it reaches them.
        self.fields: dict[str, str] = {}

    def read_xml(self) -> Iterator[bytes]:
        values: dict[str, bytes] = {}
        try:
            for name, chunk in self._parse_fields():
                if chunk is None:
                    if name in values or len(values) == _MAX_FIELDS:
                        message = f"the request has one field too many: {name[:50]!r}"
                        raise MalformedFeedError(message)
                    values[name] = b""
                elif name == "data":
                    yield chunk
                else:
                    values[name] = (values[name] + chunk)[:_MAX_FIELD_BYTES]
                    self.fields[name] = values[name].decode(errors="replace").strip()
        except MultipartError as error:
            raise MalformedFeedError(
                f"the multipart form is damaged or cut off ({error})"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise MalformedFeedError(f"the gzip encoding is damaged or cut off ({error})") from None
        if "data" not in values and "cleanup" in self.fields:
            # This is how Google's client deletes all the groups of a source.
            self.fields |= {"groupsource": self.fields["cleanup"], "feedtype": "full"}
            yield b"<xmlgroups/>"
        elif "data" not in values:
            raise MalformedFeedError("the request has no field named data")

    def _parse_fields(self) -> _FieldEvents:
        # Stricter parsers drop the boundary of Google's client, `<<`, because it is not quoted.
        header = Message()
        header["content-type"] = self._content_type
        media_type = header.get_content_type()
        if media_type == "multipart/form-data":
            yield from _parse_multipart(self._decode_body(), header.get_boundary(""))
        elif media_type.endswith("xml"):
            yield "data", None
            yield from (("data", chunk) for chunk in self._decode_body())
        else:
            yield from _parse_url_encoded(self._decode_body())

    def _decode_body(self) -> Iterator[bytes]:
        chunks = self._body
        if self._encoding in ("gzip", "x-gzip"):
            file = gzip.GzipFile(fileobj=io.BufferedReader(_ChunkReader(self._body)))
            chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
        elif self._encoding not in ("", "identity"):
            raise MalformedFeedError(f"the content encoding {self._encoding[:50]!r} is not gzip")
        byte_count = 0
        for chunk in filter(None, chunks):
            byte_count += len(chunk)
            # Percent-encoding expands a byte to at most three.
            if byte_count > 3 * MAX_FEED_BYTES:
                raise MalformedFeedError(f"a feed may have {MAX_FEED_BYTES:,} bytes at most")
            yield chunk


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(data))
        buffer[:size] = data[:size]
        self._unread = data[size:]
        return size


def _parse_multipart(chunks: Iterable[bytes], boundary: str) -> _FieldEvents:
    name = ""
    with PushMultipartParser(boundary) as parser:
        for chunk in chunks:
            for event in parser.parse(chunk):
                if isinstance(event, MultipartSegment):
                    name = event.name.lower()
                    yield name, None
                elif event:
                    yield name, bytes(event)


def _parse_url_encoded(chunks: Iterable[bytes]) -> _FieldEvents:
    name = None
    # An incomplete field name or percent escape at the end of the previous chunk.
    remainder = b""
    for chunk in chunks:
        for index, text in enumerate((remainder + chunk).split(b"&")):
            if index:
                if name and remainder:
                    yield name, remainder
                name = None
            if name is None:
                key, equals_sign, value = text.partition(b"=")
                if text.lstrip().startswith(b"<") or len(key) > _MAX_FIELD_BYTES:
                    raise MalformedFeedError("this is no form; send bare XML as application/xml")
                if not equals_sign:
                    remainder = text
                    continue
                name = _unquote_bytes(key).decode(errors="replace").lower()
                text = value
                yield name, None
            escape_index = text.find(b"%", -2)
            complete_length = escape_index if escape_index >= 0 else len(text)
            remainder = text[complete_length:]
            yield name, _unquote_bytes(text[:complete_length])
    if name and remainder:
        yield name, remainder


def _unquote_bytes(text: bytes) -> bytes:
    return unquote_to_bytes(text.replace(b"+", b" "))
