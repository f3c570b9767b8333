"""Parses the robots meta tags and X-Robots-Tag headers that apply to this crawler."""

import re
from typing import NamedTuple

from ..model import causes
from ..model.document import Document

# These directives take a value after a colon, so they look like a user agent prefix.
_DIRECTIVES_WITH_VALUE = ("unavailable_after", "max-")
_AGENT_PREFIX = re.compile(r"\s*([A-Za-z][\w-]*)\s*:(.*)")
_MAX_SNIPPET = re.compile(r"max-snippet\s*:\s*0*([0-9]{1,9})(?![0-9])")
_DIRECTIVE = re.compile(r"[\w-]+(?:\s*:\s*[\w-]+)?")
_MAX_SOURCE_LENGTH = 300


class RobotsDirectives(NamedTuple):
    # Each quotes the first tag or header that has the directive, or is "" if none has.
    noindex: str = ""
    nofollow: str = ""
    no_archive: bool = False
    # The smallest limit that was given, in characters. nosnippet is 0.
    max_snippet_length: int | None = None
    # causes.ROBOTS_META_TAG if `noindex` quotes a meta tag, or else "".
    noindex_cause: str = ""


def parse_directives(header: str, meta_contents: list[str], token: str) -> RobotsDirectives:
    """`header` has one X-Robots-Tag value a line. `token` is the crawler's product token."""
    sources = [(content, f'the robots meta tag "{content}"') for content in meta_contents]
    for line in header.splitlines():
        sources += [(part, f"X-Robots-Tag: {line}") for part in _select_directives(line, token)]
    noindex = nofollow = noindex_cause = ""
    no_archive = False
    snippet_limits: list[int] = []
    for index, (content, source) in enumerate(sources):
        names = set(_DIRECTIVE.findall(content.lower()))
        if not noindex and names & {"noindex", "none"}:
            noindex = source[:_MAX_SOURCE_LENGTH]
            noindex_cause = causes.ROBOTS_META_TAG if index < len(meta_contents) else ""
        if not nofollow and names & {"nofollow", "none"}:
            nofollow = source[:_MAX_SOURCE_LENGTH]
        if names & {"noarchive", "nocache"}:
            no_archive = True
        snippet_limits += map(int, _MAX_SNIPPET.findall(content.lower()))
        if "nosnippet" in names:
            snippet_limits.append(0)
    max_snippet_length = min(snippet_limits, default=None)
    return RobotsDirectives(noindex, nofollow, no_archive, max_snippet_length, noindex_cause)


def apply_serving_directives(document: Document, directives: RobotsDirectives) -> None:
    document.no_archive = directives.no_archive
    document.max_snippet_length = directives.max_snippet_length
    document.has_serving_directives = True


def _select_directives(header_line: str, token: str) -> list[str]:
    """A user agent prefix applies until the next prefix, or the end of `header_line`."""
    directives = []
    agent = token
    for directive in header_line.split(","):
        prefix = _AGENT_PREFIX.match(directive)
        if prefix and not prefix[1].lower().startswith(_DIRECTIVES_WITH_VALUE):
            agent, directive = prefix[1].lower(), prefix[2]
        if agent == token:
            directives.append(directive)
    return directives
