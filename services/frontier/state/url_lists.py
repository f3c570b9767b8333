"""Long URL lists, stored as numbered chunks so that no row grows and no read is a scan."""

from ...common.store.interface import Store, Table
from .write_back_cache import WriteBackCache

URLS_PER_CHUNK = 100


class UrlLists(WriteBackCache[list[str]]):
    """The caller stores each list's length."""

    def __init__(self, store: Store, partition_number: int, table: Table) -> None:
        super().__init__(store, partition_number, table, list[str])

    def append_url(self, list_name: str, length: int, url: str) -> int:
        """Returns the new length."""
        key = _format_chunk_key(list_name, length)
        chunk = (self.get_row(key) or []) if length % URLS_PER_CHUNK else []
        chunk.append(url)
        self.put_row(key, chunk)
        return length + 1

    def pop_url(self, list_name: str, length: int) -> str | None:
        """Removes the last URL. Returns None if its chunk was deleted."""
        key = _format_chunk_key(list_name, length - 1)
        chunk = self.get_row(key) or []
        self.put_row(key, chunk[:-1] or None)
        return chunk[-1] if chunk else None

    def read_urls(self, list_name: str, start: int, stop: int) -> list[str]:
        offset = start % URLS_PER_CHUNK
        chunk_starts = range(start - offset, stop, URLS_PER_CHUNK)
        chunks = self.list_rows([_format_chunk_key(list_name, index) for index in chunk_starts])
        urls = [url for chunk in chunks for url in chunk]
        return urls[offset : offset + stop - start]

    def delete_chunks(self, list_name: str, start: int, stop: int) -> None:
        """Deletes every chunk that holds an index in `range(start, stop)`."""
        for index in range(start - start % URLS_PER_CHUNK, stop, URLS_PER_CHUNK):
            self.put_row(_format_chunk_key(list_name, index), None)

    def delete_consumed_chunks(self, list_name: str, old_head: int, new_head: int) -> None:
        """For a reader that advanced to `new_head`. The chunk that holds `new_head` stays."""
        self.delete_chunks(list_name, old_head, new_head - new_head % URLS_PER_CHUNK)


def _format_chunk_key(list_name: str, index: int) -> str:
    return f"{list_name} {index // URLS_PER_CHUNK}"
