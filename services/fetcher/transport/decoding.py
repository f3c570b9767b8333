"""Decodes a Content-Encoding in chunks of bounded size. A truncated stream raises EOFError."""

import zlib
from collections.abc import Callable, Iterator
from compression import zstd

import brotli

from .errors import DecodingError
from .reader import Reader

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
_CHUNK_BYTES = 64 * 1024
_MAX_STACKED_CODINGS = 5
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE_MAGIC_END = b"\x2a\x4d\x18"


def decode_body(
    chunks: Iterator[bytes],
    codings: list[str],
    limit_size: Callable[[Iterator[bytes]], Iterator[bytes]],
) -> Iterator[bytes]:
    """`limit_size` wraps each intermediate layer, which can be a bomb that decodes to nothing.

    An unknown coding is ignored: servers put a charset or "none" there.
    """
    decoders = [_DECODERS[coding] for coding in reversed(codings) if coding in _DECODERS]
    if len(decoders) > _MAX_STACKED_CODINGS:
        raise DecodingError(f"the body has over {_MAX_STACKED_CODINGS} content codings")
    for index, decode in enumerate(decoders):
        chunks = _run_decoder(decode, limit_size(chunks) if index else chunks)
    return chunks


def _run_decoder(
    decode: Callable[[Reader], Iterator[bytes]], chunks: Iterator[bytes]
) -> Iterator[bytes]:
    source = Reader(lambda: next(chunks, b""))
    try:
        if source.peek_bytes(1):
            yield from filter(None, decode(source))
    except (zlib.error, brotli.error, zstd.ZstdError) as error:
        raise DecodingError(str(error)) from None
    # Trailing bytes after a complete stream are ignored, but the response must still be complete.
    for _ in chunks:
        pass


def _read_input(source: Reader) -> bytes:
    data = source.read_chunk(_CHUNK_BYTES)
    if data:
        return data
    raise EOFError


def _inflate_stream(source: Reader, window_bits: int) -> Iterator[bytes]:
    decompressor = zlib.decompressobj(window_bits)
    chunk = b""
    while not decompressor.eof:
        has_pending_output = len(chunk) == _CHUNK_BYTES
        data = decompressor.unconsumed_tail if has_pending_output else _read_input(source)
        chunk = decompressor.decompress(data, _CHUNK_BYTES)
        yield chunk
    source.unread_bytes(len(decompressor.unused_data))


def _decode_gzip(source: Reader) -> Iterator[bytes]:
    yield from _inflate_stream(source, 16 + zlib.MAX_WBITS)
    while source.peek_bytes(2) == _GZIP_MAGIC:
        yield from _inflate_stream(source, 16 + zlib.MAX_WBITS)


def _decode_deflate(source: Reader) -> Iterator[bytes]:
    """Some servers leave out the zlib header that the standard requires."""
    header = source.peek_bytes(2)
    has_zlib_header = header[0] & 0x0F == zlib.DEFLATED and int.from_bytes(header) % 31 == 0
    return _inflate_stream(source, zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS)


def _decode_brotli(source: Reader) -> Iterator[bytes]:
    decompressor = brotli.Decompressor()
    chunk = b""
    while not decompressor.is_finished():
        # Output can be pending even when the decoder accepts more input.
        has_pending_output = chunk or not decompressor.can_accept_more_data()
        data = b"" if has_pending_output else _read_input(source)
        chunk = decompressor.process(data, output_buffer_limit=_CHUNK_BYTES)
        yield chunk


def _decode_zstd(source: Reader) -> Iterator[bytes]:
    has_frame = True
    while has_frame:
        decompressor = zstd.ZstdDecompressor()
        while not decompressor.eof:
            data = _read_input(source) if decompressor.needs_input else b""
            yield decompressor.decompress(data, _CHUNK_BYTES)
        source.unread_bytes(len(decompressor.unused_data))
        magic = source.peek_bytes(4)
        has_frame = magic == _ZSTD_MAGIC or magic[1:] == _ZSTD_SKIPPABLE_MAGIC_END


_DECODERS: dict[str, Callable[[Reader], Iterator[bytes]]] = {
    "gzip": _decode_gzip,
    "x-gzip": _decode_gzip,
    "deflate": _decode_deflate,
    "br": _decode_brotli,
    "zstd": _decode_zstd,
}
