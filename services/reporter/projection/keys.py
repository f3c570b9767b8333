"""The projection's derived keys: path prefixes, fuzzy URL hashes and principal hashes."""

import re
from urllib.parse import unquote

from ...common.model.urls import FILE_SCHEME, WEB_SCHEMES, get_request_target, get_site, hash_url

# Beyond this depth, the rest of a path counts as the file name.
_MAX_PREFIX_DEPTH = 32
_PATH_PREFIX = re.compile(rf"(?:https?|file)://[^/?]*/(?:[^/?]*/){{0,{_MAX_PREFIX_DEPTH}}}")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:")
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?|jsp)$")


def get_containing_prefix(url: str) -> str:
    """The root prefix is "". Its children are the origins, and each other URL scheme."""
    has_path = url.startswith((*WEB_SCHEMES, FILE_SCHEME))
    match = _PATH_PREFIX.match(url) if has_path else _SCHEME.match(url)
    return match[0] if match else ""


def get_parent_prefix(prefix: str) -> str:
    return get_containing_prefix(prefix[:-1]) if prefix.endswith("/") else ""


def compute_fuzzy_url_hash(url: str) -> int:
    """Equal for URLs that differ in case, scheme, www, a trailing slash or an index file."""
    path, separator, query = unquote(get_request_target(url)).lower().partition("?")
    normalized = get_site(url) + _INDEX_FILE.sub("", path).rstrip("/") + separator + query
    return hash_url(normalized) >> 1


def compute_principal_key(full_name: tuple[str, ...]) -> int:
    """Equal for names that differ in case."""
    return hash_url("\n".join(full_name).lower()) >> 1
