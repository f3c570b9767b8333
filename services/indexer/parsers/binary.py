"""The error handling and text normalization that all parsers of binary formats share."""

from ...common.model.document import normalize_whitespace
from ...extraction.markdown_text import normalize_lines, remove_invisible
from .base import ArchiveLimits, Content, ParseError, Parser, ParseRequest

_MAX_HEADING_COUNT = 1000
_MAX_HEADING_LENGTH = 300


def parse_binary(parser: Parser, request: ParseRequest, limits: ArchiveLimits) -> Content:
    """Raises ParseError, or MemoryError under a memory limit."""
    try:
        content = parser.parse_document(request, limits)
    except ParseError, MemoryError, ImportError:
        raise
    except Exception as error:
        # Libraries raise almost any exception for corrupt input, with messages of no use to users.
        detail = f"the file is damaged, or is not {request.media_type}"
        raise ParseError("conversion_failed", detail) from error
    _normalize_content(content)
    return content


def _normalize_content(content: Content) -> None:
    if not content.markdown:  # Otherwise a ContentBuilder has normalized the text.
        content.text = normalize_lines(content.text)
    headings = content.headings[:_MAX_HEADING_COUNT]
    content.headings = [heading[:_MAX_HEADING_LENGTH] for heading in headings]
    content.title = normalize_whitespace(remove_invisible(content.title))
    content.language = remove_invisible(content.language or "").strip() or None
    hrefs = (href.strip() for href in content.hrefs)
    content.hrefs = list(dict.fromkeys(href for href in hrefs if href and not href.startswith("#")))
