"""Parses a search appliance's exported configuration: its URL lists, and other sections' names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple
from xml.parsers import expat

from .list_entries import strip_invisible
from .loader import MAX_FILE_BYTES

# An export includes style sheets and dictionaries, which are skipped and use no memory.
MAX_EXPORT_BYTES = 200_000_000
_MAX_DEPTH = 100
_CHUNK_BYTES = 1 << 20
_GLOBAL_PATH = ("eef", "config", "globalparams")
_COLLECTION_PATH = ("eef", "config", "collections", "collection")
_LIST_PATHS = {
    *((*_GLOBAL_PATH, name) for name in ("start_urls", "good_urls", "bad_urls")),
    *((*_COLLECTION_PATH, name) for name in ("good_urls", "bad_urls")),
}
# The lists and all their ancestors.
_KNOWN_PATHS = {path[:length] for path in _LIST_PATHS for length in range(1, len(path) + 1)}
_TRUNCATION_ERROR_CODES = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}
_NOT_AN_EXPORT = "it is not an appliance's exported configuration"


class ListLine(NamedTuple):
    number: int
    text: str


@dataclass
class ListGroup:
    """The lists of the crawl, or of one collection, by element name."""

    name: str = ""
    line_number: int = 0
    lists: dict[str, list[ListLine]] = field(default_factory=dict)


@dataclass
class ApplianceExport:
    crawl: ListGroup = field(default_factory=ListGroup)
    collections: list[ListGroup] = field(default_factory=list)
    # The first line number of each other non-empty section, by path. Its content is never kept.
    other_sections: dict[str, int] = field(default_factory=dict)


class _UnknownSection(NamedTuple):
    name: str
    depth: int
    line_number: int


def read_export(file: BinaryIO) -> ApplianceExport:
    reader = _ExportReader()
    byte_count = 0
    try:
        while chunk := file.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            if byte_count > MAX_EXPORT_BYTES:
                raise ValueError(f"the file is over {MAX_EXPORT_BYTES:,} bytes")
            reader.parser.Parse(chunk, False)
        reader.parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if not reader.element_path and not reader.has_lists:
            cause = (
                f"{_NOT_AN_EXPORT}, which is XML ({cause if byte_count else 'the file is empty'})"
            )
        elif error.code in _TRUNCATION_ERROR_CODES and reader.element_path:
            cause = f"the file is truncated inside <{reader.element_path[-1]}>; export it again"
        raise ValueError(f"line {error.lineno}: {cause}") from None
    except (ValueError, LookupError) as error:
        raise ValueError(f"line {reader.parser.CurrentLineNumber}: {error}") from None
    if not reader.has_lists:
        raise ValueError(f"{_NOT_AN_EXPORT}: it has neither <globalparams> nor <collections>")
    return reader.export


def _format_section_name(element_path: Sequence[str]) -> str:
    """Omits the leading eef/config."""
    return "/".join(element_path[2:] or element_path[-1:])


class _ExportReader:
    def __init__(self) -> None:
        self.export = ApplianceExport()
        self.has_lists = False
        self.element_path: tuple[str, ...] = ()
        # The outermost open element that is not in _KNOWN_PATHS.
        self._unknown_section: _UnknownSection | None = None
        # The text of the current list line so far, and its line number, or 0 if there is none.
        self._line_fragments: list[str] = []
        self._line_number = 0
        self._list_character_count = 0
        # Without a handler for external entities, expat fetches and opens nothing.
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.CharacterDataHandler = self._handle_text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._reject_entity

    def _reject_entity(self, name: str, *_: object) -> None:
        raise ValueError(f"the entity {name[:40]!r} is never resolved; write out its text")

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        line_number = self.parser.CurrentLineNumber
        name = tag.rpartition(":")[2][:80]
        parent_path = self.element_path
        if not parent_path and name.lower() != "eef":
            raise ValueError(f"{_NOT_AN_EXPORT}: it starts with <{name}>, not <eef>")
        if len(parent_path) >= _MAX_DEPTH:
            raise ValueError(f"the elements are nested too deeply (over {_MAX_DEPTH} levels)")
        if parent_path in _LIST_PATHS:
            raise ValueError(f"<{name}> is inside the list <{parent_path[-1]}>; remove it")
        path = self.element_path = (*parent_path, name.lower())
        attributes = {key.lower(): value for key, value in attributes.items()}
        if path == _COLLECTION_PATH:
            collection_name = strip_invisible(attributes.get("name", ""))
            self.export.collections.append(ListGroup(collection_name, line_number))
        elif path not in _KNOWN_PATHS:
            if not self._unknown_section:
                section_name = _format_section_name([*parent_path, name])
                self._unknown_section = _UnknownSection(section_name, len(path), line_number)
            # Even an empty section has the attribute `count`, so that is not content.
            attributes.pop("count", None)
            self._record_other_content("".join(attributes.values()))
        self.has_lists |= path in (_GLOBAL_PATH, _COLLECTION_PATH[:-1])

    def _end_element(self, _tag: str) -> None:
        if self.element_path in _LIST_PATHS:
            self._finish_line()
        if self._unknown_section and self._unknown_section.depth == len(self.element_path):
            self._unknown_section = None
        self.element_path = self.element_path[:-1]

    def _record_other_content(self, text: str) -> None:
        if not text.strip():
            return
        if self._unknown_section:
            name, _, line_number = self._unknown_section
        else:
            name = _format_section_name(self.element_path)
            line_number = self.parser.CurrentLineNumber
        self.export.other_sections.setdefault(name, line_number)

    def _handle_text(self, text: str) -> None:
        """expat may split one line over any number of calls."""
        if self.element_path not in _LIST_PATHS:
            self._record_other_content(text)
            return
        self._list_character_count += len(text)
        if self._list_character_count > MAX_FILE_BYTES:
            raise ValueError(f"the lists have over {MAX_FILE_BYTES:,} characters together")
        for line_offset, fragment in enumerate(text.replace("\r", "\n").split("\n")):
            if line_offset:
                self._finish_line()
            if fragment:
                self._line_number = self._line_number or self.parser.CurrentLineNumber + line_offset
                self._line_fragments.append(fragment)

    def _finish_line(self) -> None:
        text = strip_invisible("".join(self._line_fragments))
        if text:
            is_global = self.element_path[:-1] == _GLOBAL_PATH
            group = self.export.crawl if is_global else self.export.collections[-1]
            lines = group.lists.setdefault(self.element_path[-1], [])
            lines.append(ListLine(self._line_number, text))
        self._line_fragments = []
        self._line_number = 0
