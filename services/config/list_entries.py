"""Parses one start URL or pattern of a list file, and detects likely typos in it."""

import re

from ..common.policy.pattern_validation import compile_user_patterns
from ..common.policy.userinfo import strip_userinfo
from .settings_validation import validate_start_url

# `str.strip` removes non-breaking spaces, but not these zero-width characters.
_INVISIBLE_CHARACTERS = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufeff"
_TRAILING_COMMENT = re.compile(r"\s#(?:\s|$)")
# Any text may follow these prefixes, so no lint rule applies.
_FREE_TEXT_PREFIX = re.compile(r"-?\s*(?:regexp\w*|contains):", re.IGNORECASE)
_IPV4 = r"\d+(?:\.\d+){3}"
# Each regular expression matches an entry that is valid, but almost certainly unintended.
_LINT_MESSAGES = {
    r"""^(?:['"`=“”‘’„]|<(?!/>))""": "starts with a quote, a bracket or '='; remove that",
    r"^-?(?:\w+://)?[^/:?^]*[,;][^$]*$": "has a comma or semicolon in its host; write one a line",
    r"^-?(?:\w+://)?[^/:?^]*[=&!(){}][^$]*$": "does not start with a host; remove or correct it",
    r"^[\u2010-\u2015\u2212]": "starts with a typographic dash; an exception starts with '-'",
    r"(?i)^-?https?;?//": "lacks the colon of its scheme",
    # A URL parser reads the 42.5 or the 01/02/2024 of a stray cell as an IP address.
    rf"(?i)^(?!{_IPV4}(?:[:/]|$))\d[\d.-]*(?:/[^$]*)?$|^n/a$": (
        "is a number, a date or a placeholder, and names no host; remove or correct it"
    ),
    r"\s#": "may end in a comment; put a space after the #, or leave the comment out",
    r"(?i)[/,;] |  | (?:/|https?://|www\.)": (
        "may be two entries; write one a line, or write the space as %20"
    ),
}
_LINT_RULES = [(re.compile(regex), message) for regex, message in _LINT_MESSAGES.items()]
# A delimiter before another URL (except in a query, which may contain one), a note, or the end.
_AMBIGUOUS_DELIMITER = re.compile(
    r"(?i)^[^?]*[,;|](?:https?://|www\.|/)|/[,;][^=]*$|[,;]\S* |[,;]$"
)
_MAX_QUOTED_LENGTH = 120


def strip_invisible(text: str) -> str:
    while (stripped := text.strip().strip(_INVISIBLE_CHARACTERS)) != text:
        text = stripped
    return text


def quote_entry(text: str) -> str:
    """Quotes `text` for an error message, truncated and without any login."""
    text = strip_userinfo(text[:2000])
    ellipsis = "..." if len(text) > _MAX_QUOTED_LENGTH else ""
    return repr(text[:_MAX_QUOTED_LENGTH]) + ellipsis


def parse_entry(cell: str, setting: str) -> str:
    """Stricter than the configuration file, in which quotes delimit each entry."""
    entry = strip_invisible(_TRAILING_COMMENT.split(cell, maxsplit=1)[0])
    problem = _find_character_problem(entry)
    if not problem and not _FREE_TEXT_PREFIX.match(entry):
        problem = _lint_entry(entry)
    if not problem and setting == "start_urls" and entry.startswith("-"):
        problem = "starts with '-', and start URLs have no exceptions"
    if problem:
        raise ValueError(f"{quote_entry(entry)} {problem}")
    if setting == "start_urls":
        return validate_start_url(entry)
    compile_user_patterns([entry])
    return entry


def _find_character_problem(entry: str) -> str | None:
    if "\ufffd" in entry or "\0" in entry:
        return "is not UTF-8; save the file as UTF-8 or as Unicode text"
    if entry.isprintable():
        return None
    character = next(character for character in entry if not character.isprintable())
    if character == "\n":
        return "contains a line break; remove it"
    return f"contains the invisible character U+{ord(character):04X}; remove it"


def _lint_entry(entry: str) -> str | None:
    normalized_entry = re.sub("^- +", "-", entry)
    for regex, message in _LINT_RULES:
        if regex.search(normalized_entry):
            return message
    if re.fullmatch(r"[\w -]+", entry):
        return (
            f"may be a heading. If so, add column = {quote_entry(entry)} beside the "
            "file's name, or put # before it; a host needs a / after it"
        )
    return None


def has_ambiguous_delimiter(entry: str) -> bool:
    """Whether a comma, semicolon or bar more likely ends `entry` than belongs to it."""
    return not _FREE_TEXT_PREFIX.match(entry) and bool(_AMBIGUOUS_DELIMITER.search(entry))


def is_entry_like(cell: str, setting: str) -> bool:
    """Also true for a malformed URL, so that it is reported and not skipped as a title."""
    if _FREE_TEXT_PREFIX.match(cell) or re.match(r"\S*://", cell):
        return True
    try:
        return bool(parse_entry(cell, setting))
    except ValueError:
        return False
