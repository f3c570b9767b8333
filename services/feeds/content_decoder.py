"""Decodes a record's content as a stream, and stops buffering it at the size limit."""

import binascii
import zlib

from ..common.policy.feeds.grammar import MalformedFeedError

_WHITESPACE = b" \t\r\n"


def decode_base64(encoded: bytes) -> bytes:
    """Accepts missing padding."""
    try:
        return binascii.a2b_base64(encoded + b"=" * (-len(encoded) % 4), strict_mode=True)
    except binascii.Error as error:
        raise MalformedFeedError(f"the base64 is invalid ({error})") from None


class ContentDecoder:
    """Concatenates the <content> elements of one record in `body`."""

    def __init__(self, max_bytes: int) -> None:
        self.body = bytearray()
        # No element so far has had an `encoding` attribute.
        self.is_text = True
        self._max_bytes = max_bytes
        self._encoding = ""
        # The end of the input, if it is less than a group of four base64 characters.
        self._remainder = b""
        self._decompressor = zlib.decompressobj()

    @property
    def is_too_large(self) -> bool:
        return len(self.body) > self._max_bytes

    def begin_element(self, encoding: str) -> None:
        if self.body and not encoding:
            self.body += b"\n"
        self._encoding = encoding
        self._decompressor = zlib.decompressobj()
        self.is_text &= not encoding

    def decode_text(self, text: str) -> None:
        if self.is_too_large:
            return
        if not self._encoding:
            self.body += text.encode()
            return
        encoded = self._remainder + text.encode().translate(None, _WHITESPACE)
        aligned_length = len(encoded) - len(encoded) % 4
        self._remainder = encoded[aligned_length:]
        self._append_base64(encoded[:aligned_length])

    def end_element(self) -> None:
        remainder, self._remainder = self._remainder, b""
        if self._encoding and not self.is_too_large:
            self._append_base64(remainder)
        is_complete = self._decompressor.eof or self.is_too_large
        if self._encoding == "base64compressed" and not is_complete:
            raise MalformedFeedError("the compressed content is truncated")

    def _append_base64(self, encoded: bytes) -> None:
        data = decode_base64(encoded)
        if self._encoding == "base64compressed":
            # One byte over the limit is enough to set `is_too_large`.
            max_length = self._max_bytes + 1 - len(self.body)
            try:
                data = self._decompressor.decompress(data, max_length)
            except zlib.error as error:
                raise MalformedFeedError(f"the content is not zlib data ({error})") from None
        self.body += data
