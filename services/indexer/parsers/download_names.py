"""The name under which a browser would save a response."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from ...common.model.urls import get_path
from ...extraction.markdown_text import remove_invisible

_PARAMETER = re.compile(r'(?:^|;)\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^;]*))')
_EXTENDED_VALUE = re.compile(r"(utf-8|iso-8859-1)'[^']*'(.+)", re.IGNORECASE)
_QUOTED_PAIR = re.compile(r'\\(["\\])')
# These would reverse the rest of a name, and so disguise its extension.
_BIDI_CONTROLS = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def get_download_name(url: str, headers: Mapping[str, str]) -> str:
    """Returns the name in Content-Disposition, or else the last segment of `url`."""
    return get_disposition_name(headers) or get_file_name(unquote(get_path(url)))


def get_disposition_name(headers: Mapping[str, str]) -> str:
    """Follows RFC 6266 and RFC 5987. Returns "" if there is no name."""
    header = headers.get("content-disposition")
    if not header:
        return ""
    parameters = {
        name.lower(): _QUOTED_PAIR.sub(r"\1", quoted_value) or bare_value.strip()
        for name, quoted_value, bare_value in _PARAMETER.findall(header.partition("\n")[0])
    }
    extended_value = _EXTENDED_VALUE.fullmatch(parameters.get("filename*", ""))
    if extended_value:
        return get_file_name(unquote(extended_value[2], extended_value[1]))
    name = parameters.get("filename", "")
    with suppress(UnicodeError):  # Headers are decoded as Latin-1, but many servers send UTF-8.
        name = name.encode("latin-1").decode()
    return get_file_name(unquote(name))


def get_file_name(path: str) -> str:
    """Returns the last segment of `path`, without control characters."""
    name = path.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return _BIDI_CONTROLS.sub("", remove_invisible(name)).strip()
