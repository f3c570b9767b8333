"""Decides which changes of the rules need the operator's token, by the settings that they change.

Both sets below are allowlists: a setting in neither, such as a new one, always needs the token.
"""

from contextlib import closing

from ..admin.rule_versions import RulesEdit
from ..common.model.urls import FILE_SCHEME, parse_user_url
from ..common.settings.schema import EMPTY_RULES, CrawlerSettings, Rules, SharedSettings
from ..common.store.interface import Store
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.snapshot import NoReportsError, OperatorRequiredError, ProjectionSnapshot
from ..reporter.reports.secured_content import has_secured_content

# These decide when and whether a URL is fetched or indexed, and never whether it is secured.
_UNRESTRICTED_SETTINGS = frozenset(
    {
        *("do_not_crawl", "no_index", "download_anyway", "collections"),
        *("host_load", "host_loads", "address_load", "delay", "timeout"),
        *("mode", "time_zone", "schedule"),
        *("max_urls", "time_limit", "max_documents", "min_revisit", "max_revisit"),
        *("recrawl_often", "recrawl_rarely", "recrawl_unconditionally", "keep_failing_for"),
        *("max_depth", "max_url_length", "max_repeats", "max_download_size"),
        *("max_archive_size", "max_archive_members", "max_archive_depth"),
        *("conversion_timeout", "conversion_memory", "previews", "preview_timeout", "preview_wait"),
    }
)
# These can bring a secured page's text in under another URL or crawler, where it is public.
_SCOPE_SETTINGS = frozenset(
    {"start_urls", "follow", "strip_parameters", "duplicate_hosts", "user_agent", "crawlers"}
)


def restrict_edit(data_directory: DataDirectory, edit: RulesEdit) -> RulesEdit:
    """For a caller without the operator's token.

    It checks the edit's result, so the check also covers a rollback and a retry after a race.
    """

    def run_edit(store: Store | None, current: Rules | None) -> Rules:
        proposed = edit(store, current)
        restricted = list_restricted_changes(data_directory, current or EMPTY_RULES, proposed)
        if restricted:
            raise OperatorRequiredError(f"change {', '.join(restricted)}")
        return proposed

    return run_edit


def list_restricted_changes(
    data_directory: DataDirectory, before: Rules, after: Rules
) -> list[str]:
    changed = _find_changed_settings(before, after) - _UNRESTRICTED_SETTINGS
    if changed & _SCOPE_SETTINGS and not _may_hold_secured_pages(data_directory, before, after):
        changed -= _SCOPE_SETTINGS
    return sorted(changed)


def _find_changed_settings(before: Rules, after: Rules) -> set[str]:
    old, new = before.settings, after.settings
    changed = _find_changed_fields(old, new, SharedSettings.__struct_fields__)
    for name in old.crawlers | new.crawlers:
        old_crawler = old.crawlers.get(name, CrawlerSettings())
        new_crawler = new.crawlers.get(name, CrawlerSettings())
        changed |= _find_changed_fields(old_crawler, new_crawler, CrawlerSettings.__struct_fields__)
    # The order of the crawlers decides which one a URL belongs to.
    if list(old.crawlers) != list(new.crawlers):
        changed.add("crawlers")
    if before.added_urls != after.added_urls:
        changed.add("start_urls")
    return changed


def _find_changed_fields(old: object, new: object, names: tuple[str, ...]) -> set[str]:
    return {name for name in names if getattr(old, name) != getattr(new, name)}


def _may_hold_secured_pages(data_directory: DataDirectory, before: Rules, after: Rules) -> bool:
    if _can_secure_pages(before) or _can_secure_pages(after):
        return True
    try:
        with closing(ProjectionSnapshot(data_directory)) as snapshot:
            return has_secured_content(snapshot)
    except NoReportsError:
        # Without reports, only a store that has no rules yet is known to be empty.
        return before.version > 0


def _can_secure_pages(rules: Rules) -> bool:
    start_urls = [url for crawler in rules.settings.crawlers.values() for url in crawler.start_urls]
    has_files = any(
        (parse_user_url(url) or "").startswith(FILE_SCHEME) for url in start_urls + rules.added_urls
    )
    return has_files or bool(rules.settings.credentials)
