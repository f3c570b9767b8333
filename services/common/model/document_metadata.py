"""The part of a stored document that its URL record holds."""

from typing import ClassVar, Literal

from msgspec import field

from .attempt import Rejection
from .causes import REDACTED_DETAILS, upgrade_released_detail
from .value import Value


class DocumentMetadata(Value, kw_only=True):
    """Describes a stored document without its text. `title` is empty if it is secured."""

    record_name: ClassVar[str] = "Facts"

    # The blob keys of the Document and of the response body.
    document_key: str = field(name="document")
    body_key: str = field(name="copy", default="")
    content_type: str = ""
    size: int = 0
    title: str = ""
    language: str = ""
    encoding: str = ""
    modified_at: float = field(name="modified", default=0.0)
    etag: str = ""
    last_modified_header: str = ""
    outlink_count: int = field(name="outlinks", default=0)
    canonical: str = ""
    secured: bool = False
    # The hash of the text, which is equal for duplicates.
    fingerprint: str = ""
    # The hash of the text without the parts that vary between the pages of a URL trap.
    template_fingerprint: str = field(name="shape", default="")
    # Why the content is not indexable: noindex, soft_404 or no_text.
    noindex_reason: str = field(name="unfit", default="")
    noindex_detail: str = field(name="unfit_detail", default="")
    # A code from `causes`, or "".
    noindex_cause: str = ""
    # The page has almost no text, but has a script that would render some.
    is_script_shell: bool = False
    # The page is short, and has a password field or a headline that asks for a login.
    has_login_prompt: bool = False
    # The source has denied access to this version of the text; see `frontier.records.denials`.
    is_denied: bool = False
    # A connector's response headers secured this version of the text.
    has_secure_header: bool = False
    # The hash of the title and the main content alone. Empty if it equals `fingerprint`.
    content_fingerprint: str = ""
    # The number of pages of a PDF that have an image and no text layer.
    scanned_page_count: int = 0
    # Why parts of the file, such as attachments, are missing from its text. It quotes nothing.
    extraction_warning: str = ""
    # Identifies the extractor and the rule that made the document; see `extraction.digests`.
    extraction_digest: str = ""
    # A later digest under which the stored response could not be extracted.
    failed_digest: str = ""
    # The content fingerprint that the same response had before it was extracted again.
    previous_fingerprint: str = ""
    # For a file with scanned pages: whether OCR has read them, and the key of the text's blob.
    ocr_state: Literal["", "pending", "done", "failed"] = ""
    ocr_key: str = ""

    def __post_init__(self) -> None:
        if self.noindex_detail and not self.noindex_cause:
            self.noindex_cause = upgrade_released_detail(self.noindex_reason, self.noindex_detail)

    def get_content_fingerprint(self) -> str:
        """Returns the hash that decides whether the page has changed."""
        return self.content_fingerprint or self.fingerprint

    def get_noindex(self) -> Rejection | None:
        """Returns None if the content is indexable."""
        reason, detail, cause = self.noindex_reason, self.noindex_detail, self.noindex_cause
        return Rejection(reason=reason, detail=detail, cause=cause) if reason else None

    def set_noindex(self, rejection: Rejection | None) -> None:
        """None makes the content indexable."""
        self.noindex_reason = rejection.reason if rejection else ""
        self.noindex_detail = rejection.detail if rejection else ""
        self.noindex_cause = rejection.cause if rejection else ""

    def clear_validators(self) -> None:
        """Makes the next request unconditional."""
        self.etag = self.last_modified_header = ""

    def redact_text(self) -> None:
        """Removes every quotation of the page. Call it when the page becomes secured."""
        self.title = ""
        self.noindex_detail = REDACTED_DETAILS.get(self.noindex_cause, self.noindex_detail)


class Removal(Value, kw_only=True):
    """The metadata needed to undo a page's removal from the index, and to redo it."""

    # The position of the URL in its host's removal list.
    list_index: int = field(name="place")
    last_good_metadata: DocumentMetadata = field(name="last_good")
    new_metadata: DocumentMetadata | None = field(name="found", default=None)
