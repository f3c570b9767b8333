"""The reports `document` and `documents`."""

from ...common.errors import NotFoundError
from ...common.model.batching import batch_by_size
from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.policy.disclosure import is_withheld
from ...common.store.interface import Store
from ..projection.record_writer import get_representative_url
from ..projection.snapshot import ProjectionSnapshot
from ..reports.definition import StoreListReport, StoreOpener, StoreReport
from ..reports.filters import UrlFilter
from ..reports.lookup import find_near_matches, get_final_record, resolve_record
from ..reports.pagination import KeyedRows, SortKey, decode_cursor
from ..reports.parameters import DocumentListParameters, DocumentParameters
from ..reports.secret_urls import UrlRedactor
from ..reports.url_list import iterate_records
from .document_loader import DocumentLoader, has_document
from .document_rows import DocumentRow

_READ_SECURED_DOCUMENTS = "read secured documents"
# A smaller response counts as this many bytes, which limits the number of records in a batch.
_MIN_RECORD_BYTES = 8192


def get_document(
    snapshot: ProjectionSnapshot, parameters: DocumentParameters, open_store: StoreOpener
) -> DocumentRow:
    include_secured = parameters.include_secured
    if include_secured:
        snapshot.require_operator(_READ_SECURED_DOCUMENTS)
    record = resolve_record(snapshot, parameters.url)
    if not has_document(record, include_secured=include_secured):
        message = f"{record.url} has no document: {_explain_absence(snapshot, record)}"
        raise NotFoundError(UrlRedactor(snapshot, parameters.url).redact_row(message))
    with open_store() as store:
        loader = DocumentLoader(snapshot, store, include_secured=include_secured)
        for row in loader.load_documents([record]):
            return row
    raise NotFoundError("The document of that URL is no longer in the store.")


def _explain_absence(snapshot: ProjectionSnapshot, record: UrlRecord) -> str:
    if is_withheld(record):
        return "it is withheld, because its source denies access"
    if has_document(record, include_secured=True):
        return "it is secured. An operator can read it with --include-secured"
    description = "never seen" if record.status == "unseen" else REASONS[record.reason].description
    indexed_url = _find_indexed_url(snapshot, record)
    if indexed_url:
        return f"{description} ({record.reason}). The indexed URL is {indexed_url}"
    near_matches = find_near_matches(snapshot, record.url)
    if near_matches and near_matches[0].indexed:
        return f"{description} ({record.reason}). A similar URL is indexed: {near_matches[0].url}"
    return f"{description} ({record.reason}). `crawlsight why` has the details"


def _find_indexed_url(snapshot: ProjectionSnapshot, record: UrlRecord) -> str:
    """Follows redirects, duplicates and canonicals. Returns "" if they lead to no indexed URL."""
    visited_urls = set()
    target = get_final_record(snapshot, record.url)
    while target and not target.indexed and target.url not in visited_urls:
        visited_urls.add(target.url)
        target = get_final_record(snapshot, get_representative_url(target))
    return target.url if target and target.indexed and target.url != record.url else ""


def list_documents(
    snapshot: ProjectionSnapshot, parameters: DocumentListParameters, store: Store
) -> KeyedRows[DocumentRow]:
    include_secured = parameters.include_secured
    if include_secured:
        snapshot.require_operator(_READ_SECURED_DOCUMENTS)
    url_filter = UrlFilter(snapshot, parameters)
    url_filter.url_classes = [
        url_class
        for url_class in url_filter.url_classes
        if url_class.is_indexed and (include_secured or not url_class.is_secured)
    ]
    after = decode_cursor(parameters.after, object, str)
    keyed_records = iterate_records(url_filter, parameters.sort or "url", after)
    loader = DocumentLoader(snapshot, store, include_secured=include_secured)
    for batch in batch_by_size(keyed_records, _estimate_size):
        keys_by_url = {record.url: key for key, record in batch}
        for row in loader.load_documents([record for _, record in batch]):
            yield keys_by_url[row.url], row


def _estimate_size(keyed_record: tuple[SortKey, UrlRecord]) -> int:
    metadata = keyed_record[1].metadata
    return max(metadata.size if metadata else 0, _MIN_RECORD_BYTES)


DOCUMENT = StoreReport(
    description="print one document as Markdown",
    parameter_type=DocumentParameters,
    row_type=DocumentRow,
    function=get_document,
    template="document.html",
    is_exclusive=False,
)
DOCUMENTS = StoreListReport(
    description="list the indexed documents",
    parameter_type=DocumentListParameters,
    row_type=DocumentRow,
    function=list_documents,
    page_size=20,
    has_command=False,
)
