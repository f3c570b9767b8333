"""Computes the next version of the rules, compares two versions, and stores one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from ..common.errors import CrawlsightError, UsageError
from ..common.model.urls import parse_user_url
from ..common.model.value import encode_json
from ..common.settings.schema import DEFAULT_CRAWLER, EMPTY_RULES, CrawlerSettings, Rules, Settings
from ..common.store.interface import Store, Table
from ..common.store.shared_rows import load_rules
from ..config.merge import MergeConflictError, merge_edits
from .result_types import SettingChange

# Returns the next rules, given the store and the current rules. Either is None before it exists.
RulesEdit = Callable[[Store | None, Rules | None], Rules]
# Wraps an edit so that it raises if the caller may not make the resulting change.
EditAuthorizer = Callable[[RulesEdit], RulesEdit]


def create_file_edit(
    file_settings: Settings | None,
    add_urls: Sequence[str] = (),
    forget_urls: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> RulesEdit:
    def run_edit(_store: Store | None, current: Rules | None) -> Rules:
        return propose_rules(current, file_settings, add_urls, forget_urls, overwrite=overwrite)

    return run_edit


def propose_rules(
    current: Rules | None,
    file_settings: Settings | None,
    add_urls: Sequence[str] = (),
    forget_urls: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> Rules:
    """Merges the changes in file_settings into `current`, keeping edits that were made elsewhere.

    With `overwrite`, it keeps neither the console's edits nor the command line's start URLs.
    """
    current = current or EMPTY_RULES
    added_urls = {parse_user_url(url): url for url in [*current.added_urls, *add_urls]}
    for url in forget_urls:
        if added_urls.pop(parse_user_url(url), None) is None:
            known_urls = ", ".join(current.added_urls) or "none"
            raise UsageError(f"{url} was not added on the command line. These were: {known_urls}")
    rules = replace(current, added_urls=list(added_urls.values()))
    if file_settings:
        base = current.settings if overwrite else current.from_file or EMPTY_RULES.settings
        try:
            rules.settings = merge_edits(base, current.settings, file_settings)
        except MergeConflictError as conflict:
            raise UsageError(
                f"{conflict.setting} is {conflict.theirs} by an edit in the console, and the file "
                f"now makes it {conflict.ours}. Make the two agree, or let the file replace all "
                "such edits with `crawlsight apply --overwrite`."
            ) from None
        rules.from_file = file_settings
        rules.undone_file = None
        if overwrite:
            rules.added_urls = []
    return assign_next_version(current, rules)


def is_rolled_back(current: Rules | None, file_settings: Settings | None) -> bool:
    """Whether exactly these file_settings were rolled back. Only `apply` stores them again."""
    if not (current and file_settings):
        return False
    return encode_json(file_settings) == encode_json(current.undone_file)


def roll_back_rules(store: Store | None, current: Rules | None) -> Rules:
    """A RulesEdit. Each further rollback undoes the preceding change."""
    if not (store and current and current.previous):
        raise CrawlsightError("There is no earlier version of the rules to go back to")
    target = load_rules(store, current.previous)
    is_file_change = current.from_file != target.from_file
    undone_file = current.from_file if is_file_change else current.undone_file
    return replace(target, version=current.version + 1, undone_file=undone_file)


def assign_next_version(current: Rules, edited: Rules) -> Rules:
    """Sets edited.version and edited.previous. An unchanged copy keeps current.version."""
    # Compared as JSON, because the order of crawlers matters and dict equality ignores it.
    current_json = encode_json([current.settings, current.added_urls])
    edited_json = encode_json([edited.settings, edited.added_urls])
    if edited_json != current_json:
        edited.previous = current.version
    if not current.version or encode_json(edited) != encode_json(current):
        edited.version += 1
    return edited


def save_rules(store: Store, before: Rules | None, after: Rules) -> bool:
    """Returns False if another process stored after.version first."""
    is_stored = before is not None and before.version == after.version
    return is_stored or store.insert_row(Table.RULES, str(after.version), encode_json(after))


def list_console_edits(rules: Rules) -> list[SettingChange]:
    """Returns how `rules` differ from the configuration file that was last applied."""
    if not rules.from_file:
        return []
    return diff_rules(replace(rules, settings=rules.from_file), rules)


def to_config_table(rules: Rules) -> dict[str, Any]:
    """Returns `rules` in the layout of a configuration file, including default values."""
    shared = {key: msgspec.to_builtins(value) for key, value in asdict(rules.settings).items()}
    crawlers = {
        name: _to_crawler_table(crawler) for name, crawler in rules.settings.crawlers.items()
    }
    top_level = crawlers.pop(DEFAULT_CRAWLER)
    top_level["start_urls"] = list(dict.fromkeys(top_level["start_urls"] + rules.added_urls))
    shared["crawlers"] = crawlers
    return top_level | {key: value for key, value in shared.items() if value not in ({}, [])}


def _to_crawler_table(crawler: CrawlerSettings) -> dict[str, Any]:
    if crawler.mode == "continuous":
        # A schedule has no effect in this mode, and the loader rejects a file that sets both.
        crawler = replace(crawler, schedule=[])
    values = asdict(crawler)
    return {key: msgspec.to_builtins(value) for key, value in values.items() if value is not None}


def diff_rules(before: Rules | None, after: Rules) -> list[SettingChange]:
    old_values = dict(_flatten_table(to_config_table(before or EMPTY_RULES), ""))
    new_values = dict(_flatten_table(to_config_table(after), ""))
    return [
        SettingChange(setting=key, before=old_values.get(key), after=new_values.get(key))
        for key in old_values | new_values
        if old_values.get(key) != new_values.get(key)
    ]


def _flatten_table(table: dict[str, Any], key_prefix: str) -> Iterator[tuple[str, Any]]:
    """Yields dotted keys with their values, omitting a named crawler's default values."""
    defaults = asdict(CrawlerSettings()) if key_prefix.startswith("crawlers.") else {}
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten_table(value, f"{key_prefix}{key}.")
        elif key not in defaults or value != defaults[key]:
            yield key_prefix + key, value
