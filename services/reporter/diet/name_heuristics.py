"""Keyword tests on the parts of a URL. They only label a finding or make its check stricter."""

import re

from .url_templates import RANDOM_ID

_CONTENT_SELECTOR = re.compile(
    r"(?:[a-z]+_)?(?:id|no|nr|num|number|page|pg|paged|pageno|offset|start|skip|chapter|part"
    r"|lang|language|locale|hl|version|ver|rev|revision|edition|release|title|slug|sku)|p|v"
)
_SIGNATURE_NAME = re.compile(r"(?:.*[-_])?(?:sig|signature|hmac|expires|key|auth|credential|hash)")
_LANGUAGES = "ar cs da de el en es fi fr he hi hu it ja ko nb nl pl pt ro ru sv tr uk vi zh"
_EDITION = re.compile(
    rf"(?:{'|'.join(_LANGUAGES.split())})(?:[-_][a-z]{{2,4}})?|v\d[\w.]*|\d+(?:\.[\dx]+)+"
)
_PRINT_KEYWORD = re.compile(r"print|druck|imprim|(?<![a-z])(?:amp|plain|text-?only)(?![a-z])")
_SORT_KEYWORD = re.compile(r"sort|order|(?<![a-z])(?:dir|asc|desc)(?![a-z])")
_MIRROR_KEYWORD = re.compile(
    r"mirror|backup|copy|staging|(?<![a-z])(?:old|bak|test|dev|m)(?![a-z])"
)
_RANDOM_VALUE = re.compile(r"(?=.*\d)[\w-]{8,}|[A-Za-z]{16,}")


def is_content_selector(name: str) -> bool:
    return _CONTENT_SELECTOR.fullmatch(name.lower()) is not None


def is_signature_name(name: str) -> bool:
    """Every valid signature returns the same page, but a URL without one returns an error."""
    return _SIGNATURE_NAME.fullmatch(name.lower()) is not None


def is_edition(value: str) -> bool:
    """Whether `value` is a language or a version. Nearly equal editions are still distinct."""
    return _EDITION.fullmatch(value.lower()) is not None


def is_random(value: str) -> bool:
    return bool(RANDOM_ID.fullmatch(value) or _RANDOM_VALUE.fullmatch(value))


def has_print_keyword(text: str) -> bool:
    return _PRINT_KEYWORD.search(text.lower()) is not None


def has_sort_keyword(text: str) -> bool:
    return _SORT_KEYWORD.search(text.lower()) is not None


def has_mirror_keyword(text: str) -> bool:
    return _MIRROR_KEYWORD.search(text.lower()) is not None
