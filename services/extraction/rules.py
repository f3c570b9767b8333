"""Finds the `[[extraction]]` rule of a URL. Importing this module loads no HTML parser."""

from functools import lru_cache

import msgspec
from xxhash import xxh3_64_hexdigest

from ..common.policy.patterns import PatternList
from ..common.settings.schema import CrawlerSettings, ExtractionRule

# Increment it when a parser's output changes, so that stored responses are extracted again.
EXTRACTOR_VERSION = 1
_DIGEST_LENGTH = 8


def find_extraction_rule(settings: CrawlerSettings, url: str) -> ExtractionRule | None:
    """Returns the first rule whose `url_pattern` matches `url`."""
    for rule in settings.extraction:
        if _compile_url_pattern(rule.url_pattern).find_pattern(url):
            return rule
    return None


def compute_extraction_digest(settings: CrawlerSettings, url: str) -> str:
    """Hashes EXTRACTOR_VERSION and the selectors that apply to `url`."""
    rule = find_extraction_rule(settings, url)
    selectors = (rule.content_selector, rule.exclude_selectors, rule.fields) if rule else None
    encoded_inputs = msgspec.json.encode((EXTRACTOR_VERSION, selectors), order="sorted")
    return xxh3_64_hexdigest(encoded_inputs)[:_DIGEST_LENGTH]


@lru_cache(maxsize=4096)
def _compile_url_pattern(url_pattern: str) -> PatternList:
    return PatternList([url_pattern])
