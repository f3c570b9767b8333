"""Appends the text of attachments and embedded objects to the document that holds them."""

from ..common.model.document import Document
from ..extraction.markdown_text import format_paragraphs, normalize_lines
from .parse_result import ParseResult
from .parsers.base import ArchiveLimits, Content
from .parsers.content_builder import ContentBuilder

_MAX_NAME_LENGTH = 300


def append_attachments(content: Content, attachments: list[tuple[str, list[ParseResult]]]) -> None:
    """`attachments` has each one's name, and the results for it and for the files inside it."""
    parts: list[Document] = [content]
    for name, results in attachments:
        documents = [result.document for result in results if _is_readable(result)]
        content.warnings += filter(None, map(_get_warning, results))
        if any(map(_forbids_copy, results)):
            content.robots_meta.append("noarchive")  # A copy of the file would include it.
        if documents:
            parts.append(_create_part(name, documents))
        for document in documents:
            content.hrefs += document.links.get("link", [])
    if any(part.snippet_text is not None for part in parts):
        content.snippet_text = "\n".join(part.get_snippet_source() for part in parts).strip()
    content.text = "\n".join(part.text for part in parts).strip()
    content.markdown = "\n\n".join(part.markdown for part in parts).strip()


def get_markdown(document: Document) -> str:
    """A document without Markdown, such as plain text, gives its paragraphs."""
    return document.markdown or format_paragraphs(document.text)


def _is_readable(result: ParseResult) -> bool:
    """A rejection is a noindex directive, or marks an archive or a sitemap."""
    return bool(result.document.text) and not result.error and not result.rejection


def _forbids_copy(result: ParseResult) -> bool:
    is_noindex = result.rejection is not None and result.rejection.reason == "noindex"
    return is_noindex or result.document.no_archive


def _get_warning(result: ParseResult) -> str:
    if result.error and result.error.reason != "file_type":  # An image has no text to miss.
        return f"an attachment was not read: {result.error.detail}"
    if result.metadata.scanned_page_count:
        return "an attachment has scanned pages, which were not read"
    return result.metadata.extraction_warning


def _create_part(name: str, documents: list[Document]) -> Document:
    # The text is within the limits already, as each document was parsed under them.
    builder = ContentBuilder(ArchiveLimits(max_size=2**63, max_members=0))
    if not name.startswith("."):  # An embedded object has only an extension.
        builder.add_heading(name[:_MAX_NAME_LENGTH], 2)
    for document in documents:
        builder.add_block(normalize_lines(document.text), get_markdown(document))
        builder.add_paragraphs(document.boilerplate_text)
    part = builder.build_content()
    if any(_has_snippet_limit(document) for document in documents):
        part.snippet_text = ""
    return part


def _has_snippet_limit(document: Document) -> bool:
    return document.has_snippet_exclusions or document.max_snippet_length is not None
