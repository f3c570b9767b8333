"""The six URL counts that the status, the tree, collections and datasources share."""

from collections import Counter
from collections.abc import Iterable

from ...common.model.reasons import REASONS
from ..projection.snapshot import UrlClass

COUNT_FIELDS = ("found", "crawled", "errors", "excluded", "queued", "indexed")


def get_count_increments(reason: str, is_indexed: bool, url_count: int) -> dict[str, int]:
    """Returns what url_count URLs with this reason add to the counts."""
    status = REASONS[reason].status
    status_field = "errors" if status == "error" else status
    return {"found": url_count, status_field: url_count, "indexed": url_count * is_indexed}


def sum_class_counts(url_classes: Iterable[UrlClass]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for each in url_classes:
        counts.update(get_count_increments(each.reason, each.is_indexed, each.url_count))
    return {name: counts[name] for name in COUNT_FIELDS}
