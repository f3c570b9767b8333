"""Records the time series of URL counts for the progress chart and the fetch rate."""

import math
import time

from ...common.model.reasons import REASONS
from .host_writer import SELECT_FETCH_COUNT
from .tables import ROOT_PARENT, ProjectionTables

_INTERVAL_SECONDS, _IDLE_INTERVAL_SECONDS = 0.5, 5.0
_MAX_SAMPLES = 600
# Downsampling keeps this many of the latest samples, from which the fetch rate is computed.
_RECENT_SAMPLE_COUNT = 20
_CRAWLED_REASONS = ", ".join(
    repr(name) for name, info in REASONS.items() if info.status == "crawled"
)


class ProgressSampler:
    def __init__(self, tables: ProjectionTables) -> None:
        self._tables = tables
        self._sampled_at = -math.inf

    def sample_if_due(self, round_number: int, *, is_idle: bool) -> None:
        now = time.monotonic()
        if now >= self._sampled_at + (_IDLE_INTERVAL_SECONDS if is_idle else _INTERVAL_SECONDS):
            self._sampled_at = now
            write_progress_sample(self._tables, round_number)


def write_progress_sample(tables: ProjectionTables, round_number: int) -> None:
    """Deletes the samples of other rounds, and downsamples if there are over _MAX_SAMPLES."""
    with tables.database.begin_transaction() as db:
        now = time.time()
        db.execute("DELETE FROM samples WHERE round != ? OR at > ?", [round_number, now])
        db.execute(
            f"""INSERT OR REPLACE INTO samples SELECT ?, ?, total(urls),
                total(urls) FILTER (WHERE reason IN ({_CRAWLED_REASONS})), ({SELECT_FETCH_COUNT})
                FROM folders JOIN classes ON id = class WHERE parent = ?""",
            [now, round_number, round_number, ROOT_PARENT],
        )
        rows = db.execute("SELECT at FROM samples ORDER BY at")
        timestamps = [timestamp for (timestamp,) in rows]
        if len(timestamps) > _MAX_SAMPLES:
            dropped = [(timestamp,) for timestamp in _select_dropped_samples(timestamps)]
            db.executemany("DELETE FROM samples WHERE at = ?", dropped)


def _select_dropped_samples(timestamps: list[float]) -> set[float]:
    """Keeps the first sample in each of _MAX_SAMPLES / 2 time buckets, and the recent ones."""
    start = timestamps[0]
    bucket_width = (timestamps[-1] - start) / (_MAX_SAMPLES / 2)
    first_by_bucket = {(value - start) // bucket_width: value for value in reversed(timestamps)}
    return set(timestamps[:-_RECENT_SAMPLE_COUNT]) - set(first_by_bucket.values())
