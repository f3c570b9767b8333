"""The parts of a URL record that a feed or a connector supplies."""

from msgspec import field

from .value import Value


class FeedAttributes(Value, kw_only=True):
    """The attributes of a URL in the last feed that named it."""

    datasource: str
    feed_type: str
    feed_number: int = field(name="feed")
    display_url: str = ""
    # The key of the blob with its MetadataFields.
    metadata_key: str = field(name="metadata", default="")
    is_secured: bool = False
    auth_method: str = ""
    # The URL is fetched once, and never revisited.
    crawl_once: bool = field(name="is_once", default=False)
    is_deleted: bool = False


class ConnectorState(Value, kw_only=True):
    """The attributes of a URL in a connector's latest response headers."""

    is_secured: bool = False
    # Why the headers could not be parsed, in which case nobody may read the document.
    error: str = ""
    display_url: str = ""
    crawl_once: bool = False
    has_metadata: bool = False
