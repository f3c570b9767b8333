"""Reduces a page's body to the text that a reader sees, before its main content is chosen."""

from turbohtml import Element, Text

from .main_content.page_parts import detach_element

_INVISIBLE_TAGS = ("script", "style", "title", "desc", "iframe", "noframes", "noembed")
# Their text is findable, but it is not part of the content.
_CONTROL_TAGS = ("button", "select", "datalist", "textarea", "svg", "canvas", "video", "audio")
_SECTION_HEADING_TAGS = frozenset({"h2", "h3", "h4", "h5", "h6"})
_CLEANED_TAGS = (*_INVISIBLE_TAGS, *_CONTROL_TAGS, *_SECTION_HEADING_TAGS)
_SKIP_LINK_PREFIXES = ("Skip to ", "Skip navigation", "Jump to ", "Back to top")
_HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]"
_QUESTION_MARKS = ("?", "？", "؟")
# A button that expands a panel is that panel's heading if it has this many words.
_MIN_PANEL_HEADING_WORDS = 4
# The last is the icon font's link symbol.
PERMALINK_MARKS = frozenset({"¶", "#", "§", "🔗", "⚓", "\uf0c1"})
_PAGE_LANDMARKS = "nav, header, footer, [role=navigation], [role=banner], [role=contentinfo]"
_CONTENT_LANDMARKS = "main, article, [role=main]"


def clean_body(body: Element) -> tuple[list[Element], list[Element]]:
    """Detaches the controls. Returns those with text: the template's, and the others."""
    controls = []
    for element in list(body.iter_elements(_CLEANED_TAGS)):
        tag = element.tag
        if tag in _SECTION_HEADING_TAGS:
            controls += _find_edit_links(element)
        elif tag in _CONTROL_TAGS:
            controls.append(element)
        else:
            element.extract()
    template_controls: list[Element] = []
    other_controls: list[Element] = []
    heading_lengths: dict[Element, int] = {}
    for control in controls:
        text = control.text.strip()
        if text and control.tag == "button" and _is_heading_button(control, text, heading_lengths):
            control.tag = "span"
            control.insert(0, Text(" "))
            control.append(Text(" "))
            continue
        if text:
            (template_controls if _is_in_template(control) else other_controls).append(control)
        detach_element(control)
    template_controls += _detach_page_links(body)
    return template_controls, other_controls


def _detach_page_links(body: Element) -> list[Element]:
    """Detaches permalinks and skip links, and returns the latter."""
    skip_links = []
    for link in body.select("[href^='#']"):
        text = link.text.strip()
        if text in PERMALINK_MARKS:
            link.extract()
        elif text.startswith(_SKIP_LINK_PREFIXES):
            skip_links.append(detach_element(link))
    return skip_links


def _is_heading_button(button: Element, text: str, heading_lengths: dict[Element, int]) -> bool:
    """`heading_lengths` is a cache, since a heading may have many buttons."""
    if text.endswith(_QUESTION_MARKS) or button.select_one(_HEADINGS):
        return True
    heading = button.closest(f"{_HEADINGS}, summary, dt, th")
    if heading and heading not in heading_lengths:
        heading_lengths[heading] = len(heading.text.strip())
    # Not the "Copy link" or "Edit" button beside a heading's own text.
    if heading and 2 * len(text) > heading_lengths[heading]:
        return True
    expands_panel = button.attr("aria-expanded") is not None
    return expands_panel and len(text.split()) >= _MIN_PANEL_HEADING_WORDS


def _is_in_template(control: Element) -> bool:
    return bool(control.closest(_PAGE_LANDMARKS)) and not control.closest(_CONTENT_LANDMARKS)


def _find_edit_links(heading: Element) -> list[Element]:
    """Finds a link in brackets, such as "[edit]", at the end of `heading` or right after it."""
    last_child = heading[-1] if len(heading) > 1 else None
    return [
        node
        for node in (last_child, heading.next_sibling)
        if type(node) is Element and node.tag == "span" and _is_bracketed_link(node)
    ]


def _is_bracketed_link(element: Element) -> bool:
    text = element.text.strip()
    return text.startswith("[") and text.endswith("]") and element.find("a") is not None
