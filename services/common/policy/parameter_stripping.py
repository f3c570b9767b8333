"""Removes session and tracking parameters, and leaves the rest of a URL unchanged."""

import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import unquote

from .session_ids import SESSION_PARAMETER

# Each belongs to one framework or tracker, so it cannot select content.
_RESERVED_NAMES = """
    jsessionid phpsessid cftoken oscsid zenid
    gclid gclsrc dclid gbraid wbraid gad_source srsltid fbclid msclkid yclid twclid ttclid igshid
    mc_cid mc_eid mkt_tok _ga _gl _hsenc _hsmi __hstc __hssc __hsfp pk_campaign pk_kwd
"""
_RESERVED_PREFIXES = ("utm_", "mtm_", "aspsessionid")
# These are map coordinates in the UTM and MTM projections.
_COORDINATE_NAME = re.compile(r"[um]tm_(?:zone|easting|northing|east|north|[xyen])")
# In a query these names may select content; see `session_ids`.
_SESSION_PATH_PARAMETER = re.compile(SESSION_PARAMETER, re.IGNORECASE)
# ColdFusion's session is the pair of cfid and cftoken. `cfid` alone may be any ID.
_COLDFUSION_TOKEN = re.compile(r"[?&;]cftoken=", re.IGNORECASE)
_PATH_PARAMETER = re.compile(r";([^;/]*)")
# ASP.NET without cookies puts the session in a path segment of its own.
_SESSION_SEGMENT = re.compile(r"/\((?:[AFS]\([\w-]{20,}\)|X\(1\))+\)(?=/)")


class ParameterStripper:
    def __init__(self, extra_names: Iterable[str]) -> None:
        self._names = {*_RESERVED_NAMES.split(), *(name.strip().lower() for name in extra_names)}
        self._coldfusion_names = self._names | {"cfid"}

    def strip_parameters(self, url: str) -> str:
        base_url, _, query = url.partition("?")
        names = self._coldfusion_names if _COLDFUSION_TOKEN.search(url) else self._names
        base_url = _SESSION_SEGMENT.sub("", base_url)
        if ";" in base_url:
            base_url = _PATH_PARAMETER.sub(partial(_strip_path_parameter, names), base_url)
        query = "&".join(pair for pair in query.split("&") if not _is_stripped(pair, names))
        return f"{base_url}?{query}" if query else base_url


def _strip_path_parameter(names: set[str], match: re.Match[str]) -> str:
    is_stripped = _is_stripped(match[1], names) or _SESSION_PATH_PARAMETER.fullmatch(match[1])
    return "" if is_stripped else match[0]


def _is_stripped(pair: str, names: set[str]) -> bool:
    name = unquote(pair.partition("=")[0]).lower()
    has_reserved_prefix = name.startswith(_RESERVED_PREFIXES)
    return name in names or (has_reserved_prefix and not _COORDINATE_NAME.fullmatch(name))
