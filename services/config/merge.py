"""A three-way merge of two concurrent edits of the same rules."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from ..common.errors import UsageError
from ..common.model.value import encode_json
from ..common.settings.schema import DEFAULT_CRAWLER


class MergeConflictError(UsageError):
    """Both edits changed `setting`, to different values."""

    def __init__(self, setting: str, theirs: object, ours: object) -> None:
        self.setting = setting.removeprefix(f"crawlers.{DEFAULT_CRAWLER}.")
        self.theirs = _format_value(theirs)
        self.ours = _format_value(ours)
        super().__init__(
            f"{self.setting} was changed to {self.theirs} meanwhile, and this would make it "
            f"{self.ours}. Nothing was saved."
        )


def _format_value(value: object) -> str:
    return "nothing" if value is None else encode_json(value)[:200]


def merge_edits[T](base: T, theirs: T, ours: T) -> T:
    """A list of strings gets the additions and removals of both edits."""
    merged: T = _merge_values(base, theirs, ours, "")
    return merged


def _merge_values(base: Any, theirs: Any, ours: Any, key_path: str) -> Any:
    if theirs in (base, ours):
        return ours
    versions = (base, theirs, ours)
    if all(isinstance(version, Struct) for version in versions):
        return type(ours)(**_merge_values(asdict(base), asdict(theirs), asdict(ours), key_path))
    if all(isinstance(version, dict) for version in versions):
        return _merge_dicts(base, theirs, ours, key_path)
    if ours == base:
        return theirs
    if all(map(_is_string_list, versions)):
        return _merge_string_lists(base, theirs, ours)
    raise MergeConflictError(key_path, theirs, ours)


def _merge_dicts(
    base: dict[str, Any], theirs: dict[str, Any], ours: dict[str, Any], key_path: str
) -> dict[str, Any]:
    merged = {}
    for key in ours | theirs:
        child_path = f"{key_path}.{key}".lstrip(".")
        value = _merge_values(base.get(key), theirs.get(key), ours.get(key), child_path)
        if value is not None:
            merged[key] = value
    return merged


def _merge_string_lists(base: list[str], theirs: list[str], ours: list[str]) -> list[str]:
    removed_by_them = set(base) - set(theirs)
    known_lines = {*base, *ours}
    retained_lines = [line for line in ours if line not in removed_by_them]
    return retained_lines + [line for line in theirs if line not in known_lines]


def _is_string_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
