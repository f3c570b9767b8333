"""Trains the main-content classifier on the corpus's training split, and writes its weights."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawlsight.extraction.cleaning import clean_body
from crawlsight.extraction.googleoff import apply_googleoff
from crawlsight.extraction.html_tree import HtmlPage
from crawlsight.extraction.main_content import classifier
from crawlsight.extraction.main_content.blocks import divide_page
from crawlsight.extraction.main_content.features import compute_features
from crawlsight.extraction.main_content.page_parts import detach_block
from crawlsight.extraction.plain_text import render_text

from .extraction_corpus import CONTENT_TYPE, LabelledPage, load_pages, split_tokens

type Array = NDArray[np.float64]

# Chosen by five-fold cross-validation within the training split.
_HIDDEN_UNITS = 32
_STEP_COUNT = 2000
_BATCH_SIZE = 256
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.004
_DROPOUT_RATE = 0.3
# Keeps a rare binary feature from being scaled up.
_MIN_FEATURE_SCALE = 0.3


class Examples(NamedTuple):
    features: Array
    # The share of each block that is in the expected text.
    labels: Array
    # Each block's influence on its page's F1.
    weights: Array


def create_examples(page: LabelledPage) -> Examples | None:
    html_page = HtmlPage(page.html, CONTENT_TYPE, page.url)
    apply_googleoff(html_page)
    clean_body(html_page.body)
    blocks = divide_page(html_page.body).blocks
    block_tokens = [
        split_tokens(render_text(detach_block(block))) for block in blocks if block.text
    ]
    if not block_tokens:
        return None
    expected_tokens = split_tokens(page.main_content)
    expected_ngrams = {ngram for size in (1, 2, 3) for ngram in list_ngrams(expected_tokens, size)}
    labels = [measure_overlap(tokens, expected_ngrams) for tokens in block_tokens]
    token_counts = np.array([len(tokens) for tokens in block_tokens])
    weights = token_counts / (len(expected_tokens) + 0.3 * token_counts.sum() + 1)
    features = compute_features(blocks, html_page.title)
    return Examples(features, np.array(labels), weights)


def list_ngrams(tokens: list[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(tokens[start : start + size]) for start in range(len(tokens) - size + 1)]


def measure_overlap(tokens: list[str], expected_ngrams: set[tuple[str, ...]]) -> float:
    ngrams = list_ngrams(tokens, min(len(tokens), 3))
    return sum(ngram in expected_ngrams for ngram in ngrams) / len(ngrams)


def train_network(examples: Examples) -> dict[str, Array]:
    """Minimizes the cross-entropy with Adam. The result takes features that are not normalized."""
    random = np.random.default_rng(0)
    means = examples.features.mean(axis=0)
    scales = np.maximum(examples.features.std(axis=0), _MIN_FEATURE_SCALE)
    features = (examples.features - means) / scales
    feature_count = features.shape[1]
    parameters = [
        random.normal(0, feature_count**-0.5, (feature_count, _HIDDEN_UNITS)),
        np.zeros(_HIDDEN_UNITS),
        random.normal(0, _HIDDEN_UNITS**-0.5, _HIDDEN_UNITS),
        np.zeros(1),
    ]
    moments = [np.zeros((2, *parameter.shape)) for parameter in parameters]
    probabilities = examples.weights / examples.weights.sum()
    batches = random.choice(len(features), (_STEP_COUNT, _BATCH_SIZE), p=probabilities)
    for step, batch in enumerate(batches):
        is_kept = random.random((_BATCH_SIZE, feature_count)) > _DROPOUT_RATE
        inputs = features[batch] * is_kept / (1 - _DROPOUT_RATE)
        gradients = compute_gradients(parameters, inputs, examples.labels[batch])
        learning_rate = _LEARNING_RATE * (1 - step / _STEP_COUNT)
        for parameter, gradient, moment in zip(parameters, gradients, moments, strict=True):
            moment[0] = 0.9 * moment[0] + 0.1 * gradient
            moment[1] = 0.99 * moment[1] + 0.01 * gradient**2
            parameter -= learning_rate * moment[0] / (np.sqrt(moment[1]) + 1e-7)
    hidden_weights = parameters[0] / scales[:, None]
    return {
        "hidden_weights": hidden_weights.T,
        "hidden_biases": parameters[1] - means @ hidden_weights,
        "output_weights": parameters[2],
        "output_bias": parameters[3],
    }


def compute_gradients(parameters: list[Array], inputs: Array, labels: Array) -> list[Array]:
    hidden_weights, hidden_biases, output_weights, output_bias = parameters
    hidden = np.maximum(inputs @ hidden_weights + hidden_biases, 0)
    predictions = 1 / (1 + np.exp(-(hidden @ output_weights + output_bias)))
    errors = (predictions - labels) / len(labels)
    hidden_errors = np.outer(errors, output_weights) * (hidden > 0)
    return [
        inputs.T @ hidden_errors + _WEIGHT_DECAY * hidden_weights,
        hidden_errors.sum(axis=0),
        hidden.T @ errors + _WEIGHT_DECAY * output_weights,
        errors.sum(keepdims=True),
    ]


def main() -> None:
    page_examples = list(filter(None, map(create_examples, load_pages("training"))))
    examples = Examples(*map(np.concatenate, zip(*page_examples, strict=True)))
    weights = {name: array.round(5).tolist() for name, array in train_network(examples).items()}
    weights_path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE_NAME)
    weights_path.write_text(json.dumps(weights, separators=(",", ":")) + "\n")
    print(f"Wrote {weights_path.name} from {len(page_examples)} pages")


if __name__ == "__main__":
    main()
