"""Rich Text Format. anydoc reads the body, and the groups that it skips once they are unwrapped."""

import re
import struct
from collections.abc import Iterator
from functools import partial

from ....common.model.timestamps import parse_date
from ..base import ArchiveLimits, Content, Parser, ParseRequest
from ..content_builder import ContentBuilder
from ..media_types import RTF
from ..properties import set_properties
from .embedded_objects import read_packager_file

_BRACE = re.compile(rb"\\.|[{}]", re.DOTALL)
_ASIDE_NAMES = rb"header[lrf]?|footer[lrf]?|annotation"
_CODE_PAGE = re.compile(rb"\\ansicpg\d+")
_DATE = re.compile(rb"\\yr(\d+)\s*\\mo(\d+)\s*\\dy(\d+)\s*(?:\\hr(\d+)\s*)?(?:\\min(\d+))?")


class RtfParser(Parser):
    media_types = frozenset({RTF})
    extensions = {"rtf": RTF}
    signatures = {rb"\{\\rtf": RTF}

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from .converter import add_converted_body

        body = request.body
        builder = ContentBuilder(limits)
        add_converted_body(builder, body, "rtf")
        code_page = _CODE_PAGE.search(body, 0, 1024)
        font_table = next(_iter_groups(body, b"fonttbl"), b"")
        prolog = rb"{\rtf1\ansi%s{\fonttbl%s}" % (code_page[0] if code_page else b"", font_table)
        asides = b"".join(rb"{\pard %s\par}" % group for group in _iter_groups(body, _ASIDE_NAMES))
        builder.add_missing_lines(_convert_fragment(prolog, asides))
        for group in _iter_groups(body, b"objdata"):
            builder.add_attachment("", partial(_decode_object, group))
        if not body.rstrip(b"\x00\r\n ").endswith(b"}"):
            builder.content.warnings.append("the file is truncated")
        _read_properties(builder.content, prolog, next(_iter_groups(body, b"info"), b""))
        return builder.build_content()


def _iter_groups(body: bytes, name_pattern: bytes) -> Iterator[bytes]:
    """Yields the content of each outermost group whose control word matches `name_pattern`."""
    start_pattern = re.compile(rb"\{(?:\\\*\s?)?\\(?:%s)(?![a-z]) ?" % name_pattern)
    start = start_pattern.search(body)
    while start:
        depth = 1
        for brace in _BRACE.finditer(body, start.end()):
            depth += (brace[0] == b"{") - (brace[0] == b"}")
            if not depth:
                break
        else:
            return
        yield body[start.end() : brace.start()]
        start = start_pattern.search(body, brace.end())


def _convert_fragment(prolog: bytes, fragment: bytes) -> str:
    from .converter import convert_document, extract_plain_text

    if not fragment:
        return ""
    return extract_plain_text(convert_document(prolog + fragment + rb"\par}", "rtf"))


def _decode_object(hex_data: bytes) -> bytes:
    """An OLE 1 object has a header, three names, and then its native data ([MS-OLEDS] 2.2.5)."""
    data = bytes.fromhex("".join(hex_data.decode("ascii").split()))
    offset = 8
    fields = []
    for _ in range(4):
        (size,) = struct.unpack_from("<I", data, offset)
        offset += 4 + size
        fields.append(data[offset - size : offset])
    class_name, _, _, native_data = fields
    return read_packager_file(native_data)[1] if class_name == b"Package\x00" else native_data


def _read_properties(content: Content, prolog: bytes, info: bytes) -> None:
    def read_text(name: bytes) -> str:
        return _convert_fragment(prolog, next(_iter_groups(info, name), b""))

    def read_timestamp(name: bytes) -> float | None:
        match = _DATE.search(next(_iter_groups(info, name), b""))
        if not match:
            return None
        year, month, day, hour, minute = (field.decode() for field in match.groups(b"0"))
        return parse_date(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}")

    set_properties(
        content,
        title=read_text(b"title"),
        description=read_text(b"doccomm"),
        author=read_text(b"author"),
        subject=read_text(b"subject"),
        keywords=read_text(b"keywords"),
        created_at=read_timestamp(b"creatim"),
        modified_at=read_timestamp(b"revtim"),
    )
