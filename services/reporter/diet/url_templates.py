"""Groups URLs into templates, such as `/article/{n}`, and builds patterns that match them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

# A UUID, a long hexadecimal string, or digits and letters that alternate as they do in no name.
RANDOM_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{12,}"
    r"|(?=(?:[A-Za-z]*[0-9]+[A-Za-z]){2})[0-9A-Za-z]{8,})(?![0-9A-Za-z])"
)
_ESCAPE_OR_NUMBER = re.compile(r"(%[0-9A-F]{2})|[0-9]+")
_REGEX_METACHARACTER = re.compile(r"[.?+*()\[\]{}|^$\\]")
_PLACEHOLDER = re.compile(r"(\{\w+\})")
_PLACEHOLDER_REGEXES = {"{n}": "[0-9]+", "{id}": "[0-9A-Za-z-]{8,}", "{name}": "[^/?]+"}
# In a directory with more distinct segments than _MAX_LITERAL_SEGMENTS, a segment with fewer
# URLs than _MIN_URLS_PER_LITERAL becomes {name}.
_MAX_LITERAL_SEGMENTS, _MIN_URLS_PER_LITERAL = 8, 10


def escape_regex(text: str) -> str:
    """Escapes less than re.escape does, so that a rule stays readable."""
    return _REGEX_METACHARACTER.sub(r"\\\g<0>", text)


def build_alternation(texts: Sequence[str]) -> str:
    if len(texts) == 1:
        return escape_regex(texts[0])
    return f"(?:{'|'.join(map(escape_regex, texts))})"


class UrlPattern(NamedTuple):
    """Matches the URLs that start with the literal `prefix`, followed by `suffix_regex`."""

    prefix: str
    suffix_regex: str = ""

    def append_regex(self, regex: str) -> UrlPattern:
        return UrlPattern(self.prefix, self.suffix_regex + regex)

    def exclude_urls(self, urls: Sequence[str]) -> UrlPattern:
        """Uses a lookahead, because a "-" exception would also override the user's patterns."""
        if not urls:
            return self
        suffixes = sorted(url.removeprefix(self.prefix) for url in urls)
        return UrlPattern(self.prefix, f"(?!{build_alternation(suffixes)}$){self.suffix_regex}")

    @property
    def regex(self) -> str:
        return f"^{escape_regex(self.prefix)}{self.suffix_regex}"

    @property
    def rule_value(self) -> str:
        """The pattern in the syntax of do_not_crawl."""
        is_literal = not self.suffix_regex and not self.prefix.endswith("$")
        return f"^{self.prefix}" if is_literal else f"regexp:{self.regex}"


def strip_query(url: str) -> str:
    """Returns the base URL: `url` without its query."""
    return url.partition("?")[0]


def get_common_prefix(urls: Sequence[str]) -> str:
    """Returns the longest common prefix that ends with one of "/?=&"."""
    prefix = commonprefix([min(urls), max(urls)])
    return prefix[: max(map(prefix.rfind, "/?=&")) + 1]


def create_url_list_pattern(urls: Sequence[str]) -> UrlPattern:
    prefix = get_common_prefix(urls)
    return UrlPattern(prefix, build_alternation([url.removeprefix(prefix) for url in sorted(urls)]))


def create_template_pattern(template: str) -> UrlPattern:
    """The pattern is not anchored at the end."""
    prefix, *parts = _PLACEHOLDER.split(template)
    regexes = (_PLACEHOLDER_REGEXES.get(part) or escape_regex(part) for part in parts)
    return UrlPattern(prefix, "".join(regexes))


def parse_parameters(url: str) -> list[tuple[str, str]]:
    """Returns the names and values in the query, without decoding them."""
    pairs = (pair.partition("=") for pair in url.partition("?")[2].split("&") if pair)
    return [(name, value) for name, _, value in pairs]


def build_parameter_regex(names: Sequence[str]) -> str:
    """Returns a regex for a query that has one of `names`."""
    return rf"\?(?:.*&)?{build_alternation(names)}(?:[=&]|$)"


def format_query_template(template: str, names: Sequence[str]) -> str:
    """Returns, for example, "http://h/list?sort=*&page=*"."""
    return f"{template}?{'&'.join(f'{name}=*' for name in names)}"


def infer_templates(base_urls: Sequence[str]) -> list[str]:
    """Returns the template of each of `base_urls`, which must have no queries."""
    masked_urls = {url: _mask_numbers(url) for url in dict.fromkeys(base_urls)}
    url_counts = Counter(masked_urls.values())
    templates: dict[str, str] = {}
    # Each item has a template prefix, and the masked URLs under it with their remaining paths.
    stack = [("", [(masked_url, masked_url) for masked_url in url_counts])]
    while stack:
        prefix, entries = stack.pop()
        for segment, children in _group_by_segment(prefix, entries, url_counts).items():
            if segment.endswith("/"):
                stack.append((prefix + segment, children))
            else:
                templates |= dict.fromkeys((url for url, _ in children), prefix + segment)
    return [templates[masked_urls[url]] for url in base_urls]


def _group_by_segment(
    prefix: str, entries: list[tuple[str, str]], url_counts: Counter[str]
) -> dict[str, list[tuple[str, str]]]:
    """Groups `entries` by their next path segment, and merges the rare segments into {name}."""
    by_segment: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for masked_url, path in entries:
        segment, slash, remaining_path = path.partition("/")
        by_segment[segment + slash].append((masked_url, remaining_path))
    is_below_host = prefix.count("/") > 2
    if len(by_segment) <= _MAX_LITERAL_SEGMENTS or not is_below_host:
        return by_segment
    merged: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for segment, children in by_segment.items():
        is_rare = len(children) < _MIN_URLS_PER_LITERAL and (
            sum(url_counts[masked_url] for masked_url, _ in children) < _MIN_URLS_PER_LITERAL
        )
        if is_rare and segment.strip("/") not in ("", "{n}"):
            merged["{name}/" if segment.endswith("/") else "{name}"] += children
        else:
            merged[segment] += children
    return merged


def _mask_numbers(base_url: str) -> str:
    """Replaces the ids in the path by {id} and the numbers by {n}, and drops path parameters."""
    path_start = base_url.find("/", len("https://"))
    origin, path = base_url[:path_start], base_url[path_start:].partition(";")[0]
    if "%" in path:
        return origin + _ESCAPE_OR_NUMBER.sub(lambda match: match[1] or "{n}", path)
    return origin + _ESCAPE_OR_NUMBER.sub("{n}", RANDOM_ID.sub("{id}", path))
