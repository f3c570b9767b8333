"""Formats untrusted text as TOML that is also safe to print to a terminal.

tomlkit does not escape bidirectional control characters, and is slow with long arrays.
"""

import re
from collections.abc import Iterator


def _escape_unprintable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        character if character.isprintable() else f"\\U{ord(character):08X}" for character in text
    )


def format_comment(text: str) -> str:
    """`text` already starts with #."""
    return _escape_unprintable(text)


def format_string(text: str) -> str:
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return '"' + _escape_unprintable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def format_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else format_string(name)


def format_arrays(arrays: dict[str, list[str]]) -> Iterator[str]:
    """Yields the lines of each non-empty array. An item that starts with # becomes a comment."""
    for name, items in arrays.items():
        if not items:
            continue
        yield f"{name} = ["
        for item in items:
            line = format_comment(item) if item.startswith("#") else f"{format_string(item)},"
            yield f"    {line}"
        yield "]"
