"""Parses a feed's XML incrementally, and adds each record and ACL to the spool."""

import re
from collections.abc import Mapping
from xml.parsers import expat

from ..common.model.feeds import Acl, FeedEntry
from ..common.policy.feeds import acls
from ..common.policy.feeds.grammar import (
    MalformedFeedError,
    get_required_attribute,
    validate_element,
)
from ..common.policy.feeds.url_keys import parse_feed_url
from .content_decoder import ContentDecoder
from .membership_parser import MembershipParser
from .record_builder import RecordBuilder
from .spool import FeedSpool

MAX_FEED_BYTES = 4_000_000_000
# Limits one tag or comment, which expat buffers whole.
MAX_TAG_BYTES = 4_000_000
MAX_WARNINGS = 10
_MAX_TEXT_LENGTH = 10_000
# The start of the feed is buffered up to this size, so that `_strip_prolog` sees all of it.
_PROLOG_BYTES = 4096
_TEXT_ELEMENTS = ("datasource", "feedtype", "principal")
# If the DOCTYPE names an external DTD, expat silently drops an undefined entity from an attribute.
_DOCTYPE = re.compile(rb"\A((?:[^<]|<\?.*?\?>|<!--.*?-->)*+)(<!DOCTYPE[^>\[]*>)", re.I | re.S)
_LEADING_WHITESPACE = re.compile(rb"\A(?:\xef\xbb\xbf)?\s+")
_ERROR_HINTS = {
    expat.errors.XML_ERROR_UNDEFINED_ENTITY: "XML defines only &amp; &lt; &gt; &quot; and &apos;",
    expat.errors.XML_ERROR_INVALID_TOKEN: "write & as &amp; and < as &lt;, and save the file in "
    "the encoding that it declares, which is UTF-8 if it declares none",
}


class FeedParser:
    """`parse_chunk` and `close` raise MalformedFeedError, with the line number in its message."""

    def __init__(self, spool: FeedSpool, max_content_bytes: int) -> None:
        self.header: dict[str, str] = {}
        self.warnings: list[str] = []
        self.size = 0
        # The root element is <xmlgroups>.
        self.is_group_feed = False
        self._spool = spool
        self._max_content_bytes = max_content_bytes
        # None once it has been passed to expat.
        self._prolog: bytes | None = b""
        self._skipped_line_count = 0
        # The name and attributes of each open element, above a sentinel for the document.
        self._element_stack: list[tuple[str, dict[str, str]]] = [("", {})]
        self._has_group = False
        self._membership_parser = MembershipParser(spool)
        self._text = ""
        self._acl = Acl(url="")
        # Set by each <record>, before the grammar allows any of the elements that use it.
        self._record: RecordBuilder
        parser = self._expat = expat.ParserCreate()
        parser.buffer_text = True
        parser.buffer_size = 1 << 16
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._handle_text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _reject_entity

    @property
    def _location(self) -> str:
        return f"line {self._expat.CurrentLineNumber + self._skipped_line_count}"

    def parse_chunk(self, data: bytes, *, is_last: bool = False) -> None:
        self.size += len(data)
        if self._prolog is not None:
            self._prolog += data
            if len(self._prolog) < _PROLOG_BYTES and not is_last:
                return
            data = self._strip_prolog(self._prolog)
            self._prolog = None
        try:
            if self.size > MAX_FEED_BYTES:
                raise MalformedFeedError(f"a feed may have {MAX_FEED_BYTES:,} bytes at most")
            self._expat.Parse(data, False)
            if is_last or self._is_over_tag_limit():
                self._parse_deferred_input()
            if self._is_over_tag_limit():
                message = f"a tag or comment may have {MAX_TAG_BYTES:,} bytes at most"
                raise MalformedFeedError(message)
            if is_last:
                self._finish_document()
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            hint = f"; {_ERROR_HINTS[cause]}" if cause in _ERROR_HINTS else ""
            raise MalformedFeedError(f"{self._location}: {cause}{hint}") from None
        except (ValueError, LookupError) as error:  # Includes an encoding that expat lacks.
            raise MalformedFeedError(f"{self._location}: {error}") from None

    def close(self) -> None:
        self.parse_chunk(b"", is_last=True)

    def _is_over_tag_limit(self) -> bool:
        unparsed_bytes = self.size - self._expat.CurrentByteIndex
        return unparsed_bytes > MAX_TAG_BYTES + _PROLOG_BYTES

    def _parse_deferred_input(self) -> None:
        """After an incomplete tag, expat parses nothing until its buffer has doubled."""
        self._expat.SetReparseDeferralEnabled(False)
        self._expat.Parse(b"", False)
        self._expat.SetReparseDeferralEnabled(True)

    def _strip_prolog(self, data: bytes) -> bytes:
        """Removes leading whitespace and the DOCTYPE, and keeps the line numbers correct."""
        match = _LEADING_WHITESPACE.match(data)
        if match:
            whitespace = match[0]
            data = data[len(whitespace) :]
            self._skipped_line_count = len(whitespace.splitlines()) - 1
            self._skipped_line_count += whitespace.endswith((b"\n", b"\r"))
        return _DOCTYPE.sub(lambda doctype: doctype[1] + re.sub(rb"[^\r\n]", b"", doctype[2]), data)

    def _finish_document(self) -> None:
        open_element = self._element_stack[-1][0]
        if open_element:
            raise MalformedFeedError(f"the feed is truncated inside <{open_element}>")
        if not (self._has_group or self.is_group_feed):
            # Otherwise a full feed that lost its body would empty its datasource.
            message = "the feed has no <group>" if self.size else "the feed is empty"
            raise MalformedFeedError(message)
        self._expat.Parse(b"", True)

    def _start_element(self, name: str, raw_attributes: dict[str, str]) -> None:
        name = name.lower()
        parent, parent_attributes = self._element_stack[-1]
        attributes = validate_element(name, parent, raw_attributes)
        self._element_stack.append((name, attributes))
        self._text = ""
        self.is_group_feed |= name == "xmlgroups"
        if name == "record":
            self._start_record(attributes, parent_attributes.get("action"))
        elif name == "meta":
            self._record.add_metadata(attributes)
        elif name == "content":
            self._record.content = self._record.content or ContentDecoder(self._max_content_bytes)
            self._record.content.begin_element(attributes.get("encoding", ""))
        elif name == "metadata":
            self._record.entry.keeps_acl |= attributes.get("overwrite-acls") == "false"
        elif name == "acl" and parent == "record":
            self._start_inline_acl(attributes)
        elif name == "acl":
            url = parse_feed_url(get_required_attribute(attributes, "url", name))
            self._acl = acls.create_acl(url, attributes, is_inline=False)

    def _start_record(self, attributes: Mapping[str, str], group_action: str | None) -> None:
        self._record = RecordBuilder(attributes, group_action)
        date = attributes.get("last-modified")
        if date and not self._record.entry.modified_at and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(
                f"{self._location}: last-modified {date[:50]!r} is not a date, and is ignored"
            )

    def _start_inline_acl(self, attributes: Mapping[str, str]) -> None:
        entry = self._record.entry
        if entry.acl or ("url" in attributes and parse_feed_url(attributes["url"]) != entry.url):
            raise MalformedFeedError("a record may contain one <acl>, for its own URL")
        entry.acl = self._acl = acls.create_acl(entry.url, attributes, is_inline=True)

    def _handle_text(self, text: str) -> None:
        name = self._element_stack[-1][0]
        if name == "content":
            assert self._record.content
            self._record.content.decode_text(text)
        elif name in _TEXT_ELEMENTS:
            self._text = (self._text + text).lstrip()[:_MAX_TEXT_LENGTH]
        elif not text.isspace():
            raise MalformedFeedError(f"there is unexpected text in <{name}>")

    def _end_element(self, _name: str) -> None:
        name, attributes = self._element_stack.pop()
        parent, parent_attributes = self._element_stack[-1]
        if self.is_group_feed:
            self._membership_parser.end_element(name, parent, attributes, self._text)
        elif name == "record":
            self._record.write_entry(self._spool)
        elif name == "content":
            assert self._record.content
            self._record.content.end_element()
        elif name == "principal":
            acls.add_principal(self._acl, attributes, self._text)
        elif name == "acl" and parent == "group":
            drops_acl = parent_attributes.get("action") == "delete"
            acl = None if drops_acl else self._acl
            self._spool.add_entry(FeedEntry(url=self._acl.url, acl=acl, drops_acl=drops_acl))
        elif name == "group":
            self._has_group = True
        elif parent == "header":
            value = self._text.strip()
            if self.header.setdefault(name, value) != value:
                raise MalformedFeedError(f"the feed has two different <{name}> elements")


def _reject_entity(name: str, *_: object) -> None:
    raise MalformedFeedError(f"the entity &{name[:50]}; is not allowed; replace it with its text")
