"""Validates the URL patterns and CSS selectors of `[[extraction]]`."""

import re

from ..common.policy.field_selectors import split_field_selector
from ..common.policy.pattern_validation import compile_user_patterns
from ..common.settings.schema import ExtractionRule

_FIELD_NAME = re.compile(r"\w[\w.:-]{0,99}")


def validate_extraction_rules(rules: list[ExtractionRule]) -> None:
    for number, rule in enumerate(rules, start=1):
        try:
            _validate_rule(rule)
        except ValueError as error:
            raise ValueError(f"extraction[{number}].{error}") from None


def _validate_rule(rule: ExtractionRule) -> None:
    try:
        patterns = compile_user_patterns([rule.url_pattern])
    except ValueError as error:
        raise ValueError(f"url_pattern: {error}") from None
    if not patterns:
        raise ValueError(f"url_pattern: {rule.url_pattern!r} matches no URL; '/' matches all")
    if rule.content_selector:
        _validate_selector("content_selector", rule.content_selector)
    for selector in rule.exclude_selectors:
        _validate_selector("exclude_selectors", selector)
    for name, field_selector in rule.fields.items():
        if not _FIELD_NAME.fullmatch(name):
            raise ValueError(f"fields: {name[:100]!r} is not a name of letters, digits and _.:-")
        _validate_selector(f"fields.{name}", split_field_selector(field_selector)[0])


def _validate_selector(setting: str, selector: str) -> None:
    # Imported here, because every command loads the configuration and few have such rules.
    from turbohtml import Element

    try:
        Element("div").matches(selector)
        # CSS closes an open bracket at the end of the input, but not within a list of selectors.
        if not Element("div").matches(f"{selector}, div"):
            raise ValueError("it ends in an open comment or a backslash")
    except (ValueError, RecursionError) as error:
        cause = str(error).rpartition('": ')[2]
        message = f"{setting}: {selector[:100]!r} is not a valid CSS selector: {cause}"
        raise ValueError(message) from None
