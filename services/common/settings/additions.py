"""Adds values to the list settings, as the diet does both to simulate and to apply its rules."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ..errors import UsageError
from .schema import DEFAULT_CRAWLER, CrawlerSettings, Settings

# A pattern or a parameter name, or for duplicate_hosts, hosts with their aliases.
RuleValue = str | dict[str, list[str]]


class SettingAddition(NamedTuple):
    # Ignored for duplicate_hosts, which all crawlers share.
    crawler: str
    setting: str
    value: RuleValue


def apply_additions(settings: Settings, additions: Iterable[SettingAddition]) -> Settings:
    """Returns new settings. A value that is already present is not added again."""
    crawlers = {DEFAULT_CRAWLER: CrawlerSettings()} | settings.crawlers
    duplicate_hosts = dict(settings.duplicate_hosts)
    for crawler, setting, value in additions:
        if isinstance(value, dict):
            for host, aliases in value.items():
                all_aliases = [*duplicate_hosts.get(host, []), *aliases]
                duplicate_hosts[host] = list(dict.fromkeys(all_aliases))
            continue
        if crawler not in crawlers:
            raise UsageError(f"The configuration has no crawler {crawler}; run `crawlsight apply`")
        values = getattr(crawlers[crawler], setting)
        if value not in values:
            crawlers[crawler] = replace(crawlers[crawler], **{setting: [*values, value]})
    return replace(settings, crawlers=crawlers, duplicate_hosts=duplicate_hosts)
