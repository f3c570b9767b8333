"""One crawler's start URLs, and the values derived from them.

There may be 100,000 start URLs, so each value is computed lazily, and once in a process.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache

from ..model.urls import WEB_SCHEMES, get_origin, parse_user_url
from .host_aliases import HostAliases
from .parameter_stripping import ParameterStripper
from .scope import DefaultScope


class StartUrls:
    def __init__(
        self,
        configured_urls: tuple[str, ...],
        stripped_parameters: tuple[str, ...],
        aliases: HostAliases,
    ) -> None:
        self._configured_urls = configured_urls
        self._stripped_parameters = stripped_parameters
        self._aliases = aliases
        # The last scope with its seed redirects. One tuple, so that threads replace both at once.
        self._cached_scope: tuple[Mapping[str, str], DefaultScope] | None = None

    @cached_property
    def urls(self) -> dict[str, str]:
        """Maps each canonical start URL to its text in the settings."""
        stripper = ParameterStripper(self._stripped_parameters)
        urls = {}
        for configured_url in self._configured_urls:
            url = self._aliases.resolve_alias(parse_user_url(configured_url) or configured_url)
            urls[stripper.strip_parameters(url)] = configured_url
        return urls

    @cached_property
    def origins(self) -> list[str]:
        web_urls = (url for url in self.urls if url.startswith(WEB_SCHEMES))
        return list(dict.fromkeys(map(get_origin, web_urls)))

    def get_scope(self, seed_redirects: Mapping[str, str]) -> DefaultScope:
        cached_scope = self._cached_scope
        if cached_scope and cached_scope[0] == seed_redirects:
            return cached_scope[1]
        scope = DefaultScope(self.urls, seed_redirects)
        self._cached_scope = dict(seed_redirects), scope
        return scope


get_shared_start_urls = lru_cache(maxsize=16)(StartUrls)
