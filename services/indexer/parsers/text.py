"""Plain text, including Markdown, CSV and TSV."""

from ...common.policy.html_parsing import decode_body
from .base import ArchiveLimits, Content, Parser, ParseRequest
from .media_types import TEXT


class TextParser(Parser):
    media_types = frozenset({TEXT, "text/markdown", "text/csv", "text/tab-separated-values"})
    extensions = {"txt": TEXT, "md": "text/markdown", "csv": "text/csv"}
    is_binary = False
    requires_sandbox = False

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        encoding, text = decode_body(request.body, request.headers.get("content-type"))
        return Content(text=text, encoding=encoding)
