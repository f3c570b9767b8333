"""Builds the feed entry of one <record> element from its attributes and children."""

from collections.abc import Mapping

from ..common.model.feeds import FeedEntry, MetadataFields
from ..common.model.timestamps import parse_date
from ..common.policy.feeds.acls import extract_metadata_acl
from ..common.policy.feeds.grammar import MalformedFeedError, get_required_attribute
from ..common.policy.feeds.url_keys import parse_feed_url
from ..common.policy.userinfo import strip_password
from .content_decoder import ContentDecoder, decode_base64
from .spool import FeedSpool

MAX_METADATA_LENGTH = 4_000_000
_METADATA_FIELD_OVERHEAD = 10
_MAX_DISPLAY_URL_LENGTH = 10_000
_MAX_CONTENT_TYPE_LENGTH = 200


class RecordBuilder:
    def __init__(self, attributes: Mapping[str, str], group_action: str | None) -> None:
        """`group_action` is the `action` of the enclosing <group>, which is the default."""
        action = attributes.get("action") or group_action
        auth_method = attributes.get("authmethod", "none")
        self.entry = FeedEntry(
            url=parse_feed_url(get_required_attribute(attributes, "url", "record")),
            action="delete" if action == "delete" else "add",
            auth_method="" if auth_method == "none" else auth_method,
            modified_at=parse_date(attributes.get("last-modified")) or 0.0,
            crawl_immediately=attributes.get("crawl-immediately") == "true",
            crawl_once=attributes.get("crawl-once") == "true",
            content_type=attributes.get("mimetype", "")[:_MAX_CONTENT_TYPE_LENGTH],
        )
        display_url = attributes.get("displayurl")
        if display_url:
            self.entry.display_url = strip_password(display_url[:_MAX_DISPLAY_URL_LENGTH])
        # None until the first <content> element starts.
        self.content: ContentDecoder | None = None
        self._metadata: MetadataFields = {}
        self._metadata_length = 0

    def add_metadata(self, attributes: Mapping[str, str]) -> None:
        """`attributes` are those of a <meta> element."""
        name = get_required_attribute(attributes, "name", "meta")
        value = attributes.get("content", "")
        if "encoding" in attributes:
            name = _decode_attribute(name)
            value = _decode_attribute(value)
        self._metadata_length += len(name) + len(value) + _METADATA_FIELD_OVERHEAD
        if self._metadata_length > MAX_METADATA_LENGTH:
            raise MalformedFeedError(
                f"a record's metadata may have {MAX_METADATA_LENGTH:,} characters at most"
            )
        self._metadata.setdefault(name, []).append(value)

    def write_entry(self, spool: FeedSpool) -> None:
        entry = self.entry
        # Releases the buffer, which may be as large as max_download_size.
        content, self.content = self.content, None
        if entry.action == "delete":
            spool.add_entry(FeedEntry(url=entry.url, action="delete", drops_acl=True))
            return
        entry.acl = extract_metadata_acl(entry.url, self._metadata, entry.acl)
        entry.is_secured = bool(entry.acl or entry.auth_method)
        if content:
            entry.size = len(content.body)
            if content.is_text:
                media_type = entry.content_type.partition(";")[0]
                entry.content_type = f"{media_type}; charset=utf-8"
        body = content.body if content and not content.is_too_large else b""
        spool.add_entry(entry, body, self._metadata)


def _decode_attribute(base64_text: str) -> str:
    encoded = b"".join(base64_text.encode().split())
    return decode_base64(encoded).decode(errors="replace")
