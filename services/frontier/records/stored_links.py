"""Creates link events from a page's record and stored document."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...common.model.document import LinkKind
from ...common.model.events import Discovery
from ...common.model.record import UrlRecord
from ...common.model.urls import get_directory_prefix, get_request_target
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.signed_urls import is_signed_url
from ...common.store.serialization import DocumentLinks
from ..state.context import StepContext
from ..state.outbox import StepOutput
from ..state.stored_documents import StoredDocuments
from .secured_targets import secures_redirect_target

type UrlPredicate = Callable[[str], bool]


def create_link(page: UrlRecord, url: str, kind: LinkKind, date: float = 0.0) -> Discovery:
    return Discovery(
        url=url,
        kind=kind,
        referrer=page.url,
        # The sitemaps in a sitemap index have the depth of the index.
        depth=page.depth if kind == "sitemap" else page.depth + 1,
        date=date,
        secures_target=page.secured and _is_secret_link(page, url),
    )


def _is_secret_link(page: UrlRecord, url: str) -> bool:
    """A token in a secured target's path also authorizes the rest of its directory."""
    if not page.is_secured_target:
        return is_signed_url(url)
    directory = get_directory_prefix(page.url)
    is_in_directory = url.startswith(directory) and get_request_target(directory) != "/"
    return is_in_directory or is_signed_url(url)


def list_page_links(
    policy: CrawlPolicy,
    page: UrlRecord,
    document_links: DocumentLinks,
    url_filter: UrlPredicate | None = None,
) -> Iterator[Discovery]:
    """Yields the page's redirect, and those of `document_links` that `url_filter` accepts."""
    if page.redirect_target and page.reason != "redirect_loop":
        yield Discovery(
            url=page.redirect_target,
            kind="redirect" if page.source == "file" else "link",
            referrer=page.url,
            depth=page.depth,
            secures_target=secures_redirect_target(policy, page),
        )
    for kind, urls in document_links.items():
        # Its canonical and its redirect target have registered the page already.
        link_kind = "link" if kind in ("canonical", "redirect") else kind
        for url in filter(url_filter, urls) if url_filter else urls:
            yield create_link(page, url, link_kind)


@dataclass(slots=True)
class LinkResender:
    context: StepContext
    documents: StoredDocuments
    output: StepOutput

    def resend_links(self, page: UrlRecord, url_filter: UrlPredicate | None = None) -> None:
        """Discovers a fetched page's links again, from its stored document.

        They go over the bus even within a partition, so that one step does not walk a whole site.
        """
        metadata = page.metadata
        document_links: DocumentLinks = {}
        if metadata and metadata.outlink_count:
            document_links = self.documents.load_links([metadata]).get(metadata.document_key, {})
        links = list_page_links(self.context.policy, page, document_links, url_filter)
        self.output.outbox.discoveries += links
