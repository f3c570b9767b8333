"""The compiled rules of all crawlers. Admission and `why` run the same list of checks."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from ..model.attempt import Rejection
from ..model.record import UrlRecord
from ..model.urls import FILE_SCHEME, WEB_SCHEMES, canonicalize_url, get_origin, is_valid_url
from ..settings.schema import (
    DEFAULT_COLLECTION,
    DEFAULT_CRAWLER,
    CrawlerSettings,
    Credential,
    Rules,
)
from .crawler_policy import CrawlerPolicy
from .file_types import describe_excluded_extension
from .host_aliases import HostAliases
from .login_urls import is_login_url
from .pattern_syntax import REGEXP_TIMEOUT_SECONDS, PatternTimeoutError, Span
from .patterns import PatternList
from .robots import RobotsTxt
from .scope import is_under_prefix


class AdmissionCheck(NamedTuple):
    """The result of one check of a URL. `reason` is the URL's reason code if the check fails."""

    reason: str
    passed: bool
    detail: str = ""
    span: Span | None = None


class CrawlPolicy:
    def __init__(self, rules: Rules, seed_redirects: Mapping[str, str] | None = None) -> None:
        self.version = rules.version
        self.settings = settings = rules.settings
        self._aliases = HostAliases(settings.duplicate_hosts)
        self._collections = {
            name: (PatternList(collection.include), PatternList(collection.exclude))
            for name, collection in settings.collections.items()
        }
        redirects = dict(seed_redirects or {})
        self.crawlers: dict[str, CrawlerPolicy] = {}
        for name, crawler in ({DEFAULT_CRAWLER: CrawlerSettings()} | settings.crawlers).items():
            if name == DEFAULT_CRAWLER:
                crawler = replace(crawler, start_urls=crawler.start_urls + rules.added_urls)
            self.crawlers[name] = CrawlerPolicy(name, crawler, self._aliases, redirects)

    @cached_property
    def start_urls(self) -> dict[str, str]:
        """Maps each canonical start URL to its text in the settings."""
        items = (crawler.start_urls.urls.items() for crawler in self.crawlers.values())
        return dict(chain.from_iterable(items))

    @cached_property
    def start_origins(self) -> dict[str, set[str]]:
        """Maps the origin of each start URL to the names of the crawlers that start there."""
        origins: dict[str, set[str]] = {}
        for name, crawler in self.crawlers.items():
            for origin in crawler.start_urls.origins:
                origins.setdefault(origin, set()).add(name)
        return origins

    @property
    def active_crawlers(self) -> list[CrawlerPolicy]:
        """The crawlers with a scope. The default one may exist only for others to inherit from."""
        return [crawler for crawler in self.crawlers.values() if crawler.has_scope]

    @property
    def seeds(self) -> list[str]:
        """The start URLs, followed by their redirect targets."""
        seed_lists = (sorted(crawler.default_scope.seeds) for crawler in self.crawlers.values())
        return list(dict.fromkeys(chain(self.start_urls, *seed_lists)))

    @property
    def collection_names(self) -> list[str]:
        return [DEFAULT_COLLECTION, *self._collections]

    def get_crawler(self, name: str) -> CrawlerPolicy:
        """Returns the default crawler if `name` is empty, or names a removed crawler."""
        return self.crawlers.get(name) or self.crawlers[DEFAULT_CRAWLER]

    def find_owner(self, url: str) -> CrawlerPolicy | None:
        """Returns the first crawler whose scope includes `url`."""
        for crawler in self.crawlers.values():
            try:
                if crawler.find_scope_match(url):
                    return crawler
            except PatternTimeoutError:
                continue
        return None

    def choose_sitemap_crawler(self, url: str, referrer: str) -> str:
        """Returns the name of the crawler that fetches a sitemap outside every scope."""
        origins = self.start_origins
        preferred_names = origins.get(get_origin(url)) or origins.get(get_origin(referrer))
        for crawler in self.active_crawlers:
            if not preferred_names or crawler.name in preferred_names:
                return crawler.name
        return DEFAULT_CRAWLER

    def get_fetching_crawler(self, record: UrlRecord) -> str:
        """Returns the name of the crawler whose run fetches `record`."""
        return record.crawler or self.choose_sitemap_crawler(record.url, record.referrer)

    def find_file_root(self, url: str) -> str:
        """Returns the start URL that contains the file `url`, or ""."""
        owner = self.find_owner(url)
        return (owner and owner.default_scope.find_file_root(url)) or ""

    def rewrite_url(self, url: str) -> str:
        """Resolves a host alias in the canonical `url`, and strips its ignored parameters."""
        if not url.startswith(WEB_SCHEMES):
            return url
        url = self._aliases.resolve_alias(url)
        if "?" in url or ";" in url or "/(" in url:
            crawler = self.find_owner(url) or self.crawlers[DEFAULT_CRAWLER]
            url = crawler.parameter_stripper.strip_parameters(url)
            # Stripping can expose a dot segment, as in /a/..;jsessionid=1.
            if "/." in url:
                url = canonicalize_url(url) or url
        return url

    def rewrites_less_than(self, old: CrawlPolicy) -> bool:
        """Whether `old` has a host alias or a stripped parameter that this policy lacks."""
        if not self._aliases.is_superset(old._aliases):
            return True
        for name, old_crawler in old.crawlers.items():
            stripped_names = set(self.get_crawler(name).settings.strip_parameters)
            if not stripped_names.issuperset(old_crawler.settings.strip_parameters):
                return True
        return False

    def check_admission(
        self, url: str, depth: int, ignore_scope: bool = False
    ) -> tuple[str, Rejection | None]:
        """Returns the name of the owning crawler or "", and the first check that `url` fails."""
        owner = self.find_owner(url)
        owner_name = owner.name if owner else ""
        for check in self._run_checks(url, depth, ignore_scope, owner):
            if not check.passed:
                return owner_name, Rejection(reason=check.reason, detail=check.detail)
        return owner_name, None

    def list_checks(
        self, url: str, depth: int = 0, ignore_scope: bool = False
    ) -> list[AdmissionCheck]:
        return list(self._run_checks(url, depth, ignore_scope, self.find_owner(url)))

    def _run_checks(
        self, url: str, depth: int, ignore_scope: bool, owner: CrawlerPolicy | None
    ) -> Iterator[AdmissionCheck]:
        if not is_valid_url(url):
            yield AdmissionCheck("invalid_url", False, "a browser could not open this link")
            return
        is_web_url = url.startswith(WEB_SCHEMES)
        if not is_web_url and not (owner and url.startswith(FILE_SCHEME)):
            detail = "only http and https URLs, and files under a start URL, are crawled"
            yield AdmissionCheck("out_of_scope", False, detail)
            return
        crawler = owner or self.crawlers[DEFAULT_CRAWLER]
        settings = crawler.settings
        try:
            yield self._check_scope(url, ignore_scope, owner)
            match = crawler.do_not_crawl.match_url(url)
            yield AdmissionCheck("do_not_crawl", match is None, *(match or ()))
            # In a web URL the extension is only a hint, which the frontier tests by sampling.
            excluded_type = None if is_web_url else describe_excluded_extension(url)
            if excluded_type and crawler.download_anyway.match_url(url):
                excluded_type = None
        except PatternTimeoutError as timeout:
            # The pattern might have excluded the URL, so the check fails.
            detail = f"{timeout.pattern} took over {REGEXP_TIMEOUT_SECONDS} s on this URL"
            yield AdmissionCheck("do_not_crawl", False, detail)
            return
        yield AdmissionCheck("file_type", not excluded_type, excluded_type or "")
        # The frontier decides this check by the content of the pages.
        yield AdmissionCheck("infinite_space", True)
        yield _check_limit("url_too_long", "max_url_length", len(url), settings.max_url_length)
        yield _check_limit("too_deep", "max_depth", depth, settings.max_depth)

    def _check_scope(
        self, url: str, ignore_scope: bool, owner: CrawlerPolicy | None
    ) -> AdmissionCheck:
        if owner:
            return AdmissionCheck("out_of_scope", True, owner.find_scope_match(url) or "")
        if ignore_scope:
            detail = "sitemaps and files in archives need no scope"
            return AdmissionCheck("out_of_scope", True, detail)
        for crawler in self.crawlers.values():
            match = crawler.follow.match_exception(url)
            if match:
                detail = f"follow has the exception {match.pattern}"
                return AdmissionCheck("out_of_scope", False, detail, match.span)
        scope = [entry for crawler in self.crawlers.values() for entry in crawler.scope[:4]]
        ellipsis = ", ..." if len(scope) > 3 else ""
        detail = f"outside the scope: {', '.join(scope[:3])}{ellipsis}"
        return AdmissionCheck("out_of_scope", False, detail)

    def find_no_index_pattern(self, url: str, crawler: str) -> str | None:
        return self.get_crawler(crawler).no_index.find_pattern(url)

    def matches_download_anyway(self, url: str, crawler: str) -> bool:
        return self.get_crawler(crawler).download_anyway.find_pattern(url) is not None

    def is_login_page(self, url: str, crawler: str) -> bool:
        """Whether `login_pages`, a `login_url` or the URL's name matches, and no exception does."""
        login_pages = self.get_crawler(crawler).login_pages
        base_url = url.partition("?")[0]
        login_urls = (entry.login_url.partition("?")[0] for entry in self.settings.credentials)
        try:
            if is_login_url(url) or base_url in login_urls:
                return not login_pages.match_exception(url)
            return login_pages.match_url(url) is not None
        except PatternTimeoutError:
            return False

    def find_credential(self, url: str) -> Credential | None:
        """The longest `url_prefix` wins. `/staff` matches `/staff/a` but not `/staffroom`."""
        credentials = (
            credential
            for credential in self.settings.credentials
            if is_under_prefix(url, credential.url_prefix.removesuffix("/") + "/")
        )
        return max(credentials, key=lambda credential: len(credential.url_prefix), default=None)

    def is_secured(self, url: str) -> bool:
        if url.startswith(FILE_SCHEME):
            owner = self.find_owner(url)
            return not (owner and owner.settings.public)
        credential = self.find_credential(url) if self.settings.credentials else None
        return credential is not None and not credential.public

    def list_collections(self, url: str) -> list[str]:
        return [DEFAULT_COLLECTION] + [
            name
            for name, (include, exclude) in self._collections.items()
            if include.find_pattern(url) and not exclude.find_pattern(url)
        ]


def check_robots(robots: RobotsTxt, url: str) -> AdmissionCheck:
    rule = robots.find_matching_rule(url)
    if rule:
        return AdmissionCheck("robots", rule.allows, rule.line)
    return AdmissionCheck("robots", True)


def _check_limit(reason: str, setting: str, value: int, limit: int | None) -> AdmissionCheck:
    if limit is None or value <= limit:
        return AdmissionCheck(reason, True)
    return AdmissionCheck(reason, False, f"{value} is over {setting} = {limit}")
