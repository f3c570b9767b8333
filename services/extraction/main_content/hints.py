"""What an element's tag, role, class and id suggest about its purpose, as a bit mask."""

import re
from enum import IntEnum, auto
from functools import lru_cache

from turbohtml import Element


class Hint(IntEnum):
    """Each member is one bit. The classifier's weights depend on their order."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return 1 << count

    NAVIGATION = auto()
    FOOTER = auto()
    HEADER = auto()
    SIDEBAR = auto()
    CONSENT = auto()
    OVERLAY = auto()
    PROMOTION = auto()
    RELATED = auto()
    SHARING = auto()
    COMMENT = auto()
    REVIEW = auto()
    BYLINE = auto()
    TABLE_OF_CONTENTS = auto()
    HIDDEN_CLASS = auto()
    CARD = auto()
    CONTENT = auto()
    BODY_TEXT = auto()
    DISCUSSION = auto()
    PRODUCT = auto()
    INTRODUCTION = auto()
    # These come from a tag, a role or an attribute, so they are stronger evidence than a word.
    NAV_LANDMARK = auto()
    FOOTER_LANDMARK = auto()
    HEADER_LANDMARK = auto()
    ASIDE_LANDMARK = auto()
    MAIN_LANDMARK = auto()
    DIALOG = auto()
    FORM = auto()
    ARTICLE = auto()
    SECTION = auto()
    FIGURE = auto()
    TABLE = auto()
    LIST = auto()
    CODE = auto()
    QUOTATION = auto()
    HIDDEN = auto()


# An element with one of these may be boilerplate, even inside the main landmark.
BOILERPLATE_HINTS = (
    Hint.NAVIGATION
    | Hint.FOOTER
    | Hint.SIDEBAR
    | Hint.CONSENT
    | Hint.OVERLAY
    | Hint.PROMOTION
    | Hint.RELATED
    | Hint.SHARING
    | Hint.COMMENT
    | Hint.REVIEW
    | Hint.FOOTER_LANDMARK
    | Hint.ASIDE_LANDMARK
    | Hint.HIDDEN
)

_WORDS = {
    Hint.NAVIGATION: """nav navbar navigation menu menus megamenu submenu dropdown breadcrumb
        breadcrumbs crumbs pagination pager paging topbar toolbar skip navbox subnav sidenav topnav
        mainnav navheader navfooter drawer offcanvas""",
    Hint.FOOTER: "footer foot copyright colophon legal disclaimer disclosure printfooter",
    Hint.HEADER: "header masthead banner announcement",
    Hint.SIDEBAR: "sidebar aside side rail widget widgets secondary",
    Hint.CONSENT: "cookie cookies cookiebot cookiebar consent gdpr onetrust cmp",
    Hint.OVERLAY: """modal popup overlay dialog lightbox tooltip popover cart minicart login signin
        search filter filters facet facets""",
    Hint.PROMOTION: """newsletter subscribe subscription signup cta promo ad ads advert
        advertisement sponsor sponsored donate form contact""",
    Hint.RELATED: """related recommended recommendations similar popular trending recent latest more
        next prev previous upsell also""",
    Hint.SHARING: "share sharing social follow print noprint editsection",
    Hint.COMMENT: "comment comments commentlist respond disqus reply replies",
    Hint.REVIEW: "review reviews testimonial testimonials rating ratings",
    Hint.BYLINE: """author byline bio meta date tags tag category categories caption credit
        signature profile user avatar stats""",
    Hint.TABLE_OF_CONTENTS: "toc contents",
    Hint.HIDDEN_CLASS: "hidden hide sr visually screen mobile collapse",
    Hint.CARD: "card cards teaser carousel slider slide swiper slick grid tile item",
    Hint.CONTENT: "content main",
    Hint.BODY_TEXT: """article post entry story body prose markdown richtext rich wysiwyg text
        description rte""",
    Hint.DISCUSSION: "message thread topic answer question forum postbody cooked discussion",
    Hint.PRODUCT: "product products faq accordion spec specs details tab tabs",
    Hint.INTRODUCTION: "hero intro title headline heading summary",
}
_WORD_HINTS = {word: int(hint) for hint, words in _WORDS.items() for word in words.split()}
_TAG_HINTS = {
    "nav": Hint.NAV_LANDMARK,
    "footer": Hint.FOOTER_LANDMARK,
    "header": Hint.HEADER_LANDMARK,
    "aside": Hint.ASIDE_LANDMARK,
    "main": Hint.MAIN_LANDMARK,
    "dialog": Hint.DIALOG,
    "form": Hint.FORM,
    "article": Hint.ARTICLE,
    "section": Hint.SECTION,
    "figure": Hint.FIGURE,
    "table": Hint.TABLE,
    "ul": Hint.LIST,
    "ol": Hint.LIST,
    "dl": Hint.LIST,
    "pre": Hint.CODE,
    "blockquote": Hint.QUOTATION,
}
_ROLE_HINTS = {
    "navigation": Hint.NAV_LANDMARK,
    "search": Hint.NAV_LANDMARK,
    "contentinfo": Hint.FOOTER_LANDMARK,
    "banner": Hint.HEADER_LANDMARK,
    "complementary": Hint.ASIDE_LANDMARK,
    "main": Hint.MAIN_LANDMARK,
    "dialog": Hint.DIALOG,
    "alertdialog": Hint.DIALOG,
}
# A class such as `has-sidebar`, `tag-cookies` or `text-secondary` does not name the element.
_MODIFIER_PREFIXES = frozenset({"has", "no", "with", "is", "category", "tag", "text", "overflow"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DISPLAY_NONE = re.compile(r"display\s*:\s*none")
_MAX_NAMES_LENGTH = 500
# The id of these elements is usually derived from a heading's text.
_TAGS_WITH_ANCHOR_IDS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "p", "dt", "section"})


def get_element_hints(element: Element, tag: str) -> int:
    get_attribute = element.attr
    hints = _TAG_HINTS.get(tag, 0)
    if not element.attrs:
        return hints
    hints |= _ROLE_HINTS.get(get_attribute("role") or "", 0)
    class_names = get_attribute("class")
    if class_names:
        hints |= get_name_hints(class_names)
    element_id = get_attribute("id")
    if element_id and tag not in _TAGS_WITH_ANCHOR_IDS:
        hints |= get_name_hints(element_id)
    if hints & Hint.NAVIGATION and element.find("a") is None:
        # Without a link, a `menu` may be a restaurant's.
        hints ^= Hint.NAVIGATION
    style = get_attribute("style")
    is_hidden = get_attribute("hidden") is not None or get_attribute("aria-hidden") == "true"
    if is_hidden or (style and _DISPLAY_NONE.search(style)):
        hints |= Hint.HIDDEN
    return hints


def get_name_hints(names: str) -> int:
    """Returns the hints of the words in a `class` or `id` attribute."""
    return _compute_name_hints(names[:_MAX_NAMES_LENGTH])


@lru_cache(maxsize=8192)
def _compute_name_hints(names: str) -> int:
    hints = 0
    for name in names.split():
        hints |= _get_single_name_hints(name)
    return hints


@lru_cache(maxsize=8192)
def _get_single_name_hints(name: str) -> int:
    # A utility class with a variant or a value, such as `md:hidden`, describes only appearance.
    if ":" in name or "[" in name:
        return 0
    words = _WORD.findall(name)
    if len(words) > 1 and words[0].lower() in _MODIFIER_PREFIXES:
        return 0
    hints = 0
    for word in words:
        hints |= _WORD_HINTS.get(word.lower(), 0)
    return hints
