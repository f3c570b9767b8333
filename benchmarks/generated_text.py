"""Deterministic synthetic text for generated pages."""

import random
import string

_WORDS_PER_SENTENCE = 15


def generate_sentences() -> list[str]:
    rng = random.Random(0)
    letters = string.ascii_lowercase
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(20_000)]
    # Zipf's law, so that the text compresses and indexes about as natural language does.
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    words = rng.choices(vocabulary, weights, k=300_000)
    offsets = range(0, len(words), _WORDS_PER_SENTENCE)
    return [" ".join(words[offset : offset + _WORDS_PER_SENTENCE]) for offset in offsets]
