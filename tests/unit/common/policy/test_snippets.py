"""The limits that robots directives and data-nosnippet put on a snippet."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.document import Document
from crawlsight.common.policy.robots_directives import parse_directives
from crawlsight.common.policy.snippets import (
    MAX_NOSNIPPET_ELEMENTS,
    exclude_from_snippets,
    extract_directive_markup,
)


@pytest.mark.parametrize(
    ("content", "expected_length"),
    [
        ("max-snippet:-1", None),
        ("max-snippet:0", 0),
        ("MAX-SNIPPET: 20, max-snippet:50", 20),
        ("max-snippet:20, nosnippet", 0),
        ("max-snippet:many", None),
        ("max-snippet:" + "9" * 5000, None),
        ("max-image-preview:none", None),
    ],
    ids=lambda value: str(value)[:32],
)
def test_the_smallest_snippet_limit_applies(content, expected_length):
    assert parse_directives("", [content], "crawlsight").max_snippet_length == expected_length
    assert parse_directives(content, [], "crawlsight").max_snippet_length == expected_length


@given(st.lists(st.booleans(), max_size=12))
def test_a_snippet_has_exactly_the_words_outside_data_nosnippet(is_hidden_flags):
    words = [f"<{index}>" for index in range(len(is_hidden_flags))]
    hidden_words = [word for word, flag in zip(words, is_hidden_flags, strict=True) if flag]
    html = "".join(f"<p data-nosnippet>&lt;{word[1:]}</p>" for word in hidden_words)
    _, hidden_texts = extract_directive_markup(html, "crawlsight")
    document = Document(url="http://h/", text=" ".join(words))
    exclude_from_snippets(document, hidden_texts)
    expected_words = [word for word in words if word not in hidden_words]
    assert document.get_snippet_source().split() == expected_words


def test_too_many_data_nosnippet_elements_leave_no_snippet():
    words = [f"w{index}" for index in range(MAX_NOSNIPPET_ELEMENTS + 1)]
    document = Document(url="http://h/", text=" ".join(["visible", *words]))
    exclude_from_snippets(document, words)
    assert document.get_snippet_source() == ""
