"""Compares a page with the host's response to a probe for a URL that cannot exist."""

import re
from itertools import filterfalse
from urllib.parse import unquote

from ..model.attempt import Rejection
from ..model.document import Document
from ..model.fingerprints import MAX_GENERATED_PAGE_LENGTH, fingerprint_text, remove_url_and_numbers
from ..model.urls import get_path

NOT_FOUND_PHRASES = (
    r"not found|(?:can ?not|can[’']t|could ?not|couldn[’']t) be found|does(?: not|n[’']t) exist"
    r"|no longer (?:exists|available)|nothing (?:here|found)|no such (?:page|file|document)"
    r"|introuvable|non trouvée|nicht gefunden|no encontrada|non trovata|não encontrada"
    r"|niet gevonden|не найдена|が?見つかりません|를? ?찾을 수 없습니다|未找到|不存在"
)
SAMPLE_MATCH = Rejection(
    reason="soft_404", detail="same as the answer for a page that cannot exist"
)

_NOT_FOUND_TEXT = re.compile(
    rf"{NOT_FOUND_PHRASES}|\b404\b|(?:can|could)(?: ?not|n?[’']t) find", re.I
)
# Error pages quote a request's id or time. `remove_url_and_numbers` may have removed its digits.
_REQUEST_REFERENCE = re.compile(r"\d|^[a-f-]+$", re.IGNORECASE)
# A start page with at least this many characters never matches a "missing" sample.
_MIN_EXEMPT_START_PAGE_LENGTH = 1500


def join_title_and_text(document: Document) -> str:
    """Includes the title, because pages that differ only in their title are different pages."""
    return f"{document.get_own_title()}\n{document.text}"


def join_distinctive_text(document: Document) -> str:
    """Returns all that can distinguish `document` from another page in the same template."""
    return f"{document.get_own_title()}\n{document.get_distinctive_text()}"


def create_sample(probe_document: Document) -> str:
    """Only a response that contains a "missing" phrase is compared loosely.

    Otherwise every page of a site that generates pages from their URLs would match the sample.
    """
    text = join_title_and_text(probe_document)
    if len(text) <= MAX_GENERATED_PAGE_LENGTH and _NOT_FOUND_TEXT.search(text):
        return f"missing:{_hash_invariant_words(text, probe_document.url)}"
    return f"fallback:{fingerprint_text(join_distinctive_text(probe_document))}"


def matches_sample(document: Document, depth: int, sample: str) -> bool:
    kind, _, expected_hash = sample.partition(":")
    if kind not in ("missing", "fallback"):
        return False
    text = join_title_and_text(document)
    is_start_page = not depth or get_path(document.url) == "/"
    if kind == "fallback":
        # Where unknown paths return the home page, the home page itself is not an error.
        text_hash = fingerprint_text(join_distinctive_text(document))
        return not is_start_page and text_hash == expected_hash
    is_exempt = is_start_page and len(text) >= _MIN_EXEMPT_START_PAGE_LENGTH
    if is_exempt or len(text) > MAX_GENERATED_PAGE_LENGTH:
        return False
    return _hash_invariant_words(text, document.url) == expected_hash


def _hash_invariant_words(text: str, url: str) -> str:
    name = unquote(get_path(url).rstrip("/").rpartition("/")[2])
    url_words = name, get_path(url), ""
    words = (word.strip("\"'“”.,:") for word in remove_url_and_numbers(text, url).split())
    kept_words = (word for word in words if word not in url_words)
    return fingerprint_text(" ".join(filterfalse(_REQUEST_REFERENCE.search, kept_words)))
