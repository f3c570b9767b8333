"""Decides which text blocks are main content, by a neural network with one hidden layer.

`benchmarks/extraction_training.py` writes its weights, and names the pages that they come from.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from numpy.typing import NDArray

from .blocks import Block
from .features import Vector, compute_features

WEIGHTS_FILE_NAME = "weights.json"
# Above 1, losing content costs more than keeping the same amount of boilerplate.
_RECALL_WEIGHT = 1.5


class Network:
    def __init__(self, weights: dict[str, list[float] | list[list[float]]]) -> None:
        self._hidden_weights = np.array(weights["hidden_weights"])
        self._hidden_biases = np.array(weights["hidden_biases"])
        self._output_weights = np.array(weights["output_weights"])
        self._output_bias = np.array(weights["output_bias"])

    def predict_probabilities(self, features: NDArray[np.float64]) -> Vector:
        # einsum runs on one thread, where `@` would start a thread pool in each indexer.
        hidden = np.einsum("bf,hf->bh", features, self._hidden_weights) + self._hidden_biases
        scores = np.maximum(hidden, 0).dot(self._output_weights) + self._output_bias
        probabilities: Vector = (1 + np.tanh(scores / 2)) / 2
        return probabilities


@cache
def load_network() -> Network:
    weights_file = files(__package__) / WEIGHTS_FILE_NAME
    return Network(msgspec.json.decode(weights_file.read_bytes()))


def classify_blocks(blocks: Sequence[Block], title: str) -> list[bool]:
    """Returns, for each block that has text, whether it is main content. At least one is."""
    probabilities = load_network().predict_probabilities(compute_features(blocks, title))
    lengths = np.array([len(block.text) for block in blocks if block.text])
    is_content: list[bool] = (probabilities >= _choose_threshold(probabilities, lengths)).tolist()
    return is_content


def _choose_threshold(probabilities: Vector, lengths: NDArray[np.intp]) -> float:
    """Maximizes the page's expected F-score, so a page of only doubtful blocks keeps them."""
    order = np.argsort(-probabilities)
    expected_content = (lengths * probabilities)[order].cumsum()
    scores = expected_content / (lengths[order].cumsum() + _RECALL_WEIGHT * expected_content[-1])
    return float(probabilities[order[scores.argmax()]])
