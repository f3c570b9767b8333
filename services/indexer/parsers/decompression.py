"""Decompression that counts the bytes it produces, because the sizes in headers can be false."""

import bz2
import copy
import gzip
import lzma
import zlib
from collections.abc import Callable
from io import BufferedIOBase, BytesIO
from typing import IO, cast
from zipfile import ZIP_BZIP2, ZIP_LZMA, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from .base import ParseError, PasswordProtectedError
from .media_types import BZIP2, GZIP, XZ

# What the standard library's decompressors and zipfile raise on bad input.
_CORRUPTION_ERRORS = (
    BadZipFile,
    EOFError,
    OSError,
    OverflowError,
    ValueError,
    lzma.LZMAError,
    zlib.error,
)

_OPENERS: dict[str, Callable[[BytesIO], BufferedIOBase]] = {
    GZIP: gzip.open,
    BZIP2: bz2.open,
    XZ: lzma.open,
}
_CHUNK_SIZE = 1 << 18
_ENCRYPTED_FLAG = 0x1
_LZMA_END_MARKER_FLAG = 0x2
_UNKNOWN_SIZE = 2**64 - 1


class SizeBudget:
    """The number of bytes that one file may still decompress to."""

    def __init__(self, max_size: int, extra_bytes: int = 0) -> None:
        self._max_size = max_size
        self._remaining_bytes = max_size + extra_bytes

    def check_size(self, size: int) -> None:
        if size > self._remaining_bytes:
            raise ParseError("too_large", f"the file unpacks to more than {self._max_size} bytes")

    def consume_bytes(self, size: int) -> None:
        self.check_size(size)
        self._remaining_bytes -= size

    def copy_stream(self, stream: BufferedIOBase | IO[bytes], output: BytesIO) -> None:
        # Counted per chunk, so that a stream that fails at its end still consumes the budget.
        while chunk := cast(BufferedIOBase, stream).read1(_CHUNK_SIZE):
            self.consume_bytes(len(chunk))
            output.write(chunk)


def decompress_layer(body: bytes, media_type: str, budget: SizeBudget) -> bytes:
    """Removes one layer of gzip, bzip2 or xz."""
    output = BytesIO()
    try:
        with _OPENERS[media_type](BytesIO(body)) as stream:
            budget.copy_stream(stream, output)
    except _CORRUPTION_ERRORS as error:
        # Page caches append comments to gzip files. gzip raises this error for trailing bytes only
        # after it has verified the stream's checksum.
        if not (output.tell() and str(error).startswith("Not a gzipped file")):
            detail = "the compressed data is damaged or truncated"
            raise ParseError("conversion_failed", detail) from error
    return output.getvalue()


def read_zip_entry(archive: ZipFile, info: ZipInfo, budget: SizeBudget) -> bytes:
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise PasswordProtectedError("file")
    budget.check_size(info.file_size)
    output = BytesIO()
    try:
        with _open_entry(archive, info) as stream:
            budget.copy_stream(stream, output)
    except NotImplementedError as error:
        detail = f"zip compression method {info.compress_type} is not supported"
        raise ParseError("conversion_failed", detail) from error
    except _CORRUPTION_ERRORS as error:
        raise ParseError("conversion_failed", "the zipped data is damaged") from error
    data = output.getvalue()
    if zlib.crc32(data) != info.CRC:
        raise ParseError("conversion_failed", "the zipped data is damaged")
    return data


def _open_entry(archive: ZipFile, info: ZipInfo) -> BufferedIOBase | IO[bytes]:
    entry = copy.copy(info)
    # Otherwise zipfile stops at the declared size, and a zip bomb is reported as corruption.
    entry.file_size = _UNKNOWN_SIZE
    del entry.CRC  # The caller checks it, for every method alike.
    if info.compress_type not in (ZIP_BZIP2, ZIP_LZMA):
        return archive.open(entry)

    # zipfile does not bound a single read for these two methods, so read the compressed bytes.
    entry.compress_type = ZIP_STORED
    with archive.open(entry) as stream:
        compressed = stream.read(info.compress_size)
    if info.compress_type == ZIP_BZIP2:
        return bz2.BZ2File(BytesIO(compressed))
    # Zip has a version, a length and five property bytes where .lzma has those five and a size.
    size = _UNKNOWN_SIZE if info.flag_bits & _LZMA_END_MARKER_FLAG else info.file_size
    lzma_file = compressed[4:9] + size.to_bytes(8, "little") + compressed[9:]
    return lzma.LZMAFile(BytesIO(lzma_file), format=lzma.FORMAT_ALONE)
