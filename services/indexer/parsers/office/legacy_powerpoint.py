"""PowerPoint 97-2003 ([MS-PPT]), a tree of records.

anydoc reads the slides and their notes. This module adds links, headers, comments, the text of
masters and embedded objects.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial

from ..base import PasswordProtectedError
from ..content_builder import ContentBuilder
from .converter import FIELD_PLACEHOLDER, add_converted_body

_ENCRYPTED_TOKEN = 0xF3D1C4DF
_SLIDE_REFERENCE, _SLIDE_LIST, _PLACEHOLDER, _SHAPE = 1011, 4080, 3011, 0xF004
_TEXT_HEADER, _WIDE_TEXT, _NARROW_TEXT, _STRING = 3999, 4000, 4008, 4026
_OBJECT_REFERENCE, _HYPERLINK, _HEADERS_AND_FOOTERS = 4035, 4055, 4057
_TAG_DATA, _COMMENT, _CLIENT_DATA = 5003, 12000, 0xF011
_MASTERS = 1  # The instance of the slide list that holds the masters.
_VALUE = 1  # The instance of the string that is a hyperlink's URL, or a comment's text.
_FREE_TEXT = b"\x04"  # The type of text that is no title, body or note.


def add_ppt_slides(
    builder: ContentBuilder, body: bytes, read_stream: Callable[[str], bytes]
) -> None:
    token, last_edit_offset = struct.unpack_from("<12xII", read_stream("Current User"))
    if token == _ENCRYPTED_TOKEN:
        raise PasswordProtectedError("presentation")
    data = memoryview(read_stream("PowerPoint Document"))
    reader = _RecordReader(builder, data, _read_persist_directory(data, last_edit_offset))
    reader.visit_object(struct.unpack_from("<24xI", data, last_edit_offset)[0], in_master=False)
    add_converted_body(builder, body, "ppt")
    builder.add_missing_lines("\n".join(text for text in reader.texts if text != FIELD_PLACEHOLDER))


class _RecordReader:
    def __init__(self, builder: ContentBuilder, data: memoryview, offsets: dict[int, int]) -> None:
        self._builder = builder
        self._data = data
        self._offsets = offsets
        self._is_free_text = False
        self.texts: list[str] = []

    def visit_object(self, identifier: int, in_master: bool) -> None:
        record_type, _, _, payload = self._pop_object(identifier)
        self._visit_records(payload, record_type, in_master)

    def _pop_object(self, identifier: int) -> tuple[int, int, bool, memoryview]:
        """Each object is returned once, so that references cannot form a cycle."""
        return next(_iter_records(self._data[self._offsets.pop(identifier) :]))

    def _visit_records(self, records: memoryview, parent_type: int, in_master: bool) -> None:
        for record_type, instance, is_container, payload in _iter_records(records):
            if record_type == _SHAPE and in_master and _is_placeholder(payload):
                continue
            if is_container or (record_type == _TAG_DATA and _has_comment(payload)):
                is_master_list = (record_type, instance) == (_SLIDE_LIST, _MASTERS)
                self._visit_records(payload, record_type, in_master or is_master_list)
            elif record_type == _SLIDE_REFERENCE:
                self.visit_object(int.from_bytes(payload[:4], "little"), in_master)
            elif record_type == _OBJECT_REFERENCE and not any(payload[4:8]):  # It is not a link.
                identifier = int.from_bytes(payload[16:20], "little")
                self._builder.add_attachment("", partial(self._read_object, identifier))
            elif record_type == _TEXT_HEADER:
                self._is_free_text = payload[:1] == _FREE_TEXT
            elif record_type in (_NARROW_TEXT, _WIDE_TEXT) and in_master and self._is_free_text:
                codec = "latin-1" if record_type == _NARROW_TEXT else "utf-16-le"
                self.texts.append(str(payload, codec, "ignore"))
            elif record_type == _STRING:
                self._read_string(str(payload, "utf-16-le", "ignore"), parent_type, instance)

    def _read_string(self, text: str, parent_type: int, instance: int) -> None:
        if parent_type == _HEADERS_AND_FOOTERS or (parent_type, instance) == (_COMMENT, _VALUE):
            self.texts.append(text)
        elif (parent_type, instance) == (_HYPERLINK, _VALUE):
            self._builder.content.hrefs.append(text)

    def _read_object(self, identifier: int) -> bytes:
        _, is_compressed, _, payload = self._pop_object(identifier)
        if not is_compressed:
            return bytes(payload)
        size = int.from_bytes(payload[:4], "little")
        self._builder.attachment_budget.check_size(size)
        return zlib.decompressobj().decompress(payload[4:], max(size, 1))


def _is_placeholder(shape: memoryview) -> bool:
    return any(
        record[0] == _PLACEHOLDER
        for record_type, _, _, payload in _iter_records(shape)
        if record_type == _CLIENT_DATA
        for record in _iter_records(payload)
    )


def _has_comment(tag_data: memoryview) -> bool:
    """Add-ins store data in tags too, and theirs need not be records."""
    return struct.pack("<HH", 0xF, _COMMENT) in bytes(tag_data)


def _read_persist_directory(data: memoryview, edit_offset: int) -> dict[int, int]:
    """Maps object IDs to current offsets. Saves append, so deleted slides remain in `data`."""
    offsets: dict[int, int] = {}
    while True:
        previous_edit_offset, directory_offset = struct.unpack_from("<16xII", data, edit_offset)
        _, _, _, payload = next(_iter_records(data[directory_offset:]))
        words = (word for (word,) in struct.iter_unpack("<I", payload))
        for word in words:
            first_identifier, count = word & 0xFFFFF, word >> 20
            for identifier in range(first_identifier, first_identifier + count):
                offsets.setdefault(identifier, next(words))  # The newest edit comes first.
        if not 0 < previous_edit_offset < edit_offset:
            return offsets
        edit_offset = previous_edit_offset


def _iter_records(data: memoryview) -> Iterator[tuple[int, int, bool, memoryview]]:
    offset = 0
    while offset + 8 <= len(data):
        header, record_type, size = struct.unpack_from("<HHI", data, offset)
        offset += 8 + size
        if offset > len(data):
            raise ValueError("the record extends past the end of its container")
        yield record_type, header >> 4, header & 0xF == 0xF, data[offset - size : offset]
