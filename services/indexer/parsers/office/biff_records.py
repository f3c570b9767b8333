"""The records and strings of Excel 95 to 2003 ([MS-XLS])."""

import struct
from collections.abc import Iterator

_CONTINUE = 0x3C
_WIDE_FLAG, _PHONETIC_FLAG, _RICH_TEXT_FLAG = 0x01, 0x04, 0x08


def iter_records(workbook: bytes) -> Iterator[tuple[int, int, list[bytes]]]:
    """Yields each record's offset, type and fragments: its payload and its continuations."""
    offset = start = record_type = 0
    fragments: list[bytes] = []
    while offset + 4 <= len(workbook):
        next_type, size = struct.unpack_from("<HH", workbook, offset)
        if next_type != _CONTINUE:
            if fragments:
                yield start, record_type, fragments
            start, record_type, fragments = offset, next_type, []
        offset += 4 + size
        fragments.append(workbook[offset - size : offset])
    if fragments:
        yield start, record_type, fragments


class StringReader:
    """Reads Unicode strings, which can change their character width at each continuation."""

    def __init__(self, fragments: list[bytes], offset: int = 0) -> None:
        self._fragments = fragments
        self._index = 0
        self._offset = offset

    def has_data(self) -> bool:
        is_last = self._index == len(self._fragments) - 1
        return not is_last or self._offset < len(self._fragments[-1])

    def read_string(self, length_size: int = 2) -> str:
        """Reads a length of `length_size` bytes, and a string of that length."""
        return self.read_characters(self._read_integer(length_size))

    def read_characters(self, length: int) -> str:
        flags = self._read_integer(1)
        trailer_size = 4 * self._read_integer(2) if flags & _RICH_TEXT_FLAG else 0
        trailer_size += self._read_integer(4) if flags & _PHONETIC_FLAG else 0
        utf16 = b""
        while True:
            width = 2 if flags & _WIDE_FLAG else 1
            data = self._fragments[self._index][self._offset : self._offset + length * width]
            self._offset += len(data)
            length -= len(data) // width
            utf16 += data if width == 2 else data.decode("latin-1").encode("utf-16-le")
            if not length or not self.has_data():
                break
            flags = self._read_integer(1)
        self._skip_bytes(trailer_size)
        return utf16.decode("utf-16-le", "ignore")

    def _read_integer(self, size: int) -> int:
        if self._offset >= len(self._fragments[self._index]) and self.has_data():
            self._index, self._offset = self._index + 1, 0
        self._offset += size
        data = self._fragments[self._index][self._offset - size : self._offset]
        return int.from_bytes(data, "little")

    def _skip_bytes(self, size: int) -> None:
        self._offset += size
        while self._offset > len(self._fragments[self._index]) and self.has_data():
            self._offset -= len(self._fragments[self._index])
            self._index += 1
