"""Parameters whose name suggests a session, but that may also select content, such as a story.

They are removed where a page shows that they are a session ID. The frontier tests the others by
sampling their content.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..model.urls import get_origin, get_path

SESSION_PARAMETER = r"(?:sid=[0-9a-f]{32}|(?:sessionid|session_id|sessid)=[^&]*)"
_SESSION_QUERY_PARAMETER = re.compile(rf"[?&]({SESSION_PARAMETER})(?=&|$)", re.IGNORECASE)
_PARAMETER_VALUE = re.compile(r"=[^&]*")
# A shorter value is too short for a secret, so it is more likely a database key.
_MIN_VALUE_LENGTH = 8
_MIN_LINK_RATIO = 0.5
_MIN_ENDPOINT_COUNT = 2
# For the value in a page's own URL, which the links to its other views repeat in any case.
_MIN_OWN_LINK_RATIO = 0.9
_MIN_OWN_PATH_COUNT = 3
# One story has fewer views than this.
_MIN_SITEWIDE_ENDPOINT_COUNT = 8


class SessionId(NamedTuple):
    # The `name=value` pair.
    parameter: str
    # False if the links may also be the views of one story.
    is_certain: bool


def find_session_parameter(url: str) -> str:
    """Returns the suspected `name=value` pair in the query of `url`, or ""."""
    query_start = url.find("?")
    match = _SESSION_QUERY_PARAMETER.search(url, query_start) if query_start >= 0 else None
    return match[1] if match else ""


def remove_parameter(url: str, parameter: str) -> str:
    base_url, _, query = url.partition("?")
    query = "&".join(pair for pair in query.split("&") if pair != parameter)
    return f"{base_url}?{query}" if query else base_url


def remove_session_parameter(url: str) -> str:
    parameter = find_session_parameter(url)
    return remove_parameter(url, parameter) if parameter else url


def detect_session_id(page_url: str, links: list[str], content_location: str) -> SessionId | None:
    """Returns the parameter that the server seems to have appended to the page's links.

    A session has one value, on most links, whatever their endpoint. Stories have one value each.
    """
    # These substring tests let nearly every page skip the loop below.
    joined_links = "\n".join(links)
    queries = joined_links.lower() if "?" in joined_links else ""
    if not any(name in queries for name in ("sid=", "sessionid=", "session_id=")):
        return None
    origin = get_origin(page_url)
    links_by_parameter: dict[str, list[str]] = defaultdict(list)
    internal_links = [link for link in links if get_origin(link) == origin]
    for link in internal_links:
        parameter = find_session_parameter(link)
        if parameter:
            links_by_parameter[parameter].append(link)
    if not links_by_parameter:
        return None
    parameter = max(links_by_parameter, key=lambda pair: len(links_by_parameter[pair]))
    if len(parameter.partition("=")[2]) < _MIN_VALUE_LENGTH:
        return None
    stripped_links = {remove_parameter(link, parameter) for link in links_by_parameter[parameter]}
    link_ratio = len(links_by_parameter[parameter]) / len(internal_links)
    endpoint_count = _count_endpoints(stripped_links)
    is_sitewide = f"{origin}/" in stripped_links or endpoint_count >= _MIN_SITEWIDE_ENDPOINT_COUNT
    own_parameter = find_session_parameter(page_url)
    if parameter == own_parameter:
        path_count = len(set(map(get_path, stripped_links)))
        is_session = link_ratio >= _MIN_OWN_LINK_RATIO and path_count >= _MIN_OWN_PATH_COUNT
        return SessionId(parameter, is_certain=True) if is_session and is_sitewide else None
    if link_ratio < _MIN_LINK_RATIO or endpoint_count < _MIN_ENDPOINT_COUNT:
        return None
    # Following a value that replaces the page's own would never end.
    is_renewed = bool(own_parameter) and len(links_by_parameter) == 1
    is_on_own_url = page_url in stripped_links or parameter in content_location
    return SessionId(parameter, is_certain=is_sitewide or is_renewed or is_on_own_url)


def strip_session_id(urls: list[str], session_id: SessionId) -> list[str]:
    """Unless the session is certain, the result also has `urls`, whose content then decides."""
    stripped_urls = [remove_parameter(url, session_id.parameter) for url in urls]
    return list(dict.fromkeys(stripped_urls if session_id.is_certain else stripped_urls + urls))


def _count_endpoints(urls: Iterable[str]) -> int:
    """URLs that differ only in the values of their parameters are one endpoint."""
    return len({_PARAMETER_VALUE.sub("", url) for url in urls})
