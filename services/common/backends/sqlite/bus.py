"""The embedded bus: a durable log in SQLite, shared by the processes of one machine."""

import os
import select
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...bus.interface import (
    MAX_POLL_BYTES,
    OPENSEARCH_GROUP,
    REPORTER_GROUP_PREFIX,
    SINK_GROUP_PREFIX,
    ConsumerLag,
    Message,
)
from ...bus.topics import SINGLE_PARTITION_TOPICS, SITE_PARTITIONED_TOPICS, Topic
from ...system.database import Database

# Divides evenly among 1, 2, 3, 4, 6 or 8 workers. One frontier is enough for one machine.
_WORKER_PARTITION_COUNT = 24
_IS_SINK_GROUP = f"reader = '{OPENSEARCH_GROUP}' OR instr(reader, '{SINK_GROUP_PREFIX}') = 1"

# An event's id is its offset. In `readers`, `reader` is a group, and `done` its committed offset.
SCHEMA = """
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT, part INT, body BLOB);
CREATE INDEX events_by_topic ON events (topic, id, part);
CREATE TABLE readers (
    topic TEXT, part INT, reader TEXT, done INT, PRIMARY KEY (topic, part, reader)
) WITHOUT ROWID;
"""


class StaticAssignment(NamedTuple):
    """This process's position in its consumer group, which the supervisor assigns."""

    member_index: int = 0
    member_count: int = 1

    def select_partitions(self, partition_count: int) -> list[int]:
        """Returns a contiguous range, as Kafka's range assignor does."""
        return [
            partition
            for partition in range(partition_count)
            if partition * self.member_count // partition_count == self.member_index
        ]


class WakeupPipe:
    """Wakes a blocked consumer immediately. The poll's timeout covers a missed wakeup."""

    def __init__(self) -> None:
        self._read_fd, self._write_fd = os.pipe()
        os.set_blocking(self._read_fd, False)
        os.set_blocking(self._write_fd, False)

    def fileno(self) -> int:
        return self._read_fd

    def send_wakeup(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._write_fd, b".")

    def clear_wakeups(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._read_fd, 65536)


# For each topic, one pipe for each member of the group that consumes it.
WakeupPipes = Mapping[Topic, Sequence[WakeupPipe]]


class SqliteBus:
    def __init__(
        self,
        database: Database,
        assignment: StaticAssignment | None = None,
        wakeup_pipes: WakeupPipes | None = None,
    ) -> None:
        self.database = database
        self.assignment = assignment or StaticAssignment()
        self.wakeup_pipes = wakeup_pipes or {}

    def get_partition_count(self, topic: Topic) -> int:
        if topic in SINGLE_PARTITION_TOPICS or topic in SITE_PARTITIONED_TOPICS:
            return 1
        return _WORKER_PARTITION_COUNT

    def publish_messages(self, messages: Sequence[Message]) -> None:
        with self.database.begin_transaction() as db:
            db.executemany("INSERT INTO events (topic, part, body) VALUES (?, ?, ?)", messages)
        for topic, partition, _ in messages:
            pipes = self.wakeup_pipes.get(topic)
            if pipes:
                member_index = partition * len(pipes) // self.get_partition_count(topic)
                pipes[member_index].send_wakeup()

    def sync_to_disk(self) -> None:
        self.database.sync_to_disk()

    def create_subscription(self, topics: Sequence[Topic], group: str) -> SqliteSubscription:
        return SqliteSubscription(self, topics, group)

    def get_consumer_lag(self, topics: Sequence[Topic], group: str) -> ConsumerLag:
        with self.database.borrow_connection() as db:
            rows = db.execute(
                f"""SELECT count(*), e.topic, e.part, min(e.id), max(e.id) + 1
                    FROM events e LEFT JOIN readers r
                      ON (r.topic, r.part, r.reader) = (e.topic, e.part, ?)
                    WHERE e.topic IN ({",".join("?" * len(topics))})
                      AND e.id > coalesce(r.done, 0) GROUP BY e.topic, e.part""",
                [group, *topics],
            ).fetchall()
        message_count = sum(count for count, *_ in rows)
        ranges = {(topic, partition): (first, end) for _, topic, partition, first, end in rows}
        return ConsumerLag(message_count, ranges)

    def has_missed_messages(self, topic: Topic, group: str) -> bool:
        """Messages are retained for every registered group, and for no other."""
        query = "SELECT 1 FROM readers WHERE topic = ? AND reader = ?"
        with self.database.borrow_connection() as db:
            return not db.execute(query, [topic, group]).fetchall()

    def scan_messages(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        with self.database.borrow_connection() as db:
            [(last_offset,)] = db.execute("SELECT max(id) FROM events WHERE topic = ?", [topic])
        query = """SELECT id, body FROM events
                   WHERE topic = ? AND id > ? AND id <= ? ORDER BY id LIMIT 16"""
        offset = 0
        while True:
            with self.database.borrow_connection() as db:
                rows = db.execute(query, [topic, offset, last_offset]).fetchall()
            if not rows:
                return
            offset = rows[-1][0]
            yield from rows

    def delete_messages(self, topic: Topic, last_offset: int) -> None:
        with self.database.begin_transaction() as db:
            db.execute("DELETE FROM events WHERE topic = ? AND id <= ?", [topic, last_offset])

    def reset_consumer_groups(self, *, keep_groups: Sequence[str] = ()) -> None:
        """Deletes unconsumed leases, and all groups but the reporter's and `keep_groups`.

        A supervisor calls it at its start. A sink whose group is deleted needs a backfill.
        """
        placeholders = ",".join("?" * len(keep_groups))
        with self.database.begin_transaction() as db:
            db.execute("DELETE FROM events WHERE topic = ?", [Topic.FETCHES])
            db.execute(
                f"""DELETE FROM readers
                    WHERE reader NOT IN ({placeholders}) AND instr(reader, ?) != 1""",
                [*keep_groups, REPORTER_GROUP_PREFIX],
            )

    def close(self) -> None:
        self.database.close()


class SqliteSubscription:
    def __init__(self, bus: SqliteBus, topics: Sequence[Topic], group: str) -> None:
        self._database = bus.database
        self._group = group
        self._wakeup_pipes = {
            bus.wakeup_pipes[topic][bus.assignment.member_index]
            for topic in topics
            if topic in bus.wakeup_pipes
        }
        owned_partitions = [
            (topic, partition)
            for topic in topics
            for partition in bus.assignment.select_partitions(bus.get_partition_count(topic))
        ]
        self.partitions = frozenset(partition for _, partition in owned_partitions)
        self.assignment_epoch = 1
        self._initial_offsets = self._register_group(owned_partitions)
        self._uncommitted_offsets: dict[tuple[str, int], int] = {}
        self._position = 0
        self._poll_query = f"""SELECT id, topic, part FROM events INDEXED BY events_by_topic
            WHERE topic IN ({",".join(f"'{topic}'" for topic in topics)}) AND id > ?
              AND part IN ({",".join(map(str, self.partitions))}) ORDER BY id LIMIT 200"""

    def _register_group(self, partitions: list[tuple[Topic, int]]) -> dict[tuple[str, int], int]:
        """Returns the group's committed offset in each (topic, partition)."""
        group = self._group
        with self._database.begin_transaction() as db:
            if group.startswith(REPORTER_GROUP_PREFIX):
                # A data directory has one reporter, so any other's projection has been deleted.
                delete_others = "DELETE FROM readers WHERE instr(reader, ?) = 1 AND reader != ?"
                db.execute(delete_others, [REPORTER_GROUP_PREFIX, group])
            new_rows = [(topic, partition, group) for topic, partition in partitions]
            db.executemany("INSERT OR IGNORE INTO readers VALUES (?, ?, ?, 0)", new_rows)
            rows = db.execute("SELECT topic, part, done FROM readers WHERE reader = ?", [group])
            return {(topic, partition): offset for topic, partition, offset in rows}

    def poll_messages(self, timeout: float) -> list[Message]:
        if not timeout:
            return self._read_messages()  # Leaves any wakeup for a poll that blocks.
        for pipe in self._wakeup_pipes:
            pipe.clear_wakeups()
        messages = self._read_messages()
        if messages:
            return messages
        ready_pipes, _, _ = select.select(self._wakeup_pipes, [], [], timeout)
        if not ready_pipes:
            self._database.run_idle_checkpoint()
        return self._read_messages()

    def _read_messages(self) -> list[Message]:
        messages: list[Message] = []
        total_bytes = 0
        with self._database.borrow_connection() as db:
            rows = db.execute(self._poll_query, [self._position]).fetchall()
            for offset, topic, partition in rows:
                self._position = offset
                if offset <= self._initial_offsets[topic, partition]:
                    continue
                [(body,)] = db.execute("SELECT body FROM events WHERE id = ?", [offset])
                messages.append(Message(Topic(topic), partition, body))
                self._uncommitted_offsets[topic, partition] = offset
                total_bytes += len(body)
                if total_bytes >= MAX_POLL_BYTES:
                    break
        return messages

    def commit_offsets(self) -> bool:
        """Also deletes what every registered group has committed, so that the log stays small."""
        if not self._uncommitted_offsets:
            return True
        rows = [
            {"topic": topic, "part": partition, "done": offset, "reader": self._group}
            for (topic, partition), offset in self._uncommitted_offsets.items()
        ]
        with self._database.begin_transaction() as db:
            db.executemany(
                """UPDATE readers SET done = :done
                   WHERE (topic, part, reader) = (:topic, :part, :reader)""",
                rows,
            )
            # While only sinks are registered, the reporter has yet to subscribe.
            db.executemany(
                f"""DELETE FROM events WHERE topic = :topic AND part = :part AND id <=
                    (SELECT min(done) FROM readers WHERE topic = :topic AND part = :part
                     GROUP BY part HAVING NOT min({_IS_SINK_GROUP}))""",
                rows,
            )
        self._uncommitted_offsets.clear()
        return True

    def close(self) -> None:
        """A no-op: the bus owns the connection."""
