"""Collects a page's hyperlinks and embedded documents, with their anchor text."""

from typing import NamedTuple

from turbohtml import Document, Element

from .plain_text import read_label

MAX_ANCHOR_TEXT_LENGTH = 200
_URL_ATTRIBUTES = {
    "a": "href",
    "area": "href",
    "link": "href",
    "iframe": "src",
    "frame": "src",
    "embed": "src",
    "object": "data",
}
_LINKING_TAGS = tuple(_URL_ATTRIBUTES)
# With these, HTML defines a `link` element as a hyperlink. The canonical link is read separately.
_HYPERLINK_RELATIONS = frozenset(
    {"alternate", "author", "help", "license", "next", "prev", "previous", "search"}
    | {"privacy-policy", "terms-of-service"}
)
# A `link` of another type is for programs: a feed, an API or a search plug-in.
_DOCUMENT_TYPES = ("", "text/html", "application/xhtml+xml", "application/pdf")


class PageLinks(NamedTuple):
    """Each maps hrefs, as written but without a fragment, to their anchor text or to ""."""

    followed: dict[str, str]
    nofollow: dict[str, str]


def collect_links(document: Document) -> PageLinks:
    """An href gets the text of its first link that has any."""
    links = PageLinks({}, {})
    for element in document.iter_elements(_LINKING_TAGS):
        href = element.attr("href") if element.tag == "a" else None
        if href is None:
            href = _get_other_href(element)
            if href is None:
                continue
        relations = element.attr("rel")
        is_nofollow = relations and "nofollow" in relations.lower()
        anchor_texts = links.nofollow if is_nofollow else links.followed
        href = href.partition("#")[0]
        if not anchor_texts.get(href):
            anchor_texts[href] = read_label(
                element, MAX_ANCHOR_TEXT_LENGTH
            ) or _get_accessible_name(element)
    return links


def _get_other_href(element: Element) -> str | None:
    if element.tag == "a":
        return element.attr("xlink:href")
    if element.tag == "link" and not _is_hyperlink(element):
        return None
    return element.attr(_URL_ATTRIBUTES[element.tag])


def _is_hyperlink(link: Element) -> bool:
    relations = (link.attr("rel") or "").lower().split()
    if _HYPERLINK_RELATIONS.isdisjoint(relations) or "stylesheet" in relations:
        return False
    media_type = (link.attr("type") or "").partition(";")[0].strip().lower()
    return media_type in _DOCUMENT_TYPES and "icon" not in relations


def _get_accessible_name(element: Element) -> str:
    image_texts = [image.attr("alt") or "" for image in element.iter_elements("img")]
    name = " ".join(image_texts).strip() or element.attr("alt") or element.attr("aria-label")
    name = name or element.attr("title") or ""
    return " ".join(name.split())[:MAX_ANCHOR_TEXT_LENGTH]
