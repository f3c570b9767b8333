"""The rules: every setting that is stored and that all services share. None holds a secret."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..model.urls import MAX_KEY_LENGTH

# The configuration reader accepts "2h" for the title "duration", and "50MB" for "size".
Seconds = Annotated[float, Meta(ge=0, le=10**9, title="duration")]
Timeout = Annotated[float, Meta(gt=0, le=3600, title="duration")]
ByteSize = Annotated[int, Meta(gt=0, le=10**9, title="size")]
Patterns = Annotated[list[str], Meta(title="patterns")]
Count = Annotated[int, Meta(ge=0, le=10**15)]
Interval = Annotated[float, Meta(ge=1, le=10**9, title="duration")]
RequestLoad = Annotated[float, Meta(ge=0, le=256)]
PositiveInt = Annotated[int, Meta(ge=1, le=10**6)]

DEFAULT_CRAWLER = "default"
DEFAULT_COLLECTION = "default_collection"


class SettingsSection(Struct, kw_only=True, omit_defaults=True):
    """Only non-default values are stored, so a later release's defaults apply to old crawls."""


class WeeklyPeriod(SettingsSection, kw_only=True):
    """Recurs every week on each day in `day`; see `policy.weekly_schedule`."""

    day: Annotated[str, Meta(title="days")] = "daily"
    start: Annotated[str, Meta(title="time")] = "00:00"
    # `end` is wall-clock time and `duration` is elapsed time. Daylight saving makes them differ.
    end: Annotated[str, Meta(title="time")] = ""
    duration: Seconds = 0.0


class ScheduleWindow(WeeklyPeriod, kw_only=True):
    """Without `end` or `duration`, it lasts until the crawl is complete."""

    action: Literal["resume", "restart", "modified"] = "resume"


class HostLoad(WeeklyPeriod, kw_only=True):
    """Without `end` or `duration` it applies at all times, and without `host` to every host."""

    host: str = ""
    load: RequestLoad


class ExtractionRule(SettingsSection, kw_only=True):
    """CSS selectors for the HTML pages that match `url_pattern`. The first such rule applies."""

    url_pattern: str
    # If it is empty or matches no text, the main content is found automatically.
    content_selector: str = ""
    exclude_selectors: list[str] = []
    # Maps each metadata name to "SELECTOR" for the elements' text, or to "SELECTOR@ATTRIBUTE".
    fields: dict[str, str] = {}


class CrawlerSettings(SettingsSection, kw_only=True):
    start_urls: list[str] = []
    follow: Patterns = []
    do_not_crawl: Patterns = []
    no_index: Patterns = []
    login_pages: Patterns = []
    download_anyway: Patterns = []
    strip_parameters: list[str] = []
    user_agent: str = "crawlsight"
    request_headers: dict[str, str] = {}
    host_load: RequestLoad = 4.0
    host_loads: list[HostLoad] = []
    delay: Seconds = 0.0
    timeout: Timeout = 30.0
    max_depth: Count | None = None
    max_url_length: Annotated[int, Meta(ge=1, lt=MAX_KEY_LENGTH)] = 2048
    max_repeats: PositiveInt = 100
    max_download_size: ByteSize = 50_000_000
    max_archive_size: ByteSize = 200_000_000
    max_archive_members: Annotated[int, Meta(ge=1, le=100_000)] = 10_000
    max_archive_depth: Annotated[int, Meta(ge=0, le=10)] = 2
    conversion_timeout: Timeout = 20.0
    conversion_memory: Annotated[int, Meta(ge=200_000_000, title="size")] = 2_000_000_000
    extraction: list[ExtractionRule] = []
    previews: bool = True
    preview_timeout: Timeout = 60.0
    allow_networks: list[str] = []
    ca_file: str = ""
    proxy: str = ""
    proxy_password_env: str = ""
    mode: Literal["continuous", "full"] = "continuous"
    time_zone: str = "UTC"
    schedule: list[ScheduleWindow] = []
    max_urls: Count = 0
    time_limit: Seconds = 0.0
    min_revisit: Interval = 3600.0
    max_revisit: Interval = 30 * 86_400.0
    recrawl_often: Patterns = []
    recrawl_rarely: Patterns = []
    recrawl_unconditionally: Patterns = []
    keep_failing_for: Seconds = 21 * 86_400.0
    # Applies to file:// URLs. A web URL is public unless it needs a credential.
    public: bool = False

    @property
    def robots_token(self) -> str:
        return self.user_agent.split()[0].partition("/")[0].lower()


class Collection(SettingsSection, kw_only=True):
    include: Patterns = []
    exclude: Patterns = []


class Credential(SettingsSection, kw_only=True):
    """Names the environment variable or file from which each fetcher reads a secret."""

    url_prefix: str
    type: Literal["basic", "digest", "ntlm", "bearer", "header", "form", "certificate"]
    public: bool = False
    username: str = ""
    password_env: str = ""
    password_file: str = ""
    token_env: str = ""
    token_file: str = ""
    header: str = ""
    login_url: str = ""
    username_field: str = ""
    password_field: str = ""
    fields: dict[str, str] = {}
    certificate_file: str = ""
    key_file: str = ""


class SharedSettings(SettingsSection, kw_only=True):
    """The settings that apply to all crawlers together."""

    max_documents: Count = 0
    address_load: PositiveInt = 32
    feed_addresses: list[str] = []
    preview_wait: Seconds = 30.0
    duplicate_hosts: dict[str, list[str]] = {}
    collections: dict[str, Collection] = {}
    credentials: list[Credential] = []


class Settings(SharedSettings, kw_only=True):
    """A configuration file's rules, with each crawler's inheritance resolved. Order matters."""

    crawlers: dict[str, CrawlerSettings] = {}


class Rules(SettingsSection, kw_only=True):
    version: int
    settings: Settings
    # Start URLs from the command line. They are separate so that applying a file keeps them.
    added_urls: list[str] = []
    # The file as last applied. A setting that differs in `settings` was edited in the console.
    from_file: Settings | None = None
    # The version that a rollback returns to, and the file that the last rollback undid.
    previous: int = 0
    undone_file: Settings | None = None


EMPTY_RULES = Rules(version=0, settings=Settings(crawlers={DEFAULT_CRAWLER: CrawlerSettings()}))
