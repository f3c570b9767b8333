"""All that the frontier reads from stored documents. It never writes one."""

from collections.abc import Iterable

from ...common.model.document import Document
from ...common.model.document_metadata import DocumentMetadata
from ...common.policy.content_comparison import ComparedPage
from ...common.store.interface import Store
from ...common.store.serialization import DocumentLinks, unpack_document, unpack_links

DOCUMENTS_PER_READ = 100


class StoredDocuments:
    """Each method makes one read, and returns its results by `DocumentMetadata.document_key`.

    A document that was garbage-collected has no entry.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def load_links(self, versions: Iterable[DocumentMetadata]) -> dict[str, DocumentLinks]:
        """Does not decompress or decode the text."""
        return {key: unpack_links(blob) for key, blob in self._read_blobs(versions).items()}

    def load_titles(self, versions: Iterable[DocumentMetadata]) -> dict[str, str]:
        """For pages that became public. The record of a secured page has no title."""
        return {key: document.title for key, document in self.load_documents(versions).items()}

    def load_headers(self, versions: Iterable[DocumentMetadata]) -> dict[str, dict[str, str]]:
        """For the upgrade of records from version 0.1."""
        return {key: document.headers for key, document in self.load_documents(versions).items()}

    def load_compared_pages(self, versions: Iterable[DocumentMetadata]) -> dict[str, ComparedPage]:
        documents = self.load_documents(versions)
        return {key: ComparedPage(document) for key, document in documents.items()}

    def load_documents(self, versions: Iterable[DocumentMetadata]) -> dict[str, Document]:
        """For the comparisons of text in `common.policy`. The caller reads no field."""
        return {key: unpack_document(blob) for key, blob in self._read_blobs(versions).items()}

    def _read_blobs(self, versions: Iterable[DocumentMetadata]) -> dict[str, bytes]:
        keys = list(dict.fromkeys(metadata.document_key for metadata in versions))
        return self._store.get_blobs(keys) if keys else {}
