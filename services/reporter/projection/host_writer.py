"""Writes each host's status and robots.txt, and the runs that have ended."""

from collections import Counter
from collections.abc import Iterable

from ...common.model.changes import HostStatus
from ...common.model.run import Run
from ...common.model.value import encode_json
from ...common.store.interface import Store
from ...common.store.shared_rows import load_robots
from ...common.system.database import select_by_keys
from .tables import ProjectionTables

SELECT_FETCH_COUNT = "SELECT coalesce(sum(fetched), 0) FROM fetch_counts WHERE round = ?"
_SELECT_OLD_COUNTS = """SELECT host, version, json_extract(status, '$.round'),
                               json_extract(status, '$.fetched') FROM hosts WHERE host"""


def write_hosts(tables: ProjectionTables, store: Store, hosts: Iterable[HostStatus]) -> None:
    latest = {status.host: status for status in sorted(hosts, key=lambda status: status.version)}
    robots_rows = _load_changed_robots(tables, store, latest)
    with tables.database.begin_transaction() as db:
        db.executemany("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", robots_rows)
        fetch_count_deltas: Counter[int] = Counter()
        old_rows = select_by_keys(db, _SELECT_OLD_COUNTS, list(latest))
        for host, old_version, old_round, old_count in old_rows:
            if old_version >= latest[host].version:
                del latest[host]
            else:
                fetch_count_deltas[old_round or 0] -= old_count or 0
        for status in latest.values():
            fetch_count_deltas[status.round] += status.fetch_count
        db.executemany(
            """INSERT INTO hosts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
               SET (version, is_busy, is_holding, status) = (?2, ?3, ?4, ?5)""",
            map(_build_host_row, latest.values()),
        )
        db.executemany(
            """INSERT INTO fetch_counts VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET fetched = fetched + ?2""",
            fetch_count_deltas.items(),
        )


def _build_host_row(status: HostStatus) -> tuple[str, int, bool, bool, str]:
    is_busy, is_holding = bool(status.in_flight), bool(status.breaker_state)
    return status.host, status.version, is_busy, is_holding, encode_json(status)


def _load_changed_robots(
    tables: ProjectionTables, store: Store, hosts: dict[str, HostStatus]
) -> list[tuple[str, float, str]]:
    with tables.database.borrow_connection() as db:
        read_at = dict(select_by_keys(db, "SELECT host, read_at FROM robots WHERE host", [*hosts]))
    # The test is != and not >, because the clock may have gone back between two fetches.
    origins = [name for name, host in hosts.items() if host.robots_read_at != read_at.get(name, 0)]
    texts = load_robots(store, origins)
    return [(origin, hosts[origin].robots_read_at, texts.get(origin, "")) for origin in origins]


def write_runs(tables: ProjectionTables, runs: Iterable[Run]) -> None:
    rows = [(run.number, run.crawler, encode_json(run)) for run in runs]
    if rows:
        with tables.database.begin_transaction(synced=True) as db:
            db.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", rows)
