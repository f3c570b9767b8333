"""The saved pages on which main-content extraction is trained and scored.

They are a sample of the Web Content Extraction Benchmark, by Murrough Foley (CC BY 4.0), in the
directory `extraction` under CONFORMANCE_DIR. Its labels were drafted by a model and reviewed by
people.
"""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

# The pages were saved as UTF-8, whatever their meta tags say.
CONTENT_TYPE = "text/html; charset=utf-8"


class LabelledPage(NamedTuple):
    url: str
    page_type: str
    html: bytes
    main_content: str


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def load_pages(split: Literal["training", "held_out"]) -> list[LabelledPage]:
    """The pages alternate between the two splits, in the order of their ids."""
    if "CONFORMANCE_DIR" not in os.environ:
        raise SystemExit("Set CONFORMANCE_DIR to the directory that has extraction/")
    directory = Path(os.environ["CONFORMANCE_DIR"], "extraction")
    with gzip.open(directory / "expected.jsonl.gz") as lines:
        rows = sorted(map(json.loads, lines), key=lambda row: row["id"])
    pages = []
    for row in rows[0 if split == "training" else 1 :: 2]:
        html = gzip.decompress((directory / f"html/{row['id']}.html.gz").read_bytes())
        pages.append(LabelledPage(row["url"], row["page_type"], html, row["main_content"]))
    return pages


def split_tokens(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score_text(text: str, expected_text: str) -> Score:
    """Compares the two texts' tokens as multisets."""
    tokens, expected_tokens = Counter(split_tokens(text)), Counter(split_tokens(expected_text))
    if not expected_tokens:
        return Score(float(not tokens), 1.0, float(not tokens))
    common_count = (tokens & expected_tokens).total()
    if not common_count:
        return Score(0.0, 0.0, 0.0)
    precision, recall = common_count / tokens.total(), common_count / expected_tokens.total()
    return Score(precision, recall, 2 * precision * recall / (precision + recall))
