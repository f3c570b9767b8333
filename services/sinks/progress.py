"""A sink's progress. It is read from the bus and the store, so the destination may be down."""

import time
from collections.abc import Callable

import msgspec

from ..common.bus.interface import get_sink_group
from ..common.bus.topics import Topic
from ..common.model.value import Value, encode_json
from ..common.runtime.backend import Backend
from ..common.store.interface import Store, Table

_POLL_INTERVAL_SECONDS = 0.05


class Backfill(Value, kw_only=True):
    """A pass over all stored records, which repairs any change that a sink has missed."""

    # A hash of the destination's identity and of the settings that affect its documents.
    target: str = ""
    record_count: int = msgspec.field(default=0, name="records")
    is_done: bool = False


def load_backfill(store: Store, group: str) -> Backfill:
    row = store.read_rows(Table.SINKS, [group]).get(group)
    return msgspec.json.decode(row, type=Backfill) if row else Backfill()


def save_backfill(store: Store, group: str, backfill: Backfill) -> None:
    store.put_rows(Table.SINKS, {group: encode_json(backfill)})


def wait_until_caught_up(
    backend: Backend,
    sink_name: str,
    should_stop: Callable[[], bool] = lambda: False,
    stall_timeout: float = 20.0,
) -> bool:
    """Returns True once the sink has written every change that was published before the call.

    Returns False once `should_stop` does, or after `stall_timeout` seconds without progress.
    """
    bus, store = backend
    group = get_sink_group(sink_name)
    initial_lag = bus.get_consumer_lag([Topic.CHANGES], group)
    last_progress = None
    deadline = 0.0
    while not should_stop():
        # In this order, since the runner saves a pending backfill before it subscribes or commits.
        lag = bus.get_consumer_lag([Topic.CHANGES], group)
        has_gap = bus.has_missed_messages(Topic.CHANGES, group)
        backfill = load_backfill(store, group)
        if lag.has_caught_up_with(initial_lag) and not has_gap and backfill.is_done:
            return True
        first_offsets = [first_offset for first_offset, _ in lag.offset_ranges.values()]
        if (first_offsets, backfill) != last_progress:
            last_progress = first_offsets, backfill
            deadline = time.monotonic() + stall_timeout
        elif time.monotonic() > deadline:
            break
        time.sleep(_POLL_INTERVAL_SECONDS)
    return False
