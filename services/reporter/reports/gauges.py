"""The status as Prometheus gauges, which are computed at each scrape."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from prometheus_client.core import GaugeMetricFamily

from ...common.errors import UnavailableError
from ...common.model.reasons import REASONS
from ...common.model.stage_latency import BOTTLENECKS
from ...common.system.data_directory import DataDirectory
from ..projection.snapshot import NoReportsError, ProjectionSnapshot
from .status import STATES, get_status


def collect_gauges(data_directory: DataDirectory) -> list[GaugeMetricFamily]:
    """Returns no gauges while there are no reports: zeros would look like an emptied index."""
    try:
        with closing(ProjectionSnapshot(data_directory)) as snapshot:
            status = get_status(snapshot)
    except NoReportsError, UnavailableError:
        return []
    urls = GaugeMetricFamily("crawlsight_urls", "Known URLs.", labels=["status", "reason"])
    for reason, info in REASONS.items():
        urls.add_metric([info.status, reason], status.reasons.get(reason, 0))
    held_counts = {"checking": 0, "needs_confirmation": 0}
    for row in status.held_removals:
        held_counts["needs_confirmation" if row.needs_confirmation else "checking"] += row.held
    states = _encode_one_hot(STATES, status.state)
    limits = _encode_one_hot(BOTTLENECKS, status.limited_by)
    size = _measure_directory(data_directory.reports_directory)
    runaway_count = len(status.runaway)
    return [
        urls,
        _build_family("crawlsight_crawl_state", "1 for the crawl's state.", "state", states),
        _build_family("crawlsight_limited_by", "1 for what limits the crawl.", "limit", limits),
        _build_family(
            "crawlsight_held_removals", "Removed pages still held.", "state", held_counts
        ),
        GaugeMetricFamily("crawlsight_index_documents", "Pages in the index.", status.indexed),
        GaugeMetricFamily("crawlsight_index_bytes", "Size of the search index and reports.", size),
        GaugeMetricFamily("crawlsight_runaway_prefixes", "Runaway prefixes.", runaway_count),
    ]


def _encode_one_hot(choices: Iterable[str], selected: str | None) -> dict[str, int]:
    return {choice: int(choice == selected) for choice in choices}


def _build_family(
    name: str, description: str, label: str, values: Mapping[str, int]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, description, labels=[label])
    for label_value, value in values.items():
        family.add_metric([label_value], value)
    return family


def _measure_directory(directory: Path) -> int:
    size = 0
    for path in directory.rglob("*"):
        # A concurrent merge of the search index deletes files.
        with suppress(FileNotFoundError):
            size += path.stat().st_size if path.is_file() else 0
    return size
