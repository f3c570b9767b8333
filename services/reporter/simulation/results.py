"""The parameters and results of `whatif` and `stranded`. This module does not import NumPy."""

from typing import Annotated

from msgspec import Struct

from ..reports.parameters import Option, Parameters


class WhatIfParameters(Parameters, kw_only=True):
    """The values to add to every crawler's lists. An item may have several lines."""

    do_not_crawl: Annotated[list[str], Option(metavar="PATTERN")] = []
    no_index: Annotated[list[str], Option(metavar="PATTERN")] = []
    strip_parameters: Annotated[list[str], Option(metavar="NAME", flag="--strip-parameter")] = []


class BridgePage(Struct, kw_only=True):
    """A rejected page on the path to orphaned pages."""

    url: str
    # The number of orphaned pages that it links to directly.
    orphans: int


class AlternativeRule(Struct, kw_only=True):
    """Values to put in `setting` instead of do_not_crawl, so that no page is orphaned."""

    setting: str
    values: list[str]


class WhatIfResult(Struct, kw_only=True):
    """`orphaned_urls` is complete. `removed_urls` and `bridge_pages` have at most 100 items."""

    # Indexed pages that leave the index as soon as the rules are applied.
    removed: int
    removed_urls: list[str]
    # Indexed pages that the rules admit, but that a new crawl would no longer reach.
    orphaned: int
    orphaned_urls: list[str]
    orphaned_unfetched: int
    bridges: int
    bridge_pages: list[BridgePage]
    alternative: AlternativeRule | None
    # Duplicates that become the representative of their group.
    promoted: int
    # Indexed pages whose text no indexed page would have.
    lost: int
    # URLs that a new crawl reaches only under the proposed rules.
    added: int
    fetches_before: int
    fetches_after: int
    # Reachable URLs that were never fetched, so their links are unknown.
    unfetched: int
    # When the crawl graph was built, in RFC 3339.
    as_of: str | None


class StrandedPage(Struct, kw_only=True):
    """An indexed page that is no longer reachable from a start URL or a sitemap."""

    url: str
    title: str | None
    referrer: str | None
    referrer_reason: str | None
