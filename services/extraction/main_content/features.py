"""Describes each text block of a page by the numbers that the classifier reads.

A change here or in `hints` needs new weights: run `make train-extraction`.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .blocks import Block
from .hints import BOILERPLATE_HINTS, Hint

type Vector = NDArray[np.float64]
# Each array is one feature, or a stack of features, with a value for each text block.
type Columns = list[NDArray[np.float64] | NDArray[np.bool]]

# A container is located for each of these shares of the page's prose.
_PROSE_SHARES = np.array([0.4, 0.6, 0.8, 0.95])
_NEIGHBOUR_COUNT = 5
_HINT_BITS = np.array(list(Hint))
_WRAPPER_BITS = np.array(
    [
        Hint.CONTENT,
        Hint.BODY_TEXT,
        Hint.DISCUSSION,
        Hint.PRODUCT,
        Hint.COMMENT,
        Hint.MAIN_LANDMARK,
        Hint.ARTICLE,
        Hint.HIDDEN,
    ]
)
_SUBHEADING_TAGS = frozenset({"h2", "h3", "h4", "h5", "h6"})
_SENTENCE_ENDS = (".", "?", "!", "。", "？", "！")
_MAX_NOTICE_LENGTH = 150
_NOTICE = re.compile(
    r"cookie|©|copyright|rights reserved|privacy|subscribe|newsletter|sign (?:up|in)|log ?in"
    r"|read more|learn more|affiliate|share this|follow us|contact us|terms of"
)
_MAX_LABEL_LENGTH = 40
_BOILERPLATE_HEADING = re.compile(
    r"related|you (?:may|might)|more (?:from|like|articles|stories|posts)|recent|latest|popular"
    r"|similar|recommended|leave a|\d* ?comments|\d* ?(?:customer )?reviews|about the author|share"
    r"|subscribe|read (?:next|more)|customers also|explore more|table of contents"
)


def compute_features(blocks: Sequence[Block], title: str) -> NDArray[np.float64]:
    """Returns a row for each block that has text, in document order."""
    tree = _BlockTree(blocks)
    text_blocks = [block for block in blocks if block.text]
    columns = [
        *_describe_text(text_blocks),
        *tree.describe_positions(),
        *tree.describe_containers(),
        *tree.describe_ancestors(),
        *tree.describe_headline(_find_headline(blocks, title)),
        *tree.describe_hints(),
        *tree.describe_neighbours(),
    ]
    return np.vstack(columns).T


def _describe_text(text_blocks: Sequence[Block]) -> Columns:
    text_counts = Counter([block.text for block in text_blocks])
    seen_texts: set[str] = set()
    is_under_boilerplate_heading = False
    rows = []
    for block in text_blocks:
        text, tag = block.text, block.tag
        is_subheading = tag in _SUBHEADING_TAGS
        short_text = text.lower() if len(text) < _MAX_NOTICE_LENGTH else ""
        if is_subheading or tag == "h1":
            is_under_boilerplate_heading = bool(_BOILERPLATE_HEADING.match(short_text))
        elif len(text) < _MAX_LABEL_LENGTH and _BOILERPLATE_HEADING.match(short_text):
            is_under_boilerplate_heading = True
        row = (
            tag == "p",
            tag == "h1",
            is_subheading,
            not tag,
            text.endswith(_SENTENCE_ENDS),
            text in seen_texts,
            min(text_counts[text] - 1, 4) / 2,
            bool(_NOTICE.search(short_text)),
            is_under_boilerplate_heading,
        )
        rows.append(row)
        seen_texts.add(text)
    return [np.array(rows, float).T]


def _find_headline(blocks: Sequence[Block], title: str) -> int | None:
    """Returns the index of the `h1` that shares the most words with `title`."""
    title_words = set(title.lower().split())
    overlaps = {
        index: len(title_words.intersection(block.text.lower().split()))
        for index, block in enumerate(blocks)
        if block.tag == "h1" and block.text
    }
    return max(overlaps, key=overlaps.__getitem__, default=None)


def _count_punctuation(text: str) -> int:
    count = text.count(". ") + text.count(", ") + text.endswith(_SENTENCE_ENDS)
    return count if text.isascii() else count + text.count("。") + text.count("，")


class _BlockTree:
    """The blocks as arrays. A block's descendants follow it, so a subtree is a range."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        parents = [block.parent_index for block in blocks]
        ends = list(range(1, len(blocks) + 1))
        for index in range(len(blocks) - 1, 0, -1):
            ends[parents[index]] = max(ends[parents[index]], ends[index])
        self._ends = np.array(ends)
        self._length = np.array([len(block.text) for block in blocks], float)
        self._leaves = np.flatnonzero(self._length)
        link_length = np.minimum([block.link_length for block in blocks], self._length)
        self._punctuation = np.array(
            [_count_punctuation(each.text) if each.text else 0 for each in blocks]
        )

        # Prose is text beyond a label's length, outside links, with punctuation.
        prose = np.maximum(self._length - 2 * link_length - _MAX_LABEL_LENGTH, 0)
        prose = prose * np.where(self._punctuation, 1, 0.3) + 0.1 * self._length
        subtree_prose = self._sum_subtrees(prose)
        self._set_hints(blocks, (subtree_prose > subtree_prose[0] / 2).tolist())
        self._is_hinted = (self._local_hints & BOILERPLATE_HINTS) > 0
        is_discussion = (self._local_hints & (Hint.DISCUSSION | Hint.COMMENT)) > 0
        self._discussion_share = prose[is_discussion].sum() / subtree_prose[0]
        self._prose = np.where(self._is_hinted, 0.1 * prose, prose)

        self._subtree_length = self._sum_subtrees(self._length)
        subtree_prose = self._sum_subtrees(self._prose)
        self._prose_share = subtree_prose / subtree_prose[0]
        self._prose_density = subtree_prose / (self._subtree_length + 1)
        self._link_density = self._sum_subtrees(link_length) / (self._subtree_length + 1)
        self._log_length = np.log1p(self._subtree_length)
        self._set_ancestors(parents)

    def _sum_subtrees(self, values: Vector) -> Vector:
        totals = np.concatenate(([0.0], values.cumsum()))
        return totals[self._ends] - totals[:-1]

    def _set_hints(self, blocks: Sequence[Block], is_wrapper: list[bool]) -> None:
        """A wrapper holds most of the page, so its class (`with-sidebar`) describes the layout."""
        local_hints, wrapper_hints = [0], [0]
        for index in range(1, len(blocks)):
            block = blocks[index]
            own_wrapper_hints = block.hints if is_wrapper[index] else 0
            local_hints.append(local_hints[block.parent_index] | block.hints ^ own_wrapper_hints)
            wrapper_hints.append(wrapper_hints[block.parent_index] | own_wrapper_hints)
        self._local_hints, self._wrapper_hints = np.array(local_hints), np.array(wrapper_hints)

    def _set_ancestors(self, parents: list[int]) -> None:
        lengths, shares = self._subtree_length.tolist(), self._prose_share.tolist()
        # The nearest ancestor with more text, and the outermost one with at most half of the prose.
        larger, sections = [0], [0]
        for index in range(1, len(parents)):
            parent = parents[index]
            larger.append(larger[parent] if lengths[parent] == lengths[index] else parent)
            sections.append(index if shares[parent] > 0.5 else sections[parent])
        self._larger_ancestors, self._sections = np.array(larger), np.array(sections)

    def _repeat_values(self, *values: float) -> Vector:
        return np.array(values)[:, None].repeat(len(self._leaves), axis=1)

    def describe_positions(self) -> Columns:
        length, prose = self._length[self._leaves], self._prose[self._leaves]
        prose_position = prose.cumsum() / prose.sum()
        return [
            50 * self._punctuation[self._leaves] / (length + 20),
            length.cumsum() / self._subtree_length[0],
            prose_position,
            np.minimum(prose_position, 1 - prose_position),
            self._repeat_values(
                self._log_length[0],
                np.log1p(prose.sum()),
                self._prose_density[0],
                self._discussion_share,
            ),
        ]

    def describe_containers(self) -> Columns:
        """Relates each block to the smallest containers of most of the prose."""
        has_share = self._prose_share >= _PROSE_SHARES[:, None]
        containers = np.where(has_share, self._subtree_length, np.inf).argmin(axis=1)
        is_after = self._leaves >= self._ends[containers][:, None]
        is_inside = (self._leaves >= containers[:, None]) & ~is_after
        return [is_inside, is_after, self._repeat_values(*self._link_density[containers])]

    def describe_ancestors(self) -> Columns:
        parents = self._larger_ancestors[self._leaves]
        grandparents = self._larger_ancestors[parents]
        ancestors = np.array(
            [
                self._leaves,
                parents,
                grandparents,
                self._larger_ancestors[grandparents],
                self._sections[self._leaves],
            ]
        )
        leaf_counts = self._sum_subtrees(np.sign(self._length))
        return [
            self._prose_share[ancestors],
            self._log_length[ancestors],
            self._link_density[ancestors],
            self._prose_density[ancestors],
            np.log1p(self._subtree_length[ancestors[1:]] / leaf_counts[ancestors[1:]]),
        ]

    def describe_headline(self, headline: int | None) -> Columns:
        if headline is None:
            return [self._repeat_values(1, 0, 0, 0, 0, 0)]
        offsets = self._length.cumsum()
        # The headline's ancestors start in ascending order, and end in descending order.
        ancestors = np.flatnonzero(self._ends[: headline + 1] > headline)
        started_counts = ancestors.searchsorted(self._leaves, side="right")
        open_counts = (-self._ends[ancestors]).searchsorted(-self._leaves)
        common_ancestors = ancestors[np.minimum(started_counts, open_counts) - 1]
        return [
            self._repeat_values(0),
            self._leaves == headline,
            self._leaves < headline,
            np.log1p(np.abs(offsets[self._leaves] - offsets[headline])),
            self._prose_share[common_ancestors],
            self._subtree_length[common_ancestors] / self._subtree_length[0],
        ]

    def describe_hints(self) -> Columns:
        local_hints, wrapper_hints = (
            self._local_hints[self._leaves],
            self._wrapper_hints[self._leaves],
        )
        all_hints = local_hints | wrapper_hints
        is_in_main = (all_hints & Hint.MAIN_LANDMARK) > 0
        has_main_article = (wrapper_hints & Hint.ARTICLE).any()
        return [
            (local_hints & _HINT_BITS[:, None]) > 0,
            (wrapper_hints & _WRAPPER_BITS[:, None]) > 0,
            is_in_main.any() & ~is_in_main,
            has_main_article & ((all_hints & Hint.ARTICLE) == 0),
        ]

    def describe_neighbours(self) -> Columns:
        leaf_count, margin = len(self._leaves), _NEIGHBOUR_COUNT + 1
        padded = np.zeros((3, leaf_count + 2 * margin))
        own_values = padded[:, margin:-margin]
        own_values[0] = np.log1p(self._prose[self._leaves])
        own_values[1] = self._link_density[self._leaves]
        own_values[2] = self._is_hinted[self._leaves]
        totals = padded.cumsum(axis=1)
        window_means = (
            totals[:, _NEIGHBOUR_COUNT:] - totals[:, :-_NEIGHBOUR_COUNT]
        ) / _NEIGHBOUR_COUNT
        return [
            own_values,
            padded[:, margin - 1 : -margin - 1],
            padded[:, margin + 1 : -margin + 1],
            window_means[:, :leaf_count],
            window_means[:, margin : margin + leaf_count],
        ]
