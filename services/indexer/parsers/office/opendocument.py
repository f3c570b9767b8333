"""OpenDocument text, spreadsheets and presentations, which share one model of text."""

import posixpath
from functools import partial
from zipfile import ZipFile

from ....common.model.timestamps import parse_date
from ..base import ArchiveLimits, Content, ParseError, PasswordProtectedError
from ..content_builder import ContentBuilder
from ..media_types import ODP, ODS, ODT
from ..properties import set_properties
from ..xml_tree import Element, get_attribute, get_local_name
from .opendocument_body import BodyReader
from .package import Package

_MEDIA_TYPE_PREFIX = b"application/vnd.oasis.opendocument."
_TYPE_BY_BODY = {"text": ODT, "spreadsheet": ODS, "presentation": ODP}


def parse_opendocument(archive: ZipFile, limits: ArchiveLimits) -> Content:
    package = Package(archive, limits.max_size)
    if "mimetype" in package and not package.read_part("mimetype").startswith(_MEDIA_TYPE_PREFIX):
        raise ParseError("unsupported_type", "the package is not an OpenDocument file")
    manifest = "META-INF/manifest.xml"
    if manifest in package and b"encryption-data" in package.read_part(manifest):
        raise PasswordProtectedError("document")
    root = package.parse_part("content.xml")
    styles = package.parse_optional_part("styles.xml")
    builder = ContentBuilder(limits)
    read_document(builder, root, styles, package.parse_optional_part("meta.xml"))
    _add_objects(builder, package, root)
    return builder.build_content()


def read_document(builder: ContentBuilder, root: Element, styles: Element, meta: Element) -> None:
    """In a flat XML file, `root`, `styles` and `meta` are the same element."""
    body = root.find("{*}body/*")
    if body is None or get_local_name(body) not in _TYPE_BY_BODY:
        detail = "the OpenDocument file is not a text, spreadsheet or presentation"
        raise ParseError("unsupported_type", detail)
    content = builder.content
    content.media_type = _TYPE_BY_BODY[get_local_name(body)]
    _read_properties(content, meta, styles)
    reader = BodyReader(builder, [root, styles])
    reader.add_body(body)
    reader.add_repeated_areas(_list_master_areas(body, styles))


def _list_master_areas(body: Element, styles: Element) -> list[Element]:
    """Returns the headers, footers and shapes of the master pages that are displayed."""
    # Spreadsheets and presentations carry master pages that nothing uses, with default text.
    users = body.getroottree().iter("{*}style", "{*}page")
    used_page_names = {get_attribute(user, "master-page-name") for user in users}
    areas: list[Element] = []
    for page in styles.iterfind("{*}master-styles/{*}master-page"):
        if get_local_name(body) == "text" or get_attribute(page, "name") in used_page_names:
            areas += filter(_is_displayed, page)
    return areas


def _is_displayed(area: Element) -> bool:
    is_prompt = get_attribute(area, "class") not in ("", "header", "footer")
    is_hidden = get_attribute(area, "display") == "false" or get_local_name(area) == "notes"
    return not is_prompt and not is_hidden


def _add_objects(builder: ContentBuilder, package: Package, root: Element) -> None:
    """An OpenDocument object, such as a chart, is a directory. Any other object is a file."""
    hrefs = (get_attribute(item, "href") for item in root.iter("{*}object", "{*}object-ole"))
    for name in dict.fromkeys(map(posixpath.normpath, hrefs)):
        if f"{name}/content.xml" in package:
            try:
                object_root = package.parse_part(f"{name}/content.xml")
            except ParseError as error:
                builder.content.warnings.append(f"an object was not read: {error.detail}")
                continue
            for body in object_root.iterfind("{*}body/*"):
                BodyReader(builder, [object_root]).add_body(body)
            for formula_source in object_root.iterfind("{*}semantics/{*}annotation"):
                builder.add_paragraph(formula_source.text or "")
        elif name in package:
            builder.add_attachment("", partial(package.read_part, name))


def _read_properties(content: Content, root: Element, styles: Element) -> None:
    values: dict[str, str] = {}
    keywords = []
    for element in root.iterfind("{*}meta/*"):
        values[get_local_name(element)] = element.text or ""
        if get_local_name(element) == "keyword":
            keywords.append(element.text or "")
    default_properties = styles.find("{*}styles/{*}default-style/{*}text-properties")
    language = values.get("language")
    if not language and default_properties is not None:
        language = get_attribute(default_properties, "language")
    content.language = None if language in ("none", "zxx") else language
    set_properties(
        content,
        title=values.get("title"),
        description=values.get("description"),
        author=values.get("initial-creator") or values.get("creator"),
        subject=values.get("subject"),
        keywords=",".join(keywords),
        created_at=parse_date(values.get("creation-date")),
        modified_at=parse_date(values.get("date")),
    )
