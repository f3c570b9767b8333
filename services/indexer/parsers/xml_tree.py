"""Parses XML without expanding entities or loading anything. lxml limits nesting to 256 levels."""

from typing import Any

from lxml import etree

Element = etree._Element


def parse_xml(data: bytes, encoding: str | None = None) -> Element:
    """Raises XMLSyntaxError. `encoding` overrides the XML declaration."""
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    return etree.fromstring(data, parser)


def declares_entities(element: Element) -> bool:
    # The stubs omit `iterentities`.
    dtd: Any = element.getroottree().docinfo.internalDTD
    return dtd is not None and any(True for _ in dtd.iterentities())


def get_local_name(element: Element) -> str:
    """Namespaces vary between versions and between strict and transitional OOXML; names do not."""
    return element.tag.rpartition("}")[2]


def get_attribute(element: Element, name: str) -> str:
    """Returns the value of the attribute `name` in any namespace, or ""."""
    values = (value for key, value in element.items() if str(key).endswith("}" + name))
    return str(next(values, ""))
