"""The `stranded` report: indexed pages that no start URL or sitemap leads to any more."""

from ..graph.crawl_graph_builder import get_crawl_graph
from ..projection.snapshot import ProjectionSnapshot
from ..reports.definition import ListReport
from ..reports.filters import UrlFilter
from ..reports.pagination import KeyedRows, decode_cursor
from ..reports.parameters import FilterParameters
from .forecast import Baseline
from .results import StrandedPage


def list_stranded_pages(
    snapshot: ProjectionSnapshot, parameters: FilterParameters
) -> KeyedRows[StrandedPage]:
    url_filter = UrlFilter(snapshot, parameters)
    (after_url,) = decode_cursor(parameters.after, str) or ("",)
    graph = get_crawl_graph(snapshot, allow_stale=True)
    for url in graph.get_urls(Baseline(snapshot, graph).stranded):
        record = url_filter.get_record(url) if url > after_url else None
        if not record or not record.indexed:
            continue
        title = record.metadata.title if record.metadata else ""
        referrer_record = snapshot.get_record(record.referrer)
        page = StrandedPage(
            url=url,
            title=title or None,
            referrer=record.referrer or None,
            referrer_reason=referrer_record.reason if referrer_record else None,
        )
        yield (url,), page


STRANDED_PAGES = ListReport(
    description="list indexed pages that no start URL or sitemap leads to any more",
    parameter_type=FilterParameters,
    row_type=StrandedPage,
    function=list_stranded_pages,
    template="stranded.html",
)
