"""Validates a user's URL patterns, and rejects valid ones that are probably mistakes."""

import re
from collections.abc import Sequence

from .patterns import PatternList
from .userinfo import contains_password, strip_userinfo

# A comment, a prefixed pattern or an exact match. In these, `*` and `#` are intentional.
_EXPLICIT_PATTERN = re.compile(r"#|-?\s*(?:regexp\w*:|contains:|\^.*\$$)")
_LINT_RULES = {
    re.compile(r"(?<!:)\*"): (
        "'*' is not a wildcard here. '/docs/' matches every URL under it, '.pdf$' matches a "
        "suffix, 'regexp:' takes a regular expression, and 'contains:' matches a literal '*'"
    ),
    re.compile(r"#[/!]"): (
        "crawled URLs have no '#' fragment, so the pattern would ignore it and match more URLs"
    ),
}


def compile_user_patterns(patterns: Sequence[str]) -> PatternList:
    """Raises ValueError. Passwords are checked first, as every other message quotes the pattern."""
    for pattern in filter(contains_password, patterns):
        raise ValueError(f"{strip_userinfo(pattern)!r} has a password before its host; remove it")
    compiled_patterns = PatternList(patterns)
    for pattern in map(str.strip, patterns):
        for mistake, message in _LINT_RULES.items():
            if mistake.search(pattern) and not _EXPLICIT_PATTERN.match(pattern):
                raise ValueError(f"{pattern!r}: {message}")
    return compiled_patterns
