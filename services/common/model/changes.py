"""The events of the `changes` topic, which the frontier publishes to reporters and sinks."""

from typing import Literal

from msgspec import field

from .crawl_state import CrawlState
from .feeds import Acl, Datasource
from .record import UrlRecord
from .run import Run
from .value import Value, encode_json

# `Change.reason` of a URL whose record a purge has deleted.
PURGED = "purged"


class HostStatus(Value, kw_only=True):
    """The state of one host's queues, for reports."""

    host: str
    version: int
    # `fetch_count` is the number of page results applied during this `CrawlState.round`.
    round: int = 0
    fetch_count: int = field(name="fetched", default=0)
    queued_count: int = field(name="queued", default=0)
    in_flight: list[str] = []
    not_before: float = 0.0
    delay: float = 0.0
    lease_count: int = field(name="leases", default=0)
    # The host returned 429 or 503, and gets one request at a time until it recovers.
    is_throttled: bool = field(name="is_strained", default=False)
    # Why its queued URLs last failed without a request.
    outage_reason: str = field(name="down", default="")
    outage_until: float = field(name="down_until", default=0.0)
    robots_read_at: float = 0.0
    crawlers: list[str] = []
    indexed_count: int = field(name="indexed", default=0)
    # The removals that its RemovalCircuitBreaker holds. In state "raised", an operator decides.
    held_count: int = field(name="held", default=0)
    held_since: float = 0.0
    breaker_state: Literal["", "checking", "raised"] = field(name="hold", default="")
    # A manual recrawl triggered the breaker's check, which has the same priority.
    is_check_manual: bool = field(name="is_check_asked", default=False)
    # Held pages whose text is withheld, and whether an operator has released such text.
    withheld_count: int = 0
    is_released: bool = False


class Change(Value, kw_only=True):
    """The status of a URL. `record` is its stored row: JSON without the default values."""

    url: str
    version: int
    status: str
    reason: str
    indexed: bool
    secured: bool
    # As Avro fields, its sixty values would cost a tenth of a crawl's time to encode and decode.
    record: str


def create_change(record: UrlRecord, record_json: str = "") -> Change:
    """`record_json` is the encoded `record`, if the caller already has it.

    A withheld page loses its title, and has `indexed` false so that every sink deletes it.
    """
    if record.withheld:
        record_json = encode_json(record.copy_as_withheld())
    return Change(
        url=record.url,
        version=record.version,
        status=record.status,
        reason=record.reason,
        indexed=record.indexed and not record.withheld,
        secured=record.secured,
        record=record_json or encode_json(record),
    )


def create_deletion(url: str, version: int) -> Change:
    """Returns the change that announces a purged record."""
    return create_change(UrlRecord(url=url, version=version, status="excluded", reason=PURGED))


class Changes(Value, kw_only=True):
    """Complete rows that changed. A row may arrive twice or late: keep the greatest version."""

    records: list[Change] = []
    hosts: list[HostStatus] = []
    crawl_state: CrawlState | None = field(name="plan", default=None)
    ended_runs: list[Run] = []
    acls: list[Acl] = []
    datasources: list[Datasource] = []
