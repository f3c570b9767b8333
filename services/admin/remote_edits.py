"""Edits of the rules that come from the console or its API, and so from another machine."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ..common.errors import UsageError
from ..common.model.urls import FILE_SCHEME, parse_user_url
from ..common.settings.schema import DEFAULT_CRAWLER, EMPTY_RULES, CrawlerSettings, Rules, Settings
from ..common.store.interface import Store
from ..common.store.shared_rows import load_rules
from ..config import loader
from ..config.merge import merge_edits
from ..reporter.reports.filters import require_known
from .rule_versions import RulesEdit, assign_next_version

LIST_SETTINGS = (
    "start_urls",
    "follow",
    "do_not_crawl",
    "no_index",
    "strip_parameters",
    "recrawl_often",
    "recrawl_rarely",
    "recrawl_unconditionally",
)
EDITABLE_SETTINGS = (*LIST_SETTINGS, "mode", "time_zone", "schedule")
# These give access to the files, secrets or networks of the machines that run the services.
_LOCAL_ONLY_SETTINGS = ("allow_networks", "ca_file", "proxy", "proxy_password_env")


def get_editable_values(rules: Rules, crawler_name: str) -> dict[str, Any]:
    crawler = rules.settings.crawlers[crawler_name]
    values = {key: getattr(crawler, key) for key in EDITABLE_SETTINGS}
    if crawler_name == DEFAULT_CRAWLER:
        values["start_urls"] = list(dict.fromkeys(crawler.start_urls + rules.added_urls))
    return values


def create_crawler_edit(
    crawler_name: str, values: Mapping[str, Any], base_version: int | None
) -> RulesEdit:
    """`values` are written as in a configuration file, and were edited from base_version."""

    def run_edit(store: Store | None, current: Rules | None) -> Rules:
        current = current or EMPTY_RULES
        if base_version is not None and not 0 < base_version <= current.version:
            raise UsageError(f"There is no version {base_version} of the rules")
        base = load_rules(store, base_version) if store and base_version else current
        require_known("crawler", [crawler_name], list(base.settings.crawlers))
        base_crawler = base.settings.crawlers[crawler_name]
        crawler = _replace_values(base_crawler, values)
        added_urls = base.added_urls
        if crawler_name == DEFAULT_CRAWLER and "start_urls" in values:
            # get_editable_values joined start_urls and added_urls, so they are split again.
            added_urls = [url for url in added_urls if url in crawler.start_urls]
            crawler.start_urls = [
                url
                for url in crawler.start_urls
                if url in base_crawler.start_urls or url not in added_urls
            ]
        settings = replace(base.settings, crawlers=base.settings.crawlers | {crawler_name: crawler})
        merged = replace(
            current,
            settings=merge_edits(base.settings, current.settings, settings),
            added_urls=merge_edits(base.added_urls, current.added_urls, added_urls),
        )
        return assign_next_version(current, merged)

    return restrict_remote_edit(run_edit)


def _replace_values(crawler: CrawlerSettings, values: Mapping[str, Any]) -> CrawlerSettings:
    require_known("setting", values, EDITABLE_SETTINGS)
    try:
        edited = loader.replace_crawler_values(crawler, values)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if edited.mode != "full" and edited.schedule not in ([], crawler.schedule):
        raise UsageError("Only a full crawl follows a schedule: change the mode too")
    return edited


def restrict_remote_edit(edit: RulesEdit) -> RulesEdit:
    """The operator's token controls the crawl, but gives no access to the services' machines."""

    def run_edit(store: Store | None, current: Rules | None) -> Rules:
        edited = edit(store, current)
        current_values = _collect_local_only_values((current or EMPTY_RULES).settings)
        new_values = _collect_local_only_values(edited.settings) - current_values
        if new_values:
            setting, _ = min(new_values)
            raise UsageError(
                f"{setting} cannot be changed through the console. "
                "Run `crawlsight apply` where the store is, without --server."
            )
        return edited

    return run_edit


def _collect_local_only_values(settings: Settings) -> set[tuple[str, str]]:
    """Returns pairs of a setting's name, as an error message gives it, and one of its values."""
    values = {("credentials", repr(credential)) for credential in settings.credentials}
    values |= {("feed_addresses", network) for network in settings.feed_addresses}
    for crawler in settings.crawlers.values():
        for url in crawler.start_urls:
            if (parse_user_url(url) or "").startswith(FILE_SCHEME):
                values.add(("A file:// start URL", f"{url} {crawler.public}"))
        for key in _LOCAL_ONLY_SETTINGS:
            value = getattr(crawler, key)
            if value:
                values.add((key, repr(value)))
    return values
