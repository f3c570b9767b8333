"""Word 97-2003 ([MS-DOC]). anydoc reads the body and its notes, and this module the rest.

The body, footnotes, headers, comments, endnotes and text boxes are one run of characters.
"""

import re
import struct
from collections.abc import Callable, Iterator

from ..base import ParseError, PasswordProtectedError
from ..content_builder import ContentBuilder
from .converter import add_converted_body
from .word_fields import extract_hyperlinks

_FIRST_WORD_97_VERSION = 0xC0
_ENCRYPTED_FLAG, _SECOND_TABLE_FLAG = 0x0100, 0x0200
_PIECE_TABLE_POINTER = 0x01A2  # fcClx and lcbClx in the file information block.
_STORY_LENGTHS = 0x004C  # ccpText and ccpFtn.
_ONE_BYTE_FLAG = 0x40000000
_FIELD_BEGIN, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_FIELD_MARK = re.compile("([\x13-\x15])")
# An equation field that sets a pronunciation guide above its base text.
_RUBY_FIELD = re.compile(
    r"\x13 ?EQ [^\x13-\x15]{0,200}\\up ?\d+\(([^()]{0,200})\)[,;]([^()]{0,200})\) ?\x15"
)
# The ends of a cell and of a column, and a hyphen that does not break.
_SPECIAL_CHARACTERS = str.maketrans({"\x07": "\n", "\x0e": "\n", "\x1e": "-"})


def add_doc_text(builder: ContentBuilder, body: bytes, read_stream: Callable[[str], bytes]) -> None:
    document = read_stream("WordDocument")
    characters = read_characters(document, read_stream)
    try:
        add_converted_body(builder, body, "doc")
    except ParseError as error:
        # The converter also needs the formatting tables, but the text does not depend on them.
        builder.content.warnings.append(f"the formatting was not read: {error.detail}")
        builder.add_paragraphs(split_fields(characters)[0].translate(_SPECIAL_CHARACTERS))
    body_length, footnotes_length = struct.unpack_from("<II", document, _STORY_LENGTHS)
    ruby_paragraphs = [
        _RUBY_FIELD.sub(r"\2 (\1)", paragraph)
        for paragraph in characters[:body_length].split("\r")
        if _RUBY_FIELD.search(paragraph)
    ]
    # Word counts UTF-16 code units.
    other_units = characters.encode("utf-16-le")[2 * (body_length + footnotes_length) :]
    other_stories = other_units.decode("utf-16-le", "ignore")
    text, _ = split_fields("\n".join([*ruby_paragraphs, other_stories]))
    builder.add_missing_lines(text.translate(_SPECIAL_CHARACTERS))
    builder.content.hrefs += extract_hyperlinks(split_fields(characters)[1])


def read_characters(document: bytes, read_stream: Callable[[str], bytes]) -> str:
    """Returns all text of the WordDocument stream `document`."""
    version, flags = struct.unpack_from("<2xH6xH", document)
    if flags & _ENCRYPTED_FLAG:
        raise PasswordProtectedError("document")
    if version < _FIRST_WORD_97_VERSION:
        raise ParseError("unsupported_type", "Word files older than Word 97 are not supported")
    table = read_stream("1Table" if flags & _SECOND_TABLE_FLAG else "0Table")
    start, size = struct.unpack_from("<II", document, _PIECE_TABLE_POINTER)
    return "".join(_iter_pieces(document, table[start : start + size]))


def _iter_pieces(document: bytes, clx: bytes) -> Iterator[str]:
    """The text in reading order, which after a fast save is not its order in the file."""
    position = 0
    while clx[position] == 1:  # Formatting comes before the piece table.
        position += 3 + struct.unpack_from("<H", clx, position + 1)[0]
    kind, size = struct.unpack_from("<BI", clx, position)
    count = (size - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", clx, position + 5)
    if kind != 2 or bounds[-1] > len(document):
        raise ValueError("the piece table is invalid")
    for index in range(count):
        (offset,) = struct.unpack_from("<2xI", clx, position + 5 + 4 * len(bounds) + 8 * index)
        length, codec = bounds[index + 1] - bounds[index], "cp1252"
        if offset & _ONE_BYTE_FLAG:
            offset = (offset - _ONE_BYTE_FLAG) // 2
        else:
            length, codec = length * 2, "utf-16-le"
        if length < 0 or offset + length > len(document):
            raise ValueError("a piece lies outside the document stream")
        yield document[offset : offset + length].decode(codec, "replace")


def split_fields(characters: str) -> tuple[str, str]:
    """Returns the visible text and the field codes separately. Fields can nest."""
    text: list[str] = []
    field_codes: list[str] = []
    output_stack = [text]
    for token in _FIELD_MARK.split(characters):
        if token == _FIELD_BEGIN:
            field_codes.append("\n")
            output_stack.append(field_codes)
        elif token not in (_FIELD_RESULT, _FIELD_END):
            output_stack[-1].append(token)
        elif len(output_stack) > 1:
            output_stack.pop()
            # A result goes to the same output as the text around its field.
            if token == _FIELD_RESULT:
                output_stack.append(output_stack[-1])
    return "".join(text), "".join(field_codes).replace("\x01", "")
