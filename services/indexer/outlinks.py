"""Selects the links of a document that the frontier has yet to receive."""

from collections.abc import Iterator

from ..common.model.batching import batch_by_size
from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.events import UNKNOWN_ERROR_PAGE, FetchResponse, LeaseContext, Outlinks
from .seen_links import SeenLinkCache


def list_outlinks(
    seen_links: SeenLinkCache,
    document: Document,
    metadata: DocumentMetadata,
    response: FetchResponse,
    context: LeaseContext,
) -> Iterator[Outlinks]:
    # The frontier may reject the links of a duplicate page or a soft 404. They are not cached, so
    # that they are sent again if another page has them.
    is_unique = seen_links.add_fingerprints(metadata.template_fingerprint or metadata.fingerprint)
    update_cache = is_unique and metadata.noindex_reason != "soft_404"
    # Without the probe's sample, any page may be a soft 404, so all its links are sent.
    is_classified = context.error_page_sample != UNKNOWN_ERROR_PAGE
    is_secured = response.secured or response.is_record_secured
    for kind, urls in document.links.items():
        # A date can change although its link has been sent, so dated links are always sent.
        dates = document.link_dates
        if kind in ("link", "nofollow", "listed") and is_classified and not dates:
            nofollow = kind == "nofollow"
            urls = seen_links.filter_unseen(
                urls,
                response.depth,
                nofollow=nofollow,
                update_cache=update_cache,
                is_secured=is_secured,
            )
        elif kind == "redirect" or (kind == "canonical" and metadata.canonical):
            continue  # The FetchResult already carries these.
        for url_batch in batch_by_size(urls, len):
            outlinks = Outlinks(page_url=document.url, urls=url_batch)
            outlinks.kind = "link" if kind == "canonical" else kind
            if dates:
                outlinks.dates = [dates.get(url, 0.0) for url in url_batch]
            yield outlinks
