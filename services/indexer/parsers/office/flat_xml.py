"""Office documents that are one XML file: Flat OPC, Word and Excel 2003, and flat OpenDocument."""

from base64 import b64decode
from io import BytesIO
from zipfile import ZipFile

from lxml import etree

from ....common.model.timestamps import parse_date
from ..base import ArchiveLimits, Content
from ..content_builder import ContentBuilder, TableRow
from ..media_types import FLAT_OFFICE
from ..properties import set_properties
from ..xml_tree import Element, get_attribute, get_local_name
from .cells import BOOLEANS, add_sheet, strip_header_footer_codes
from .number_formats import NumberFormatter, compile_format, format_general
from .ooxml import parse_ooxml
from .ooxml_text import extract_field_links, extract_part_text
from .opendocument import read_document
from .package import parse_office_xml, write_zip

# Excel 2003 names its built-in formats. Dates need none, because they are written as ISO 8601.
_NAMED_CODES = {
    "Fixed": "0.00",
    "Percent": "0.00%",
    "Scientific": "0.00E+00",
    **dict.fromkeys(["Standard", "Currency", "Euro Currency"], "#,##0.00"),
    **dict.fromkeys(["General Number", "Yes/No", "True/False", "On/Off"], "General"),
}


def parse_flat_xml(body: bytes, limits: ArchiveLimits) -> Content:
    root = parse_office_xml(body)
    name = get_local_name(root)
    builder = ContentBuilder(limits)
    if name == "package":
        with ZipFile(BytesIO(_pack_parts(root))) as archive:
            content = parse_ooxml(archive, limits)
    elif name == "document":
        read_document(builder, root, root, root)
        content = builder.build_content()
    else:
        _add_2003_document(builder, root)
        content = builder.build_content()
    content.media_type = FLAT_OFFICE
    return content


def _pack_parts(package: Element) -> bytes:
    parts = {}
    for part in package.iterfind("{*}part"):
        name = get_attribute(part, "name").lstrip("/")
        xml_root = part.find("{*}xmlData/*")
        if xml_root is not None:
            parts[name] = etree.tostring(xml_root, encoding="utf-8")
        else:
            parts[name] = b64decode(part.findtext("{*}binaryData") or "")
    return write_zip(parts)


def _add_2003_document(builder: ContentBuilder, root: Element) -> None:
    def get_property(name: str) -> str | None:
        return root.findtext(f"{{*}}DocumentProperties/{{*}}{name}")

    set_properties(
        builder.content,
        title=get_property("Title"),
        description=get_property("Description"),
        author=get_property("Author"),
        subject=get_property("Subject"),
        keywords=get_property("Keywords"),
        created_at=parse_date(get_property("Created")),
        modified_at=parse_date(get_property("LastSaved")),
    )
    for body in root.iterfind("{*}body"):
        builder.content.hrefs += extract_field_links(body)
        builder.content.hrefs += (get_attribute(link, "dest") for link in body.iter("{*}hlink"))
        builder.add_paragraphs(extract_part_text(body))
    if get_local_name(root) == "Workbook":
        _add_sheets(builder, root)


def _add_sheets(builder: ContentBuilder, workbook: Element) -> None:
    formatters = {}
    for style in workbook.iterfind("{*}Styles/{*}Style"):
        for number_format in style.iterfind("{*}NumberFormat"):
            code = get_attribute(number_format, "Format")
            formatters[get_attribute(style, "ID")] = compile_format(_NAMED_CODES.get(code, code))
    for sheet in workbook.iterfind("{*}Worksheet"):
        rows = (_read_row(row, formatters) for row in sheet.iterfind("{*}Table/{*}Row"))
        add_sheet(builder, get_attribute(sheet, "Name"), rows)
    builder.content.hrefs += (get_attribute(cell, "HRef") for cell in workbook.iter("{*}Cell"))
    texts = [_join_text(comment) for comment in workbook.iter("{*}Comment")]
    for area in workbook.iter("{*}Header", "{*}Footer"):
        texts.append(strip_header_footer_codes(get_attribute(area, "Data")))
    builder.add_missing_lines("\n".join(texts))


def _read_row(row: Element, formatters: dict[str, NumberFormatter]) -> TableRow:
    cells = {}
    column = 0
    for cell in row.iterfind("{*}Cell"):
        column = int(get_attribute(cell, "Index") or column + 1)
        data = cell.find("{*}Data")
        text = "" if data is None else _join_text(data)
        if data is not None and text:
            format_number = formatters.get(get_attribute(cell, "StyleID"), format_general)
            cells[column] = _format_data(text, get_attribute(data, "Type"), format_number)
        column += int(get_attribute(cell, "MergeAcross") or 0)
    return cells


def _format_data(text: str, data_type: str, format_number: NumberFormatter) -> str:
    if data_type == "Number":
        return format_number(float(text))
    if data_type == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return BOOLEANS[text == "1"] if data_type == "Boolean" else text


def _join_text(element: Element) -> str:
    return "".join(map(str, element.itertext())).strip()
