"""A read buffer over any source of bytes."""

from collections.abc import Callable


class Reader:
    def __init__(self, receive: Callable[[], bytes]) -> None:
        """`receive` returns the next bytes, and b"" at the end of the input."""
        self._receive = receive
        self._data = b""
        self._offset = 0

    @property
    def buffered_size(self) -> int:
        return len(self._data) - self._offset

    def read_chunk(self, max_size: int) -> bytes:
        """Returns b"" only at the end of the input."""
        if not self.buffered_size:
            self._fill_buffer()
        return self._consume_bytes(max_size)

    def read_exactly(self, size: int) -> bytes:
        while self._offset + size > len(self._data):
            if not self._fill_buffer():
                raise EOFError
        self._offset += size
        return self._data[self._offset - size : self._offset]

    def read_line(self, max_size: int) -> bytes:
        """The result lacks its line feed if the input ends or `max_size` is reached first."""
        scanned_size = 0
        while (index := self._data.find(b"\n", self._offset + scanned_size)) < 0:
            scanned_size = self.buffered_size
            if scanned_size >= max_size or not self._fill_buffer():
                return self._consume_bytes(max_size)
        return self._consume_bytes(min(index + 1 - self._offset, max_size))

    def peek_bytes(self, size: int) -> bytes:
        """Returns fewer than `size` bytes only at the end of the input."""
        while self.buffered_size < size and self._fill_buffer():
            pass
        return self._data[self._offset : self._offset + size]

    def unread_bytes(self, size: int) -> None:
        """Puts back the last `size` bytes of the latest read."""
        self._offset -= size

    def trim_buffer(self) -> None:
        """Frees the bytes that have been read."""
        self._data, self._offset = self._data[self._offset :], 0

    def _fill_buffer(self) -> bool:
        self.trim_buffer()
        data = self._receive()
        self._data += data
        return bool(data)

    def _consume_bytes(self, size: int) -> bytes:
        data = self._data[self._offset : self._offset + size]
        self._offset += len(data)
        return data
