"""The registry of parsers, and the lookup table that is built from their class attributes."""

import re
from collections.abc import Sequence
from functools import cache

from ...common.system.registry import Registry
from .base import Parser
from .media_types import JAR, UNPARSED_EXTENSIONS, UNPARSED_SIGNATURES, ZIP

ENTRY_POINT_GROUP = "crawlsight.parsers"
BUILTIN_PATHS = {
    # First, because a tar file starts with a member's name, which can match any other signature.
    "tar": ".archives:TarParser",
    "html": ".html:HtmlParser",
    "text": ".text:TextParser",
    "pdf": ".pdf:PdfParser",
    "zip": ".archives:ZipParser",
    "ole": ".office.ole:OleParser",
    "rtf": ".office.rtf:RtfParser",
    "mail": ".mail:MailParser",
    "json": ".structured_data:JsonParser",
    "xml": ".structured_data:XmlParser",
    "flat_office": ".structured_data:FlatOfficeParser",
    "compressed": ".archives:CompressedFileParser",
}
PARSERS = Registry[type[Parser]](ENTRY_POINT_GROUP, BUILTIN_PATHS, __package__)

HEAD_BYTES = 1024


class ParserTable:
    """If two parsers declare the same media type, extension or signature, the first one wins."""

    def __init__(self, parsers: Sequence[Parser]) -> None:
        self.parsers_by_type: dict[str, Parser] = {}
        self.types_by_extension = dict(UNPARSED_EXTENSIONS)
        self.types_by_container: dict[str, set[str]] = {ZIP: {JAR}}
        for parser in reversed(parsers):
            self.parsers_by_type |= dict.fromkeys(parser.media_types, parser)
            self.types_by_extension |= parser.extensions
            if parser.container_type:
                subtypes = self.types_by_container.setdefault(parser.container_type, set())
                subtypes.update(parser.media_types)
        entries = self.parsers_by_type.items()
        self.binary_types = {media_type for media_type, parser in entries if parser.is_binary}
        self.sandboxed_types = {
            media_type for media_type, parser in entries if parser.requires_sandbox
        }

        signatures = [signature for parser in parsers for signature in parser.signatures.items()]
        signatures += UNPARSED_SIGNATURES.items()
        self._types_by_group: dict[str | None, str] = {}
        alternatives = []
        for index, (pattern, media_type) in enumerate(signatures):
            self._types_by_group[f"signature{index}"] = media_type
            alternatives.append(b"(?P<signature%d>%s)" % (index, pattern))
        self._signature_pattern = re.compile(b"|".join(alternatives))

    def match_signature(self, body: bytes) -> str | None:
        """Returns the media type that the magic bytes of `body` identify."""
        match = self._signature_pattern.match(body, 0, HEAD_BYTES)
        return self._types_by_group[match.lastgroup] if match else None


@cache
def load_parser_table() -> ParserTable:
    """The first call imports the module of every parser."""
    return ParserTable([PARSERS.load_entry(name)() for name in PARSERS.list_names()])
