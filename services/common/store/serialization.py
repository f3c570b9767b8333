"""Encodes bodies, documents and feed entries as zstd-compressed blobs.

A document is one MessagePack map in one zstd frame. The map starts with `links_size` and `links`,
and a zstd block ends after them, so `unpack_links` stops before the block that holds the text.
Any other reader ignores `links_size`, and needs no knowledge of this layout.
"""

import threading

import msgspec
import zstandard
from xxhash import xxh3_128_hexdigest

from ..model.document import Document, LinkKind
from ..model.feeds import FeedEntry, MetadataFields

type DocumentLinks = dict[LinkKind, list[str]]

# The bytes before and after the value of `links_size`, which is a bin 8 of 4 bytes.
_LINKS_SIZE_BYTES = 4
_LINKS_SIZE_PREFIX = msgspec.msgpack.encode("links_size") + bytes([0xC4, _LINKS_SIZE_BYTES])
_LINKS_KEY = msgspec.msgpack.encode("links")
# A map of over 15 entries starts with this byte and a count of 2 bytes, and a smaller with 1 byte.
_MAP_16_MARKER = b"\xde"


class _LinksOnly(msgspec.Struct):
    links: DocumentLinks = {}


_document_decoder = msgspec.msgpack.Decoder(Document)
_links_decoder = msgspec.msgpack.Decoder(DocumentLinks)
_links_only_decoder = msgspec.msgpack.Decoder(_LinksOnly)


class _ThreadState(threading.local):
    """A zstd context is slow to create, and is not thread-safe."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_thread_state = _ThreadState()
# Pooled, because one compressor for each fetcher thread would use gigabytes.
_idle_compressors: list[zstandard.ZstdCompressor] = []


def _acquire_compressor() -> zstandard.ZstdCompressor:
    try:
        return _idle_compressors.pop()
    except IndexError:
        return zstandard.ZstdCompressor(level=-1)


def compress_blob(data: bytes | bytearray) -> bytes:
    compressor = _acquire_compressor()
    compressed = compressor.compress(data)
    _idle_compressors.append(compressor)
    return compressed


def decompress_blob(data: bytes) -> bytes:
    return _thread_state.decompressor.decompress(data)


def compute_blob_key(blob: bytes) -> str:
    return xxh3_128_hexdigest(blob)


def compute_document_key(document: Document) -> str:
    """Excludes `headers`, or each refetch would store a new blob for its new Date header."""
    content = msgspec.structs.replace(document, headers={}, has_serving_directives=False)
    return compute_blob_key(msgspec.msgpack.encode(content))


def pack_document(document: Document) -> bytes:
    links = msgspec.msgpack.encode(document.links)
    fields = {"links_size": len(links).to_bytes(_LINKS_SIZE_BYTES), "links": msgspec.Raw(links)}
    fields |= msgspec.to_builtins(msgspec.structs.replace(document, links={}))
    data = msgspec.msgpack.encode(fields)
    links_start = data.index(_LINKS_SIZE_PREFIX) + len(_LINKS_SIZE_PREFIX)
    links_start += _LINKS_SIZE_BYTES + len(_LINKS_KEY)
    # zstd decompresses the next block as soon as one is read to its end, hence the extra byte.
    block_end = links_start + len(links) + 1

    compressor = _acquire_compressor()
    stream, view = compressor.compressobj(size=len(data)), memoryview(data)
    pieces = [
        stream.compress(view[:block_end]),
        stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK),
        stream.compress(view[block_end:]),
        stream.flush(),
    ]
    _idle_compressors.append(compressor)
    return b"".join(pieces)


def unpack_links(blob: bytes) -> DocumentLinks:
    """Returns the links of a packed document, without decompressing its other fields."""
    reader = _thread_state.decompressor.stream_reader(blob)
    if reader.read(1) == _MAP_16_MARKER:
        reader.read(2)
    if reader.read(len(_LINKS_SIZE_PREFIX)) != _LINKS_SIZE_PREFIX:
        # Version 0.1 stored the links after the text.
        return _links_only_decoder.decode(decompress_blob(blob)).links
    links_size = int.from_bytes(reader.read(_LINKS_SIZE_BYTES))
    reader.read(len(_LINKS_KEY))
    links: DocumentLinks = _links_decoder.decode(reader.read(links_size))
    return links


def unpack_document(blob: bytes) -> Document:
    return _document_decoder.decode(decompress_blob(blob))


def pack_metadata(metadata: MetadataFields) -> bytes:
    return compress_blob(msgspec.msgpack.encode(metadata))


def unpack_metadata(blob: bytes) -> MetadataFields:
    return msgspec.msgpack.decode(decompress_blob(blob), type=MetadataFields)


def pack_entries(entries: list[FeedEntry]) -> bytes:
    return compress_blob(msgspec.msgpack.encode(entries))


def unpack_entries(blob: bytes) -> list[FeedEntry]:
    return msgspec.msgpack.decode(decompress_blob(blob), type=list[FeedEntry])
