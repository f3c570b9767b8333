"""A page's text and links, stored as an immutable blob."""

from typing import Literal

from msgspec import field

from .value import Value

# "listed" is an entry of a sitemap, "sitemap" points to a sitemap, and "entry" is an entry of a
# directory listing. "asked" marks a recrawl request, which has no referrer.
LinkKind = Literal[
    "link", "nofollow", "redirect", "canonical", "listed", "sitemap", "start", "entry", "asked"
]
# How the main content of an HTML page was chosen. "whole_page" means that nothing was separated.
ContentMethod = Literal["", "selector", "landmark", "classifier", "whole_page"]
DIRECTORY_CONTENT_TYPE = "inode/directory"


class Document(Value, kw_only=True):
    url: str
    title: str = ""
    # The file has no title of its own, so `title` is its download name.
    is_title_file_name: bool = False
    # The main content. It keeps its original whitespace; see `normalize_whitespace`.
    text: str = ""
    # The rest of an HTML page's text, which is searchable at a lower weight.
    boilerplate_text: str = ""
    # This many characters at the start of `boilerplate_text` may be particular to this page, as
    # comments and sidebars are. The remainder is the site's template.
    peripheral_length: int = 0
    # Empty for other formats than HTML.
    content_method: ContentMethod = ""
    # Empty for plain text, and for HTML that has a stored response to render it from.
    markdown: str = ""
    description: str = ""
    headings: list[str] = []
    # What the document says of itself: meta tags, Open Graph, JSON-LD, a file's properties, and
    # the fields of `[[extraction]]`.
    page_metadata: dict[str, list[str]] = {}
    # `text` without the parts that googleoff and data-nosnippet exclude. None if there are none.
    snippet_text: str | None = None
    # Such a part may also be outside `text`, where its position is not recorded.
    has_nosnippet_markup: bool = False
    # From robots directives. The length is in characters, and None is no limit.
    max_snippet_length: int | None = None
    no_archive: bool = False
    # False in a document from version 0.1, which lacks the two fields above.
    has_serving_directives: bool = False
    headers: dict[str, str] = {}
    # The key of the blob with the response body.
    body_key: str = field(name="copy", default="")
    # Before parameter stripping and host aliasing, so that a change of rules needs no refetch.
    links: dict[LinkKind, list[str]] = {}
    # The anchor text of each URL in `links` that has one: that of its first link with text.
    anchor_texts: dict[str, str] = {}
    # The modification time of each entry of a sitemap or a directory listing.
    link_dates: dict[str, float] = {}
    # From a connector's response headers: the values of each name.
    metadata: dict[str, list[str]] = {}

    def get_own_title(self) -> str:
        """Returns "" for a download name, in which two copies of one file may differ."""
        return "" if self.is_title_file_name else self.title

    def get_distinctive_text(self) -> str:
        """Returns all text but the template's. Pages that differ in it are not duplicates."""
        if not self.peripheral_length:
            return self.text
        return f"{self.text}\n{self.boilerplate_text[: self.peripheral_length]}"

    @property
    def has_snippet_exclusions(self) -> bool:
        """If true, no snippet may quote the boilerplate, description, headings or page_metadata."""
        return self.has_nosnippet_markup or self.snippet_text is not None

    def get_restricted_snippet_text(self) -> str | None:
        """Returns all that a snippet may quote, or None if the page does not restrict snippets."""
        if not self.has_snippet_exclusions and self.max_snippet_length is None:
            return None
        return normalize_whitespace(self.get_snippet_source())[: self.max_snippet_length]

    def get_snippet_source(self) -> str:
        """Returns the text that a snippet may quote, up to `max_snippet_length` characters."""
        return self.text if self.snippet_text is None else self.snippet_text


def normalize_whitespace(text: str) -> str:
    """Collapses whitespace to single spaces. This is too slow to apply to every crawled page."""
    return " ".join(text.split())
