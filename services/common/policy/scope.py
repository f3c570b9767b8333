"""The default scope: the directory of each start URL, on exactly its host and port."""

import re
from collections.abc import Iterable, Mapping
from itertools import accumulate

from ..model.urls import (
    FILE_SCHEME,
    get_directory_prefix,
    get_hostname,
    get_origin,
    get_path,
    get_request_target,
)

_FILE_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,5}$")
# With more prefixes than this, a URL's ancestor directories are looked up instead.
_MAX_LINEAR_SCAN_PREFIXES = 8


def get_scope_prefix(url: str) -> str:
    """`/docs` and `/docs/3.11` count as directories, and `/docs/index.html` as a file in one."""
    path = get_path(url)
    if path.endswith("/") or _FILE_EXTENSION.search(path):
        return get_directory_prefix(url)
    return f"{get_origin(url)}{path}/"


def is_under_prefix(url: str, prefix: str) -> bool:
    """`prefix` ends with a slash. The directory's own URL matches without that slash too."""
    return url.startswith(prefix) or url.partition("?")[0] == prefix[:-1]


def _is_under_file_root(url: str, root: str) -> bool:
    # "!/" starts the path of a member, if `root` is an archive.
    return url == root or url.startswith((root.removesuffix("/") + "/", f"{root}!/"))


def has_same_domain(first_url: str, second_url: str) -> bool:
    """Compares registered domains. An IP address or a single-label name is its own domain."""
    hostnames = {get_hostname(url).removeprefix("www.") for url in (first_url, second_url)}
    if len(hostnames) == 1:
        return True
    from tldextract import TLDExtract  # Slow to import, and seldom needed.

    # Uses only the bundled suffix list. Its private suffixes separate a.github.io from b.github.io.
    extractor = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)

    def get_registered_domain(hostname: str) -> str:
        parts = extractor(hostname)
        if parts.ipv4 or parts.ipv6:
            return hostname
        return parts.top_domain_under_public_suffix or ".".join(hostname.split(".")[-2:])

    return len(set(map(get_registered_domain, hostnames))) == 1


class DefaultScope:
    def __init__(self, start_urls: Iterable[str], seed_redirects: Mapping[str, str]) -> None:
        # The start URLs and their redirect targets.
        self.seeds: set[str] = set()
        # For each origin, maps each prefix to its index in the order of the start URLs.
        self._prefixes_by_origin: dict[str, dict[str, int]] = {}
        # Likewise for the file:// start URLs. The crawler reads no file outside them.
        self.file_roots: dict[str, int] = {}
        for url in start_urls:
            if url.startswith(FILE_SCHEME):
                self.seeds.add(url)
                self.file_roots.setdefault(url, len(self.file_roots))
                continue
            prefix = get_scope_prefix(url)
            self._add_seed(url, prefix)
            while url in seed_redirects and seed_redirects[url] not in self.seeds:
                url = seed_redirects[url]
                # A home page that redirects to /en/home must not narrow the scope to that path.
                same_path = get_origin(url) + get_request_target(prefix)
                prefix = same_path if is_under_prefix(url, same_path) else get_scope_prefix(url)
                self._add_seed(url, prefix)

    def _add_seed(self, url: str, prefix: str) -> None:
        self.seeds.add(url)
        prefixes = self._prefixes_by_origin.setdefault(get_origin(prefix), {})
        prefixes.setdefault(prefix, len(prefixes))

    @property
    def prefixes(self) -> list[str]:
        return [prefix for prefixes in self._prefixes_by_origin.values() for prefix in prefixes]

    def find_file_root(self, url: str) -> str | None:
        """Returns the first root that contains `url`, in time independent of their number."""
        roots = self.file_roots
        if len(roots) <= _MAX_LINEAR_SCAN_PREFIXES:
            return next((root for root in roots if _is_under_file_root(url, root)), None)
        ancestors = accumulate(f"{segment}/" for segment in url.split("/"))
        # A root may lack the trailing "/", or be an archive without the "!/".
        candidates = (root for path in ancestors for root in (path, path[:-1], path[:-2]))
        matches = (root for root in candidates if root in roots and _is_under_file_root(url, root))
        return min(matches, key=roots.__getitem__, default=None)

    def find_prefix(self, url: str) -> str | None:
        """Returns the first prefix that contains `url`. One origin may have 100,000 prefixes."""
        origin = get_origin(url)
        prefixes = self._prefixes_by_origin.get(origin, {})
        if len(prefixes) <= _MAX_LINEAR_SCAN_PREFIXES:
            for prefix in prefixes:
                if is_under_prefix(url, prefix):
                    return prefix
            return None
        ancestor_paths = accumulate(f"{segment}/" for segment in get_path(url).split("/"))
        candidates = (origin + path for path in ancestor_paths)
        matches = (prefix for prefix in candidates if prefix in prefixes)
        return min(matches, key=prefixes.__getitem__, default=None)
