"""The cached copy and the preview of one URL, if they pass the access check."""

import re

from ..common.policy.html_parsing import decode_body
from ..reporter.previews.preview_queue import PreviewState
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.cached_copies import load_cached_copies, load_preview_image
from ..reporter.reports.definition import StoreOpener
from ..reporter.reports.lookup import resolve_record
from ..reporter.reports.previews import get_preview_status
from .errors import NotFoundError
from .result_types import CachedPage

# A content security policy does not stop these elements from preconnecting, so they are renamed.
_CONNECTING_TAG = re.compile(
    r"<(?=(?:link|meta|base|i?frame|object|embed|portal)\b)", re.IGNORECASE
)


def load_cached_page(url: str, open_store: StoreOpener, snapshot: ProjectionSnapshot) -> CachedPage:
    record = resolve_record(snapshot, url)
    with open_store() as store:
        copy = next(load_cached_copies(snapshot, store, [record]), None)
    if not copy:
        raise NotFoundError("There is no cached copy of that URL, or it is secured.")
    if not record.metadata or "html" not in record.metadata.content_type:
        return CachedPage("text/plain", copy.document.text)
    content_type = copy.document.headers.get("content-type")
    _, html = decode_body(copy.body, content_type)
    return CachedPage("text/html", _CONNECTING_TAG.sub("<x-", html))


def load_preview(url: str, open_store: StoreOpener, snapshot: ProjectionSnapshot) -> bytes:
    record = resolve_record(snapshot, url)
    if get_preview_status(snapshot, record).status == PreviewState.READY:
        with open_store() as store:
            image = load_preview_image(store, record)
        if image:
            return image
    raise NotFoundError("There is no preview of that URL, or it is secured.")
