"""Loads the text of stored pages, and indexes its phrases to find what another page adds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ...common.model.record import UrlRecord
from ...common.policy.disclosure import may_disclose_text
from ...common.policy.page_text import PageText, has_digit
from ...common.store.interface import Store
from ...common.store.serialization import unpack_document

# A word that occurs at most this often identifies its page. A frequent word matches by chance.
_MAX_RARE_WORD_COUNT = 3


class StoredText(PageText):
    def __init__(self, record: UrlRecord, title: str, body: str) -> None:
        assert record.metadata
        super().__init__(record.url, title, body)
        self.metadata = record.metadata


def load_texts(store: Store, records: Iterable[UrlRecord], max_length: int) -> Iterator[StoredText]:
    """Skips a text that exceeds `max_length` characters or fails the access check."""
    document_keys = [
        (record, record.metadata.document_key)
        for record in records
        if record.metadata and may_disclose_text(record)
    ]
    blobs = store.get_blobs(list({key for _, key in document_keys}))
    for record, key in document_keys:
        if not blobs.get(key):
            continue
        document = unpack_document(blobs[key])
        # Excluding a page also loses the comments and sidebars that only it has.
        text = document.get_distinctive_text()
        if len(text) <= max_length:
            yield StoredText(record, document.get_own_title(), text)


class PhraseIndex:
    """The words, bigrams and trigrams of several pages."""

    def __init__(self) -> None:
        self._word_counts: Counter[str] = Counter()
        self._bigrams: set[tuple[str, str]] = set()
        self._trigrams: set[tuple[str, ...]] = set()

    def add_words(self, words: Sequence[str]) -> None:
        self._word_counts.update(words)
        self._bigrams.update(pairwise(words))
        self._trigrams.update(zip(words, words[1:], words[2:], strict=False))

    def find_novel_indexes(self, words: Sequence[str]) -> list[int]:
        """Returns the indexes of the `words` that are part of no indexed phrase."""
        # With a small vocabulary almost every bigram occurs, so trigrams are needed.
        length = 2 if len(self._bigrams) * 10 < len(self._word_counts) ** 2 else 3
        phrases = self._bigrams if length == 2 else self._trigrams
        # A number matches only within a phrase, because it may belong to another list entry.
        is_known = [
            0 < self._word_counts[word] <= _MAX_RARE_WORD_COUNT and not has_digit(word)
            for word in words
        ]
        shifted_words = (words[shift:] for shift in range(length))
        for index, phrase in enumerate(zip(*shifted_words, strict=False)):
            if phrase in phrases:
                is_known[index : index + length] = [True] * length
        return [index for index, known in enumerate(is_known) if not known]
