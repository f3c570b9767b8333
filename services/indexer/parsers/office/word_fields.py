"""Word's field codes, whose syntax is the same in .doc and .docx."""

import re

# A switch directly after the keyword, such as \l, refers to a bookmark in the same document.
_HYPERLINK = re.compile(r'HYPERLINK[ \t]+(?:"([^"\n]+)"|([^\s"\\]\S*))')


def extract_hyperlinks(codes: str) -> list[str]:
    return [quoted or bare for quoted, bare in _HYPERLINK.findall(codes)]
