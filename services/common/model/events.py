"""The events of a crawl, and the union of all events. `make schemas` writes their Avro schemas."""

from typing import ClassVar, Literal

from msgspec import field

from .attempt import Attempt
from .changes import Changes
from .commands import Command, Recrawl
from .document import LinkKind
from .document_metadata import DocumentMetadata
from .extraction import ExtractionBatch, ExtractionResultBatch, ExtractionTask
from .feeds import Acl, Feed, FeedBatch, FeedReceipt, FeedResultBatch
from .value import Value

# "probe" requests a URL that cannot exist, to sample the host's error page and test that it is up.
# "guess" requests /sitemap.xml, which gets a record only if it is a sitemap.
# "inspect" is a fetch for `why --live`, which changes no record.
FetchPurpose = Literal["page", "sitemap", "robots", "probe", "guess", "inspect"]
# `LeaseContext.error_page_sample` before the probe's result. The frontier classifies such pages.
UNKNOWN_ERROR_PAGE = "unknown"


class FetchTask(Value, kw_only=True):
    """One URL to fetch."""

    record_name: ClassVar[str] = "Task"

    url: str
    purpose: FetchPurpose = "page"
    crawler: str = ""
    depth: int = 0
    attempt: int = 1
    etag: str = ""
    last_modified: str = ""
    redirect_cycle: list[str] = field(name="cycle", default_factory=list)
    # The key of the URL's current document.
    document_key: str = field(name="document", default="")
    is_record_secured: bool = False
    # Set if that document is from another extractor or rule, and so cannot show a change.
    outdated_document: ExtractionTask | None = None


class LeaseContext(Value, kw_only=True):
    """Identifies a lease. Every event that derives from the lease carries it."""

    record_name: ClassVar[str] = "Terms"

    host: str
    lease_id: int = field(name="number")
    round: int
    rules_version: int = field(name="rules")
    # The crawler that the lease was issued for. Empty for an inspection.
    crawler: str = ""
    # The fingerprint of the host's 200 response for a URL that does not exist.
    error_page_sample: str = field(name="error_page", default="")


class Lease(Value, kw_only=True):
    """About one second of requests to one host. No request starts after `deadline`."""

    context: LeaseContext = field(name="terms")
    deadline: float
    delay: float = 0.0
    # "first" allows the first address that a start URL's host resolves to.
    allowed_addresses: Literal["public", "private", "first"] = field(
        name="addresses", default="public"
    )
    # The time of the last manual recrawl on the host, which cancels any earlier backoff.
    recrawl_requested_at: float = field(name="asked_at", default=0.0)
    tasks: list[FetchTask]


class FetchResponse(Value, kw_only=True):
    """A site's response. The zstd-compressed body is in `body`, or in the blob named by `copy`."""

    record_name: ClassVar[str] = "Response"

    url: str
    purpose: FetchPurpose = "page"
    crawler: str = ""
    depth: int = 0
    attempt: Attempt
    retry_after: float = 0.0
    secured: bool = False
    headers: dict[str, str] = {}
    body: bytes
    body_key: str = field(name="copy", default="")
    # These three are copied from the FetchTask.
    document_key: str = field(name="document", default="")
    is_record_secured: bool = False
    outdated_document: ExtractionTask | None = None


class ResponseBatch(Value, kw_only=True):
    """Some of the responses of one lease."""

    record_name: ClassVar[str] = "Pages"

    context: LeaseContext = field(name="terms")
    sent_at: float
    responses: list[FetchResponse] = []
    # This is the lease's last batch.
    is_last: bool = field(name="done", default=False)
    # The lease's deadline passed before all its tasks had started.
    missed_deadline: bool = field(name="late", default=False)
    # Seconds that the lease waited because its address was at `address_load`.
    address_wait: float = 0.0
    # The kind of address that the host resolved to, if a connection was made.
    network: Literal["", "public", "private"] = ""


class ConnectorUpdate(Value, kw_only=True):
    """The connector headers of one response. A 304 changes only the values that it includes."""

    # In each optional field, None means that the response does not specify it.
    is_secured: bool | None = None
    acl: Acl | None = None
    # If this is set and `acl` is None, the response specifies that the URL has no ACL.
    replaces_acl: bool = False
    error: str = ""
    display_url: str | None = None
    crawl_once: bool | None = None
    has_metadata: bool | None = None
    # For a response without content: the keys of the stored document and of its updated version.
    old_document_key: str = ""
    new_document_key: str = ""
    outlink_count: int = 0


class FetchResult(Value, kw_only=True):
    """The indexer's result for one fetch, or for one member of the archive `container`."""

    record_name: ClassVar[str] = "Result"

    url: str
    purpose: FetchPurpose = "page"
    attempt: Attempt
    metadata: DocumentMetadata | None = field(name="facts", default=None)
    retry_after: float = 0.0
    conversion_ms: int = 0
    robots_txt: str = ""
    container: str = ""
    container_fingerprint: str = ""
    connector: ConnectorUpdate | None = None


class Outlinks(Value, kw_only=True):
    """One page's links of one kind, without those that the indexer has already published."""

    page_url: str = field(name="page")
    kind: LinkKind = "link"
    urls: list[str]
    # The modification time of each URL. Empty if the sitemap or directory listing gives none.
    dates: list[float] = []


class ResultBatch(Value, kw_only=True):
    """Some of the results of one lease. A page's outlinks never precede its result."""

    record_name: ClassVar[str] = "Results"

    context: LeaseContext = field(name="terms")
    results: list[FetchResult] = []
    outlinks: list[Outlinks] = []
    # These four are as in ResponseBatch.
    is_last: bool = field(name="done", default=False)
    missed_deadline: bool = field(name="late", default=False)
    address_wait: float = 0.0
    network: Literal["", "public", "private"] = ""


class Discovery(Value, kw_only=True):
    """A link to a URL."""

    url: str
    kind: LinkKind = "link"
    referrer: str = ""
    depth: int = 0
    redirect_count: int = field(name="redirects", default=0)
    # The modification time in a sitemap or directory listing, or the time of a recrawl request.
    date: float = 0.0
    # `url` is another URL of a page that a feed has secured.
    is_deny_all: bool = field(name="is_closed", default=False)
    # `referrer` is secured and redirects to the URL, or links to it and the URL is signed.
    secures_target: bool = False


class DiscoveryBatch(Value, kw_only=True):
    """URLs for the frontier. Any partition accepts them, and forwards each to its owner."""

    record_name: ClassVar[str] = "Discoveries"

    links: list[Discovery]


class CanonicalResolution(Value, kw_only=True):
    """Tells the owner of `url` whether the page `canonical` is indexed instead of it."""

    record_name: ClassVar[str] = "Deferral"

    url: str
    canonical: str
    is_accepted: bool = field(name="holds")
    # The source has denied access to `canonical`.
    is_denied: bool = False
    # A new extraction of `canonical` caused it, and not a change on its site.
    is_from_extraction: bool = False


class CanonicalResolutionBatch(Value, kw_only=True):
    """Sent by the owner of a canonical page to the owners of its canonical referrers."""

    record_name: ClassVar[str] = "Deferrals"

    resolutions: list[CanonicalResolution] = field(name="deferrals")


class ReachableUrls(Value, kw_only=True):
    """URLs that are reachable from the start URLs. A full crawl drops all others when it ends."""

    record_name: ClassVar[str] = "Reach"

    crawler: str
    generation: int
    urls: list[str]


class Inspection(Value, kw_only=True):
    """Requests an immediate fetch of one URL. It ignores the rules, but obeys robots.txt."""

    url: str
    # Fetch robots.txt again before the URL.
    refreshes_robots: bool = field(name="is_first", default=False)


class DeadLetter(Value, kw_only=True):
    """An event that could not be decoded or applied, with its original bytes."""

    topic: str
    error: str
    body: bytes
    partition: int = 0
    at: float = 0.0
    # The size of the whole event. If it exceeds `len(body)`, the event cannot be replayed.
    size: int = 0


Event = (
    Lease
    | ResponseBatch
    | ResultBatch
    | DiscoveryBatch
    | CanonicalResolutionBatch
    | ReachableUrls
    | Inspection
    | Feed
    | FeedBatch
    | FeedResultBatch
    | FeedReceipt
    | ExtractionBatch
    | ExtractionResultBatch
    | Changes
    | Recrawl
    | Command
    | DeadLetter
)
