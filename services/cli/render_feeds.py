"""The text form of a feed's result, and of a datasource."""

from typing import TYPE_CHECKING

from .render import format_count

if TYPE_CHECKING:
    from ..api import types


def _format_feed_counts(feed: types.FeedRow) -> str:
    if feed.groups is not None:
        return format_count(feed.groups, "group")
    counts = {"record": feed.added, "delete": feed.deleted, "access list": feed.acls}
    return ", ".join(format_count(count, noun) for noun, count in counts.items())


def _format_problem(problem: types.FeedProblem) -> str:
    return f"  {problem.url}  ({problem.reason}: {problem.detail or 'not fetched yet'})"


def format_feed_result(feed: types.FeedResult) -> str:
    counts = _format_feed_counts(feed)
    lines = [f"Applied the {feed.feed_type} feed of {feed.datasource}: {counts}."]
    if feed.not_indexed:
        lines.append(f"Not in the index: {feed.not_indexed:,}")
        lines += map(_format_problem, feed.not_indexed_sample or ())
    return "\n".join([*lines, *feed.warnings])


def format_datasource(row: types.DatasourceRow) -> str:
    unindexed_count = row.found - row.indexed - row.deleted
    heading = (
        f"{row.datasource}: {row.indexed:,} indexed ({row.secured:,} secured), "
        f"{unindexed_count:,} not indexed, {row.deleted:,} deleted"
    )
    lines = [heading, *map(_format_problem, row.problems)]
    for feed in row.feeds:
        outcome = feed.error or _format_feed_counts(feed)
        lines.append(
            f"  {feed.received_at}  {feed.feed_type or '':<16}  {feed.state:<7}  {outcome}"
        )
        lines += [f"    {warning}" for warning in feed.warnings]
    return "\n".join([*lines, ""])
