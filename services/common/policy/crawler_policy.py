"""The compiled settings of one crawler."""

from collections.abc import Mapping
from functools import cached_property

from ..model.urls import FILE_SCHEME
from ..settings.schema import CrawlerSettings
from .host_aliases import HostAliases
from .host_loads import HostLoadSchedule
from .parameter_stripping import ParameterStripper
from .patterns import PatternList
from .scope import DefaultScope
from .start_urls import StartUrls, get_shared_start_urls
from .weekly_schedule import WeeklySchedule


class CrawlerPolicy:
    def __init__(
        self,
        name: str,
        settings: CrawlerSettings,
        aliases: HostAliases,
        seed_redirects: Mapping[str, str],
    ) -> None:
        self.name = name
        self.settings = settings
        self._aliases = aliases
        self._seed_redirects = seed_redirects
        self.follow = PatternList(settings.follow)
        self.has_scope = bool(self.follow or settings.start_urls)
        self.do_not_crawl = PatternList(settings.do_not_crawl)
        self.no_index = PatternList(settings.no_index)
        self.login_pages = PatternList(settings.login_pages)
        self.download_anyway = PatternList(settings.download_anyway)
        self.recrawl_often = PatternList(settings.recrawl_often)
        self.recrawl_rarely = PatternList(settings.recrawl_rarely)
        self.recrawl_unconditionally = PatternList(settings.recrawl_unconditionally)
        self.parameter_stripper = ParameterStripper(settings.strip_parameters)
        self.host_loads = HostLoadSchedule(settings)
        self.is_continuous = settings.mode == "continuous"
        windows = [] if self.is_continuous else settings.schedule
        self.schedule = WeeklySchedule(windows, settings.time_zone)

    @cached_property
    def start_urls(self) -> StartUrls:
        return get_shared_start_urls(
            tuple(self.settings.start_urls), tuple(self.settings.strip_parameters), self._aliases
        )

    @cached_property
    def default_scope(self) -> DefaultScope:
        return self.start_urls.get_scope(self._seed_redirects)

    @cached_property
    def scope(self) -> list[str]:
        """The `follow` patterns or else the default URL prefixes, and then the file roots."""
        web_scope = self.settings.follow if self.follow else self.default_scope.prefixes
        return [*web_scope, *self.default_scope.file_roots]

    def find_scope_match(self, url: str) -> str | None:
        """Returns the entry of `scope` that includes `url`. Raises PatternTimeoutError."""
        if url.startswith(FILE_SCHEME):
            # No `follow` pattern can include a file outside the start URLs.
            prefix = self.default_scope.find_file_root(url)
        elif self.follow:
            match = self.follow.match_url(url)
            return match.pattern if match else None
        else:
            prefix = self.default_scope.find_prefix(url)
        return None if prefix is None or self.follow.match_exception(url) else prefix
