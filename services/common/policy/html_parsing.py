"""Decodes and parses a response body as a browser does."""

import codecs
import re
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect

_CHARSET_PARAMETER = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE | re.ASCII)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# For these WHATWG encodings, Python's codec of the same name is missing or is only a subset.
_PYTHON_CODEC_NAMES = {
    "Big5": "big5hkscs",
    "EUC-KR": "cp949",
    "ISO-8859-8-I": "iso8859-8",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    "replacement": "utf-8",
    "x-user-defined": "cp1252",
}


def parse_html(body: bytes, content_type: str | None) -> turbohtml.Document:
    """A declarative shadow root stays a `template` element, and `noscript` holds raw text."""
    return turbohtml.parse(
        body,
        encoding=_find_declared_encoding(content_type),
        detect_encoding=True,
        positions=False,
        scripting=True,
        allow_declarative_shadow_roots=False,
    )


def get_document_encoding(document: turbohtml.Document, body: bytes) -> str:
    """Returns the name of the Python codec for the `body` that `document` was parsed from."""
    is_declared = document.encoding_confidence == "certain"
    return _get_codec_name(document.encoding, body, is_declared)


def decode_body(body: bytes, content_type: str | None) -> tuple[str, str]:
    """Returns the name of the Python codec, and the text. Invalid bytes become U+FFFD.

    The order of precedence is a byte-order mark, `content_type`, a meta tag, and detection.
    """
    declared_encoding = _find_declared_encoding(content_type)
    encoding = declared_encoding
    if not encoding or body.startswith(_BYTE_ORDER_MARKS):
        encoding = (detect(body).encoding or "UTF-8").removesuffix("-SIG")
    text = body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")
    return _get_codec_name(encoding, body, bool(declared_encoding)), text


@lru_cache(maxsize=256)
def _find_declared_encoding(content_type: str | None) -> str | None:
    """Returns the WHATWG name of the charset parameter, or None if it is absent or unknown."""
    parameter = _CHARSET_PARAMETER.search(content_type or "")
    if not parameter:
        return None
    try:
        return turbohtml.parse(b"", encoding=parameter[1]).encoding
    except LookupError:
        return None


def _get_codec_name(encoding: str | None, body: bytes, is_declared: bool) -> str:
    if not encoding or (encoding == "windows-1252" and not is_declared and body.isascii()):
        return "utf-8"
    return _PYTHON_CODEC_NAMES.get(encoding) or codecs.lookup(encoding).name
