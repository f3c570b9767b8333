"""The `Parser` protocol, with its input, output and error types."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Protocol

from msgspec import Struct
from turbohtml import Element

from ...common.model import causes
from ...common.model.attempt import Rejection
from ...common.model.document import Document
from ...common.settings.schema import CrawlerSettings


class ParseError(Exception):
    """The file yields no text. `detail` is shown to the user, and must not quote the file."""

    def __init__(
        self,
        reason: Literal["conversion_failed", "too_large", "unsupported_type"],
        detail: str,
        cause: str = "",
    ) -> None:
        """`cause` is a code from `causes`, or an empty string."""
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
        self.cause = cause

    def to_rejection(self) -> Rejection:
        return Rejection(reason=self.reason, detail=self.detail, cause=self.cause)


class PasswordProtectedError(ParseError):
    """The access check treats this as a denial of the file's previous version."""

    def __init__(self, file_kind: str) -> None:
        detail = f"the {file_kind} is password-protected"
        super().__init__("conversion_failed", detail, causes.PASSWORD_PROTECTED)


class ParseRequest(Struct):
    url: str
    body: bytes
    headers: dict[str, str]
    settings: CrawlerSettings
    # The sniffed type, which may differ from the Content-Type in `headers`.
    media_type: str
    # The URL was declared as a sitemap.
    is_sitemap: bool = False
    # The URL is out of scope or a sitemap probe, so it must not be parsed as anything else.
    is_sitemap_only: bool = False
    is_seed: bool = False
    # Content from a feed is parsed as a document even if it looks like a sitemap.
    is_from_feed: bool = False


class ArchiveLimits(Struct):
    # Uncompressed bytes of all members together. It also bounds the parts of a document.
    max_size: int
    max_members: int


class ArchiveMember(Struct, frozen=True):
    path: str  # Unique in its archive; relative, with no "." or ".." segments.
    body: bytes
    modified_at: float | None = None
    error: ParseError | None = None  # If set, `body` is empty.


# gc=True, because the traceback of a member's error can refer back to this object.
class Content(Document, kw_only=True, gc=True):
    """A parser's output. The fields that it inherits from Document reach the stored document.

    The fields declared here are inputs to `build_result`, which derives links and metadata.
    """

    url: str = ""
    # Set if the parser determined a more specific type than `ParseRequest.media_type`.
    media_type: str = ""
    language: str | None = None  # As the file declares it.
    encoding: str | None = None
    modified_at: float | None = None  # A Unix timestamp.
    hrefs: list[str] = []  # Link targets as written, possibly relative.
    # Set only for an archive. Each member is parsed in turn, by the parser of its own type.
    members: list[ArchiveMember] | None = None
    # Attachments and embedded objects. Each is parsed in turn, and appended to this document.
    attachments: list[ArchiveMember] = []
    # Why parts of the file are missing from `text`. A warning must not quote the file.
    warnings: list[str] = []
    # The number of pages of a PDF that have an image and no text layer.
    scanned_page_count: int = 0

    # The remaining fields are for HTML.
    is_html: bool = False
    nofollow_hrefs: list[str] = []
    base_url: str | None = None
    canonical: str | None = None
    # The content of the meta tags that are named "robots" or after robots_token.
    robots_meta: list[str] = []
    # The delay in seconds and the target URL of a meta refresh.
    refresh: tuple[float, str] | None = None
    # The h1 text. Extracted only from a short page.
    heading: str = ""
    # The anchor text of `hrefs` and `nofollow_hrefs`, which then have no fragments.
    href_texts: dict[str, str] = {}
    # The element that holds the main content.
    content_root: Element | None = None

    def to_document(self) -> Document:
        return Document(**{name: getattr(self, name) for name in Document.__struct_fields__})


class Parser(Protocol):
    """Parses one format. Subclass it to inherit the defaults.

    The indexer imports every parser's module at start-up, outside the sandbox, to read the class
    attributes. So a module imports a slow or native library inside `parse_document`.
    """

    media_types: ClassVar[frozenset[str]]
    # Maps lower-case file extensions, without the dot, to media types.
    extensions: ClassVar[Mapping[str, str]] = {}
    # Maps regular expressions, matched at the start of the first 1024 bytes, to media types.
    signatures: ClassVar[Mapping[bytes, str]] = {}
    # The type whose signature the files have, such as application/zip for EPUB. A Content-Type
    # or an extension that names one of `media_types` then takes precedence over that signature.
    container_type: ClassVar[str] = ""
    # For a binary format, a body of plain text is sniffed as text, any exception means a corrupt
    # file, control characters are removed from the text, and equal files share one stored body.
    is_binary: ClassVar[bool] = True
    # Parse in a child process, under conversion_timeout and conversion_memory.
    requires_sandbox: ClassVar[bool] = True

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        """Raises ParseError if the file yields no text."""
        ...
