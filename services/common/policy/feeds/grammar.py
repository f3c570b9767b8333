"""The valid elements, attributes and attribute values of a feed.

Anything else rejects the feed: ignoring a misspelt `acl` or `authmethod` would publish a secured
document.
"""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple, get_args

from ...model.feeds import FeedType, Inheritance


class MalformedFeedError(ValueError):
    """The message never quotes document content. FeedParser adds the line number."""


class ElementSpec(NamedTuple):
    parents: tuple[str, ...]
    # Maps each attribute to its valid values. An empty tuple accepts any text.
    attributes: Mapping[str, tuple[str, ...]] = {}


FEED_TYPES: tuple[FeedType, ...] = get_args(FeedType)
_ACTIONS = ("add", "delete")
_BOOLEANS = ("true", "false")
# The appliance used these for ranking and eviction. They are accepted, and have no effect.
_IGNORED_ATTRIBUTES = dict.fromkeys(["pagerank", "feedrank", "scoring", "lock"], ())
PRINCIPAL_CHOICES = {
    "scope": ("user", "group"),
    "access": ("permit", "deny"),
    "namespace": (),
    "case-sensitivity-type": ("everything-case-sensitive", "everything-case-insensitive"),
    "principal-type": ("unqualified",),
}

ELEMENTS = {
    "gsafeed": ElementSpec(("",)),
    "header": ElementSpec(("gsafeed",)),
    "datasource": ElementSpec(("header",)),
    "feedtype": ElementSpec(("header",)),
    "group": ElementSpec(("gsafeed",), {"action": _ACTIONS, **_IGNORED_ATTRIBUTES}),
    "record": ElementSpec(
        ("group",),
        {
            **dict.fromkeys(["url", "mimetype", "displayurl", "last-modified"], ()),
            "action": _ACTIONS,
            "authmethod": ("none", "httpbasic", "ntlm", "httpsso", "negotiate"),
            "crawl-immediately": _BOOLEANS,
            "crawl-once": _BOOLEANS,
            **_IGNORED_ATTRIBUTES,
        },
    ),
    "metadata": ElementSpec(("record",), {"overwrite-acls": _BOOLEANS}),
    "meta": ElementSpec(("metadata",), {"name": (), "content": (), "encoding": ("base64binary",)}),
    "content": ElementSpec(("record",), {"encoding": ("base64binary", "base64compressed")}),
    "acl": ElementSpec(
        ("group", "record"),
        {"url": (), "inherit-from": (), "inheritance-type": get_args(Inheritance)},
    ),
    "principal": ElementSpec(("acl", "membership", "members"), PRINCIPAL_CHOICES),
    "xmlgroups": ElementSpec(("",)),
    "membership": ElementSpec(("xmlgroups",), {"source": ()}),
    "members": ElementSpec(("membership",)),
}


def validate_element(name: str, parent: str, raw_attributes: Mapping[str, str]) -> dict[str, str]:
    """Returns the non-empty attributes, with their names and enumerated values in lower case."""
    if parent == "content":
        raise MalformedFeedError(
            "<content> contains markup; wrap it in <![CDATA[ and ]]>, or encode it"
        )
    if not parent and name not in ("gsafeed", "xmlgroups"):
        raise MalformedFeedError(f"the root element is <{name[:50]}>, not <gsafeed>")
    element = ELEMENTS[parse_choice("an element", name, ELEMENTS)]
    if parent not in element.parents:
        raise MalformedFeedError(f"<{name}> belongs in <{element.parents[0]}>, not in <{parent}>")
    attributes = {}
    for raw_key, raw_value in raw_attributes.items():
        key = raw_key.lower()
        if key not in element.attributes:
            if key.startswith(("xmlns", "xml:", "xsi:")):
                continue
            parse_choice(f"an attribute of <{name}>", key, element.attributes)
        value = raw_value.strip()
        if not value:
            continue
        choices = element.attributes[key]
        attributes[key] = parse_choice(f"a value of {key}", value, choices) if choices else value
    return attributes


def parse_choice(description: str, value: str, choices: Iterable[str]) -> str:
    """Returns the choice that `value` names. Connectors write `child-overrides` as CHILD_OVERRIDES.

    `description` completes the error message "`value` is not ...".
    """
    choice = value.lower()
    if choice in choices:
        return choice
    choice = choice.replace("_", "-")
    if choice in choices:
        return choice
    suggestions = get_close_matches(choice[:50], list(choices), n=1, cutoff=0)
    hint = f"; did you mean {suggestions[0]}?" if suggestions else ""
    raise MalformedFeedError(f"{value[:50]!r} is not {description}{hint}")


def get_required_attribute(attributes: Mapping[str, str], key: str, element_name: str) -> str:
    if key not in attributes:
        raise MalformedFeedError(f"<{element_name}> has no {key}")
    return attributes[key]
