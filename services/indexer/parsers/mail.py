"""Mail in Internet Message Format (.eml), and web pages that are saved the same way (MHTML)."""

import copy
from mimetypes import guess_extension
from typing import TYPE_CHECKING, NamedTuple

from ...common.model.timestamps import parse_date
from ...common.policy.file_types import is_excluded_type
from ...common.policy.html_parsing import decode_body
from ...common.policy.robots_directives import parse_directives
from ...common.policy.snippets import NOSNIPPET_SELECTOR, read_robots_meta
from ...extraction.googleoff import apply_googleoff
from ...extraction.html_limits import HtmlTooLargeError
from ...extraction.html_tree import HtmlPage
from ...extraction.markdown import render_element
from ...extraction.markdown_text import normalize_lines
from ...extraction.page_links import collect_links
from ...extraction.plain_text import read_headings, render_text
from .base import ArchiveLimits, Content, ParseError, Parser, ParseRequest
from .content_builder import ContentBuilder
from .media_types import EML, HTML, MHTML, TEXT
from .properties import add_metadata, set_properties

if TYPE_CHECKING:
    from email.message import MIMEPart

_BYTE_ORDER_MARK = "\ufeff"
_SIGNATURE_SUFFIXES = ("pgp-signature", "pkcs7-signature")
_IDENTIFYING_HEADERS = ("from", "subject", "date", "content-type")
# A relative link in a message has no base, so it resolves to nothing.
_BASE_URL = "about:blank"


class MailHeaders(NamedTuple):
    subject: str
    sender: str
    recipients: str
    cc_recipients: str
    sent_at: float | None


class MailParser(Parser):
    media_types = frozenset({EML, MHTML})
    extensions = {"eml": EML, "mht": MHTML, "mhtml": MHTML}
    container_type = TEXT

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from email import message_from_bytes, policy

        body = request.body.removeprefix(_BYTE_ORDER_MARK.encode()).lstrip()
        message = message_from_bytes(body, policy=policy.default)
        if not any(name in message for name in _IDENTIFYING_HEADERS):
            raise ParseError("conversion_failed", "the file has no mail headers")
        builder = ContentBuilder(limits, robots_token=request.settings.robots_token)
        subject, sender, recipients, cc_recipients, date = (
            str(message.get(name, "")) for name in ("subject", "from", "to", "cc", "date")
        )
        if request.media_type == MHTML:  # Its sender is the browser that saved the page.
            set_properties(builder.content, title=subject, created_at=parse_date(date))
        else:
            headers = MailHeaders(subject, sender, recipients, cc_recipients, parse_date(date))
            add_mail_headers(builder, headers)
        _add_part(builder, message)
        return builder.build_content()


def add_mail_headers(builder: ContentBuilder, headers: MailHeaders) -> None:
    """Blind copies are never read."""
    content = builder.content
    set_properties(
        content, title=headers.subject, author=headers.sender, created_at=headers.sent_at
    )
    add_metadata(content, "subject", headers.subject)
    add_metadata(content, "to", headers.recipients)
    add_metadata(content, "cc", headers.cc_recipients)
    builder.add_heading(headers.subject, 1)
    fields = {"From": headers.sender, "To": headers.recipients, "Cc": headers.cc_recipients}
    builder.add_paragraphs("\n".join(f"{name}: {value}" for name, value in fields.items() if value))


def add_text_body(builder: ContentBuilder, text: str) -> None:
    for paragraph in text.replace("\r\n", "\n").split("\n\n"):
        builder.add_paragraph(paragraph)


def add_html_body(builder: ContentBuilder, html: bytes, charset: str) -> None:
    """All of a message is content, so no boilerplate is separated. `charset` may be empty."""
    content = builder.content
    try:
        page = HtmlPage(html, f"{HTML}; charset={charset}", _BASE_URL)
    except HtmlTooLargeError as error:
        content.warnings.append(f"an HTML part was not read: {error}")
        return
    robots_meta = read_robots_meta(page.elements["meta"], builder.robots_token)
    directives = parse_directives("", robots_meta, builder.robots_token)
    if not builder.has_blocks:  # This part is the saved page itself, and not a frame or a body.
        content.robots_meta += robots_meta
    if directives.noindex or directives.no_archive:
        content.robots_meta.append("noarchive")  # A copy of the file would include this part.
    if directives.noindex:
        return
    apply_googleoff(page)
    content.title = content.title or page.title
    if not directives.nofollow:
        content.hrefs += (href for href in collect_links(page.document).followed if "://" in href)
    if directives.max_snippet_length is not None or page.body.select_one(NOSNIPPET_SELECTOR):
        content.snippet_text = ""
    page.body.remove("script, style, title, svg, select, textarea")
    content.headings += read_headings(page.body)
    text = normalize_lines(render_text(copy.deepcopy(page.body)))
    builder.add_block(text, render_element(page.body, page.base_url).strip())


def _add_part(builder: ContentBuilder, part: MIMEPart) -> None:
    media_type = part.get_content_type()
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        _add_multipart(builder, part)
    elif media_type == EML:
        builder.add_attachment(part.get_filename(".eml"), lambda: part.get_content().as_bytes())
    elif media_type == HTML and not part.is_attachment():
        add_html_body(builder, _get_payload(part), _get_charset(part))
    elif part.get_content_maintype() == "multipart" or (
        media_type == TEXT and not part.get_filename()
    ):
        # A multipart without its boundary is read as text.
        add_text_body(builder, _decode_text(part))
    elif not (is_excluded_type(media_type) or media_type.endswith(_SIGNATURE_SUFFIXES)):
        name = part.get_filename() or guess_extension(media_type) or ""
        builder.add_attachment(name, lambda: _read_attachment(part))


def _add_multipart(builder: ContentBuilder, multipart: MIMEPart) -> None:
    from email.errors import CloseBoundaryNotFoundDefect

    parts = list(multipart.iter_parts())
    if multipart.get_content_subtype() == "alternative":
        # The richest alternative is the last one.
        bodies = [
            part for part in parts if part.get_content_type() in (TEXT, HTML) or part.is_multipart()
        ]
        parts = bodies[-1:] or parts
    for part in parts:
        _add_part(builder, part)
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in multipart.defects):
        builder.content.warnings.append("the file is truncated")


def _read_attachment(part: MIMEPart) -> bytes:
    """Transcodes text, because the attachment's parser does not get the charset."""
    if part.get_content_maintype() == "text" and _get_charset(part):
        return (_BYTE_ORDER_MARK + _decode_text(part).removeprefix(_BYTE_ORDER_MARK)).encode()
    return _get_payload(part)


def _get_payload(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _get_charset(part: MIMEPart) -> str:
    """Returns "" for us-ascii, which mailers write by default, whatever the bytes are."""
    charset = part.get_content_charset("")
    return "" if charset == "us-ascii" else charset


def _decode_text(part: MIMEPart) -> str:
    return decode_body(_get_payload(part), f"{TEXT}; charset={_get_charset(part)}")[1]
