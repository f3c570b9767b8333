"""Functions are named with a verb and a noun. These checks need no dictionary."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
# Conventions such as `main`, `close`, properties and overrides account for the remainder.
MAX_SINGLE_WORD_FRACTION = 0.2


def list_function_names(directory):
    """Excludes special methods and tests, and strips leading underscores."""
    names = [
        node.name
        for file in (ROOT / directory).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    assert names
    return [name.lstrip("_") for name in names if not name.startswith(("__", "test_"))]


@pytest.mark.parametrize("directory", ["services", "benchmarks", "tests"])
def test_few_function_names_are_a_single_word(directory):
    """deploy/ is omitted: its few functions include the documented start, stop and kill."""
    names = list_function_names(directory)
    single_word_names = [name for name in names if "_" not in name]
    assert len(single_word_names) / len(names) < MAX_SINGLE_WORD_FRACTION, single_word_names


@pytest.mark.parametrize("directory", ["services", "benchmarks", "deploy", "tests"])
def test_no_function_name_ends_in_a_preposition(directory):
    """For example, `origin_of` should be `get_origin`."""
    names = list_function_names(directory)
    assert [name for name in names if name.endswith(("_of", "_for"))] == []
