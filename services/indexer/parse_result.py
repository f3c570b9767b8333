"""The outcome of parsing one file."""

from collections.abc import Callable

from msgspec import Struct

from ..common.model.attempt import Rejection
from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from .parsers.base import ParseRequest


class ParseResult(Struct, kw_only=True):
    document: Document
    # Has the fields that depend only on the file. Its `fingerprint` is set only for a file without
    # text of its own, such as an archive. `complete_metadata` adds the rest.
    metadata: DocumentMetadata
    # The title or heading that says that the page is missing, if its content confirms that.
    error_headline: str = ""
    redirect_to: str = ""
    # Why the file is not indexable, although it was parsed.
    rejection: Rejection | None = None
    # Why the file could not be parsed.
    error: Rejection | None = None


# Returns the result for the file, followed by those for its archive members.
type ParseFunction = Callable[[ParseRequest], list[ParseResult]]


def create_error_result(request: ParseRequest, error: Rejection) -> ParseResult:
    metadata = DocumentMetadata(
        document_key="", content_type=request.media_type[:100], size=len(request.body)
    )
    return ParseResult(document=Document(url=request.url), metadata=metadata, error=error)
