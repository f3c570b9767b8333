"""The findings of `diet`. This module does not import NumPy."""

from msgspec import Struct

from ...common.settings.additions import RuleValue
from ..simulation.results import AlternativeRule


class Finding(Struct, kw_only=True):
    """A group of redundant URLs, and the rule that would drop them."""

    kind: str
    template: str
    # The rule adds `value` to `setting` of `crawler`.
    crawler: str
    setting: str
    value: RuleValue
    # The URLs that the rule drops, and how many of them are unfetched or were compared.
    urls: int
    unfetched: int
    compared: int
    # The indexed pages that the rule would make unreachable.
    orphaned: int
    safe: bool
    evidence: str
    sample: list[str]
    # Maps URLs of `sample` to the retained page that has the same content.
    originals: dict[str, str]
    # The URLs that the rule's pattern exempts.
    spared: list[str]
    alternative: AlternativeRule | None
