"""What the readers of Excel's file formats share."""

import re
import struct
from collections.abc import Iterable

from ..content_builder import ContentBuilder, TableRow

BOOLEANS = ("FALSE", "TRUE")

_STYLE_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|[BIUESXYOH])')
_FIELD_CODE = re.compile(r"&(.)")
_HUNDREDTHS_FLAG, _INTEGER_FLAG = 1, 2


def add_sheet(builder: ContentBuilder, name: str, rows: Iterable[TableRow]) -> None:
    builder.add_heading(name, 2)
    builder.add_table(list(rows))


def strip_header_footer_codes(code: str) -> str:
    """A printed header or footer without its codes for fonts, sections and page numbers."""
    stripped_parts = (_FIELD_CODE.sub(" ", _STYLE_CODE.sub("", part)) for part in code.split("&&"))
    return "&".join(stripped_parts)


def decode_rk_number(bits: int) -> float:
    """Decodes the 30-bit number of .xls and .xlsb. `bits` is a signed 32-bit integer."""
    value: float = bits >> 2
    if not bits & _INTEGER_FLAG:
        (value,) = struct.unpack("<d", struct.pack("<4xi", bits & ~3))
    return value / 100 if bits & _HUNDREDTHS_FLAG else value
