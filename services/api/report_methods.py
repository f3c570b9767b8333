"""The Client's methods that read. Keyword arguments have the names of the routes' parameters."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast

from ..common.errors import UsageError
from ..reporter.reports.definition import BaseListReport
from ..reporter.reports.pagination import Page
from ..reporter.reports.parameters import Parameters
from .registry import convert_parameters, load_report
from .transport import Transport

if TYPE_CHECKING:
    from . import types


class UrlFilters(TypedDict, total=False):
    """The keyword form of FilterParameters."""

    prefix: str
    status: Sequence[str]
    not_status: Sequence[str]
    reason: Sequence[str]
    not_reason: Sequence[str]
    collection: str
    links_to: str
    public: bool
    datasource: str


def _build_parameters(name: str, values: dict[str, Any], *, is_list: bool) -> Parameters:
    report = load_report(name)
    if isinstance(report, BaseListReport) != is_list:
        method = "get_report" if is_list else "list_rows or get_page"
        raise UsageError(f"Read the report {name!r} with {method}")
    parameters: Parameters = convert_parameters(values, report.parameter_type)
    return parameters


class ReportMethods:
    """A generator reads one consistent snapshot, and holds it until it is exhausted or closed."""

    _transport: Transport

    def get_report(self, name: str, /, **parameters: Any) -> Any:
        """Returns the result of any registered report that is not a list."""
        return self._transport.get_report(name, _build_parameters(name, parameters, is_list=False))

    def list_rows(self, name: str, /, **parameters: Any) -> Generator[Any]:
        """Yields all rows of any registered list."""
        return self._transport.list_rows(name, _build_parameters(name, parameters, is_list=True))

    def get_page(self, name: str, /, **parameters: Any) -> Page[Any]:
        """Returns one page of any registered list. Pass its `next` as `after` for the next."""
        return self._transport.get_page(name, _build_parameters(name, parameters, is_list=True))

    def get_status(self, *, collection: str = "") -> types.Status:
        return cast("types.Status", self.get_report("status", collection=collection))

    def get_overview(self, *, collection: str = "") -> types.Overview:
        return cast("types.Overview", self.get_report("overview", collection=collection))

    def get_crawlers(self, *, crawler: str = "") -> types.CrawlersReport:
        """`crawler` selects among the runs."""
        return cast("types.CrawlersReport", self.get_report("crawlers", crawler=crawler))

    def explain_url(self, url: str) -> types.UrlExplanation:
        return cast("types.UrlExplanation", self.get_report("why", url=url))

    def get_document(self, url: str, *, include_secured: bool = False) -> types.DocumentRow:
        """Raises NotFoundError, with the reason, for a URL that has no document."""
        document = self.get_report("document", url=url, include_secured=include_secured)
        return cast("types.DocumentRow", document)

    def list_documents(
        self, *, include_secured: bool = False, sort: str = "", **filters: Unpack[UrlFilters]
    ) -> Generator[types.DocumentRow]:
        return self.list_rows("documents", include_secured=include_secured, sort=sort, **filters)

    def search(
        self,
        query: str,
        *,
        collection: str = "",
        prefix: str = "",
        user: str = "",
        group: Sequence[str] = (),
    ) -> Generator[types.SearchHit]:
        """With `user` or `group`, it also finds the secured pages that they may read."""
        return self.list_rows(
            "search", q=query, collection=collection, prefix=prefix, user=user, group=group
        )

    def list_urls(
        self, *, sort: str = "", **filters: Unpack[UrlFilters]
    ) -> Generator[types.UrlRow]:
        return self.list_rows("urls", sort=sort, **filters)

    def count_urls(self, **filters: Unpack[UrlFilters]) -> int:
        return int(self.get_report("exports", **filters).total)

    def list_tree_level(
        self, *, sort: str = "", **filters: Unpack[UrlFilters]
    ) -> Generator[types.TreeRow]:
        return self.list_rows("tree", sort=sort, **filters)

    def list_broken_links(self, **filters: Unpack[UrlFilters]) -> Generator[types.BrokenLinkRow]:
        return self.list_rows("broken", **filters)

    def list_redirect_chains(
        self, **filters: Unpack[UrlFilters]
    ) -> Generator[types.RedirectChainRow]:
        return self.list_rows("redirects", **filters)

    def list_duplicate_groups(
        self, **filters: Unpack[UrlFilters]
    ) -> Generator[types.DuplicateGroupRow]:
        return self.list_rows("duplicates", **filters)

    def list_stranded_pages(self, **filters: Unpack[UrlFilters]) -> Generator[types.StrandedPage]:
        return self.list_rows("stranded", **filters)

    def list_hosts(self, **filters: Unpack[UrlFilters]) -> Generator[types.HostRow]:
        return self.list_rows("hosts", **filters)

    def count_content_types(self, **filters: Unpack[UrlFilters]) -> types.ContentTypeCounts:
        return cast("types.ContentTypeCounts", self.get_report("types", **filters))

    def list_collections(self) -> list[types.CollectionRow]:
        return list(self.get_report("collections").rows)

    def list_datasources(self, *, datasource: str = "") -> Generator[types.DatasourceRow]:
        return self.list_rows("feeds", datasource=datasource)

    def list_runs(self, *, crawler: str = "") -> Generator[types.RunRow]:
        return self.list_rows("runs", crawler=crawler)

    def list_schedules(self) -> Generator[types.ScheduleRow]:
        return self.list_rows("schedule")

    def list_held_removals(self) -> Generator[types.HeldRemovalRow]:
        return self.list_rows("removals")

    def get_diet(self) -> types.DietReport:
        return cast("types.DietReport", self.get_report("diet"))

    def simulate_rules(
        self,
        *,
        do_not_crawl: Sequence[str] = (),
        no_index: Sequence[str] = (),
        strip_parameters: Sequence[str] = (),
    ) -> types.WhatIfResult:
        """The report `whatif`: the effect of adding these values to every crawler."""
        result: types.WhatIfResult | None = self.get_report(
            "whatif",
            do_not_crawl=do_not_crawl,
            no_index=no_index,
            strip_parameters=strip_parameters,
        )
        if result is None:
            raise UsageError("Give a rule to try: do_not_crawl, no_index or strip_parameters")
        return result

    def get_rules(self, *, crawler: str = "") -> types.RuleForm:
        """Returns the settings that edit_rules can change."""
        return cast("types.RuleForm", self.get_report("rules", crawler=crawler))

    def get_config(self) -> dict[str, Any]:
        """Returns the rules in force, in the layout of a configuration file."""
        return self._transport.get_config()

    def get_cached_page(self, url: str) -> types.CachedPage:
        """Raises NotFoundError for a URL without a public copy."""
        return self._transport.get_cached_page(url)

    def get_preview(self, url: str) -> bytes:
        """Returns the PNG of a file's first page, or raises NotFoundError."""
        return self._transport.get_preview(url)
