"""The syntax of the `fields` of an `[[extraction]]` rule."""

import re

_ATTRIBUTE_SUFFIX = re.compile(r"(?<!\\)@([\w:.-]+)\s*\Z")


def split_field_selector(field_selector: str) -> tuple[str, str]:
    """Splits "SELECTOR@ATTRIBUTE". The attribute is "" if the field is the elements' text."""
    suffix = _ATTRIBUTE_SUFFIX.search(field_selector)
    if not suffix:
        return field_selector, ""
    return field_selector[: suffix.start()], suffix[1]
