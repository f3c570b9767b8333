"""The plain text of any OOXML part, such as a header, a comment, a slide master or a chart."""

from lxml import etree

from ..xml_tree import Element, get_attribute, get_local_name
from .word_fields import extract_hyperlinks

_BLOCKS = {"p", "comment", "cm", "threadedComment", "pt"}
_CHARACTERS = {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_TAGS = [f"{{*}}{name}" for name in ("t", "text", "v", *_BLOCKS, *_CHARACTERS)]
# Duplicate text, moved or deleted text, pronunciation guides, and the numbers of a chart.
_SKIPPED_NAMES = ("Fallback", "moveFrom", "del", "rt", "rPh", "numCache", "numLit")
_SKIPPED_TAGS = [f"{{*}}{name}" for name in _SKIPPED_NAMES]


def extract_part_text(root: Element) -> str:
    """Modifies `root`."""
    etree.strip_elements(root, *_SKIPPED_TAGS)
    for field in root.iterfind(".//{*}fld[@type='slidenum']/{*}t"):
        field.text = None  # A placeholder such as "<number>".
    if get_local_name(root) in ("sldMaster", "sldLayout"):
        _clear_prompts(root)
    text_parts = []
    for event, element in etree.iterwalk(root, events=("start", "end"), tag=_TAGS):
        name = get_local_name(element)
        if name in _BLOCKS:  # At both ends, because a text box sits inside a paragraph.
            text_parts.append("\n")
        elif event == "start":
            text_parts.append(_CHARACTERS.get(name) or element.text or "")
    return "".join(text_parts)


def _clear_prompts(master: Element) -> None:
    """A placeholder of a master or a layout is never displayed: a slide has its own copy."""
    for shape in list(master.iter("{*}sp")):
        if shape.find("{*}nvSpPr/{*}nvPr/{*}ph") is not None:
            shape.clear()


def extract_field_links(root: Element) -> list[str]:
    """Word splits a field's code across runs, as it does any other text."""
    codes = "".join(
        element.text or f"\n{get_attribute(element, 'instr')}\n"
        for element in root.iter("{*}instrText", "{*}fldChar", "{*}fldSimple")
    )
    return extract_hyperlinks(codes)
