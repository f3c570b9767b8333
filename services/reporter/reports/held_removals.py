"""The hosts whose removals from the index the circuit breaker holds."""

from msgspec import Struct

from ..projection.snapshot import ProjectionSnapshot
from .definition import ListReport
from .pagination import KeyedRows, decode_cursor
from .parameters import ListParameters
from .url_rows import format_rfc3339


class HeldRemovalRow(Struct):
    host: str
    held: int
    indexed: int
    since: str | None
    needs_confirmation: bool
    withheld: int
    released: bool


def get_held_removals(snapshot: ProjectionSnapshot) -> list[HeldRemovalRow]:
    hosts = snapshot.list_host_statuses("is_holding")
    return [
        HeldRemovalRow(
            host=host.host,
            held=host.held_count,
            indexed=host.indexed_count,
            since=format_rfc3339(host.held_since),
            needs_confirmation=host.breaker_state == "raised",
            withheld=host.withheld_count,
            released=host.is_released,
        )
        for host in sorted(hosts, key=lambda host: host.host)
    ]


def list_held_removals(
    snapshot: ProjectionSnapshot, parameters: ListParameters
) -> KeyedRows[HeldRemovalRow]:
    (last_host,) = decode_cursor(parameters.after, str) or ("",)
    return (((row.host,), row) for row in get_held_removals(snapshot) if row.host > last_host)


HELD_REMOVALS = ListReport(
    description="list the hosts whose removals are held, or confirm them",
    parameter_type=ListParameters,
    row_type=HeldRemovalRow,
    function=list_held_removals,
)
