"""The prefixes with a runaway alarm. diet/runaway_monitor.py raises and clears the alarms."""

import sqlite3
from collections.abc import Sequence

from msgspec import Struct

from ...common.model.urls import PREFIX_END
from ..projection.snapshot import ProjectionSnapshot
from .url_rows import format_rfc3339

ALARMS_PROPERTY = "runaway"
# An alarm needs this many queued URLs, and stays active while half as many remain.
MIN_QUEUED_URLS = 100


class RunawayAlarm(Struct, kw_only=True):
    prefix: str
    crawler: str
    since: float
    # The number of recently fetched pages that were sampled, and of those with no new content.
    sampled: int
    stale: int
    example: str


class RunawayRow(Struct):
    prefix: str
    crawler: str
    since: str | None
    queued: int
    sampled: int
    stale: int
    example: str


def build_url_range_query(reasons: Sequence[str]) -> str:
    """Returns an index-only query for the URLs with these reasons between two bound values."""
    return f"""SELECT url FROM urls INDEXED BY urls_by_class WHERE url >= ? AND url < ? AND class IN
               (SELECT id FROM classes WHERE reason IN ({", ".join(map(repr, reasons))}))"""


def count_queued_urls(connection: sqlite3.Connection, prefix: str, limit: int = -1) -> int:
    select = f"SELECT count(*) FROM ({build_url_range_query(['waiting'])} LIMIT ?)"
    return int(connection.execute(select, [prefix, prefix + PREFIX_END, limit]).fetchone()[0])


def is_alarm_active(connection: sqlite3.Connection, alarm: RunawayAlarm) -> bool:
    return count_queued_urls(connection, alarm.prefix, MIN_QUEUED_URLS) >= MIN_QUEUED_URLS / 2


def _list_active_alarms(snapshot: ProjectionSnapshot) -> list[RunawayAlarm]:
    """Checks each alarm again, because its queue may have drained since the reporter's check."""
    alarms = snapshot.tables.get_property(ALARMS_PROPERTY, list[RunawayAlarm]) or []
    with snapshot.tables.database.borrow_connection() as connection:
        return [alarm for alarm in alarms if is_alarm_active(connection, alarm)]


def list_runaway_prefixes(snapshot: ProjectionSnapshot, crawler: str | None = None) -> list[str]:
    alarms = _list_active_alarms(snapshot)
    return [alarm.prefix for alarm in alarms if crawler in (None, alarm.crawler)]


def describe_runaway_alarms(snapshot: ProjectionSnapshot) -> list[RunawayRow]:
    alarms = _list_active_alarms(snapshot)
    with snapshot.tables.database.borrow_connection() as connection:
        return [
            RunawayRow(
                prefix=alarm.prefix,
                crawler=alarm.crawler,
                since=format_rfc3339(alarm.since),
                queued=count_queued_urls(connection, alarm.prefix),
                sampled=alarm.sampled,
                stale=alarm.stale,
                example=alarm.example,
            )
            for alarm in alarms
        ]
