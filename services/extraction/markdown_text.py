"""Escapes a file's text for Markdown, so that none of it is read as markup."""

import re
from urllib.parse import quote

_LINE_BREAKS = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# Control characters, soft hyphens, lone surrogates and non-characters. None of them ends a word.
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<|~&]")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=#>]|:-))", re.MULTILINE)
_LINK_SCHEMES = ("http://", "https://", "mailto:")


def remove_invisible(text: str) -> str:
    """Also converts every kind of line break to a line feed."""
    if text.isprintable():
        return text
    return _INVISIBLE.sub("", _LINE_BREAKS.sub("\n", text))


def normalize_lines(text: str) -> str:
    """Removes invisible characters, empty lines and the whitespace around each line."""
    lines = (line.strip() for line in remove_invisible(text).split("\n"))
    return "\n".join(filter(None, lines))


def escape_inline(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)


def escape_line_starts(markdown: str) -> str:
    """`markdown` must have passed `normalize_lines`."""
    return _BLOCK_MARKUP.sub(r"\1\\", markdown)


def format_paragraphs(text: str) -> str:
    """Returns Markdown with a paragraph for each line of `text`."""
    return escape_line_starts(escape_inline(normalize_lines(text))).replace("\n", "\n\n")


def format_link(label_markdown: str, url: str) -> str:
    """Returns only the label for a relative `url`, or for a scheme such as javascript."""
    if not (label_markdown.strip() and url.lower().startswith(_LINK_SCHEMES)):
        return label_markdown
    destination = quote(url, safe="%/:=&?~#+!$,;'@*", errors="replace")
    return f"[{label_markdown}]({destination})"
