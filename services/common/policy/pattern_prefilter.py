"""Selects, from a long list of patterns, the few that could match a URL."""

from collections import Counter, defaultdict
from collections.abc import Sequence

_NGRAM_LENGTH = 5


class PatternPrefilter:
    """Indexes each pattern by the rarest n-gram of the substrings that a matching URL contains."""

    def __init__(self, required_substrings: Sequence[tuple[str, ...]]) -> None:
        """`required_substrings` has one tuple for each pattern."""
        ngrams_by_pattern = [
            {ngram for substring in substrings for ngram in _extract_ngrams(substring)}
            for substrings in required_substrings
        ]
        frequencies = Counter(ngram for ngrams in ngrams_by_pattern for ngram in ngrams)
        self._indexes_by_ngram: dict[str, list[int]] = defaultdict(list)
        # Patterns without an n-gram are candidates for every URL.
        self._unfiltered_indexes: list[int] = []
        for index, ngrams in enumerate(ngrams_by_pattern):
            if ngrams:
                rarest_ngram = min(ngrams, key=frequencies.__getitem__)
                self._indexes_by_ngram[rarest_ngram].append(index)
            else:
                self._unfiltered_indexes.append(index)

    def find_candidates(self, url: str) -> list[int]:
        """Returns the indexes of the patterns that could match `url`, in ascending order."""
        indexes = (
            index
            for ngram in _extract_ngrams(url)
            for index in self._indexes_by_ngram.get(ngram, ())
        )
        return sorted([*self._unfiltered_indexes, *indexes])


def _extract_ngrams(text: str) -> set[str]:
    return {text[start : start + _NGRAM_LENGTH] for start in range(len(text) - _NGRAM_LENGTH + 1)}
