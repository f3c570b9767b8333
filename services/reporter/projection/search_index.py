"""The Tantivy indexes: their schema, their tokenizer and their writer.

Secured documents have a separate index. In a shared index, the score of a public page would
reveal how many secured documents contain a word.
"""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import unquote

import tantivy
from tantivy import Filter, Index, SchemaBuilder, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ...common.model.document import Document
from ...common.model.feeds import MetadataFields, choose_title, join_metadata_values
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, get_origin, get_path
from ...common.store.serialization import pack_metadata
from ...common.system.disk_errors import translate_disk_errors
from .record_writer import get_content_keys

_WRITER_HEAP_BYTES = 128_000_000
# Tantivy merges this many segments of one size level. All small segments are on the same level.
_SEGMENTS_PER_MERGE, _SMALL_SEGMENT_DOCUMENTS = 8, 10_000
# Scripts that have no spaces or, like Korean, attach particles to words. Each character becomes a
# token and a query becomes a phrase, which finds any substring without a dictionary.
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f]+"
)
# The lead bytes of those characters in UTF-8.
_LEAD_BYTES = (0xE0, *range(0xE3, 0xEE), 0xEF)
# Ends a token for the tokenizer, and is removed again for display.
TOKEN_SEPARATOR = "\x1f"
# They are separate, so that a word in every page's menu is still found in one page's sidebar.
BOILERPLATE_FIELDS = ("peripheral", "template")


def insert_token_separators(text: str) -> str:
    # Testing for the lead bytes is ten times as fast as the regex search.
    if text.isascii() or not any(map(text.encode().__contains__, _LEAD_BYTES)):
        return text
    return _UNSPACED_SCRIPTS.sub(
        lambda run: f"{TOKEN_SEPARATOR}{TOKEN_SEPARATOR.join(run[0])}{TOKEN_SEPARATOR}", text
    )


def split_boilerplate(document: Document) -> dict[str, str]:
    """Returns the text of each of BOILERPLATE_FIELDS."""
    text, boundary = document.boilerplate_text, document.peripheral_length
    return {"peripheral": text[:boundary], "template": text[boundary:]}


def join_page_metadata(document: Document) -> str:
    """Omits URLs, or the words of a site's host name would match each of its pages."""
    values = (value for values in document.page_metadata.values() for value in values)
    texts = (value for value in values if not value.startswith(WEB_SCHEMES))
    return "; ".join(text for text in dict.fromkeys(texts) if text != document.description)


def create_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    return builder.filter(Filter.lowercase()).filter(Filter.ascii_fold()).build()


def get_index_directory(reports_directory: Path, *, secured: bool) -> Path:
    return reports_directory / ("search-secured" if secured else "search")


def open_index(directory: Path, *, create: bool = False) -> Index:
    with _translate_errors(directory):
        if create:
            directory.mkdir(exist_ok=True)
            index = Index(_build_schema(), str(directory))
        else:
            index = Index.open(str(directory))
    index.register_tokenizer("words", create_analyzer())
    index.config_reader("manual")
    return index


def _build_schema() -> tantivy.Schema:
    builder = SchemaBuilder()
    builder.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("container", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("title", tokenizer_name="words")
    # The main content, and what the document or its feed says of it.
    builder.add_text_field("text", tokenizer_name="words")
    # These have positions too, because every query in an unspaced script is a phrase.
    for field in BOILERPLATE_FIELDS:
        builder.add_text_field(field, tokenizer_name="words")
    builder.add_text_field("site", fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("path", tokenizer_name="words")
    # The result of get_content_keys, by which a search detects an outdated entry.
    builder.add_bytes_field("texts", stored=True)
    builder.add_bytes_field("metadata", stored=True)
    builder.add_bytes_field("fingerprint", stored=True)
    # The stored blob, so that the text is not compressed a second time.
    builder.add_bytes_field("document", stored=True)
    return builder.build()


def _translate_errors(directory: Path) -> AbstractContextManager[None]:
    # Tantivy raises ValueError for every error.
    return translate_disk_errors(directory, ValueError)


def _finish_pending_merges(index: Index) -> None:
    """A merge is aborted when its process exits, so short commands would never finish one."""
    searcher = index.searcher()
    level_count = 1 + (searcher.num_docs // _SMALL_SEGMENT_DOCUMENTS).bit_length()
    if searcher.num_segments > _SEGMENTS_PER_MERGE * (level_count + 1):
        writer = index.writer(_WRITER_HEAP_BYTES, num_threads=1)
        writer.commit()
        writer.wait_merging_threads()


class SearchWriter:
    def __init__(self, reports_directory: Path) -> None:
        self._directory = reports_directory
        self._writers: dict[bool, tantivy.IndexWriter] = {}
        self._open_writer(secured=False)
        if get_index_directory(reports_directory, secured=True).exists():
            self._open_writer(secured=True)

    def _open_writer(self, *, secured: bool) -> tantivy.IndexWriter:
        """Returns the existing writer if there is one."""
        if secured not in self._writers:
            index = open_index(get_index_directory(self._directory, secured=secured), create=True)
            with _translate_errors(self._directory):
                _finish_pending_merges(index)
                self._writers[secured] = index.writer(_WRITER_HEAP_BYTES, num_threads=1)
        return self._writers[secured]

    def remove_document(self, url: str) -> None:
        with _translate_errors(self._directory):
            for writer in self._writers.values():
                writer.delete_documents_by_term("url", url)

    def add_document(
        self, record: UrlRecord, document: Document, blob: bytes, metadata: MetadataFields
    ) -> None:
        assert record.metadata
        entry = tantivy.Document()
        entry.add_text("url", record.url)
        title = choose_title(document, metadata)
        entry.add_text("title", insert_token_separators(title))
        headings = "\n".join(document.headings)
        for text in document.text, document.description, headings, join_page_metadata(document):
            if text:
                entry.add_text("text", insert_token_separators(text))
        for field, text in split_boilerplate(document).items():
            if text:
                entry.add_text(field, insert_token_separators(text))
        entry.add_text("site", get_origin(record.url))
        entry.add_text("path", insert_token_separators(unquote(get_path(record.url))))
        entry.add_bytes("fingerprint", record.metadata.fingerprint.encode())
        entry.add_bytes("texts", get_content_keys(record).encode())
        entry.add_bytes("document", blob)
        if record.container:
            entry.add_text("container", record.container)
        if metadata:
            entry.add_text("text", insert_token_separators(join_metadata_values(metadata)))
            entry.add_bytes("metadata", pack_metadata(metadata))
        writer = self._open_writer(secured=record.secured)
        with _translate_errors(self._directory):
            writer.add_document(entry)

    def commit_indexes(self) -> dict[str, int]:
        """Returns the opstamp of each index's commit, by the name of its directory."""
        with _translate_errors(self._directory):
            return {
                get_index_directory(self._directory, secured=secured).name: writer.commit()
                for secured, writer in self._writers.items()
            }

    def delete_obsolete_segments(self) -> None:
        """Call it after a commit. It waits for running merges, which keep old files in use."""
        for secured in list(self._writers):
            with _translate_errors(self._directory):
                self._writers.pop(secured).wait_merging_threads()
                self._open_writer(secured=secured).garbage_collect_files()

    def close(self) -> None:
        """Releases the writers' locks now, without waiting for merges."""
        self._writers.clear()
