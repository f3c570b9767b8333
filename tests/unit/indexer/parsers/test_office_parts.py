"""The structure, properties, secondary parts and embedded objects of office files."""

import struct

import pytest

from crawlsight.indexer.parsers.office.compound_file import CompoundFile, write_compound_file
from tests.support.documents import add_ooxml_parts, build_docx, build_odt, build_pptx, build_xlsx
from tests.support.formats import RTF, build_epub
from tests.support.parsing import parse_response

MAIN_PART = "word/document.xml"


def pack_file(name, body):
    """Wraps a file as Windows' Object Packager does."""
    data = b"\x02\x00%s\x00path\x00" % name + struct.pack("<4xI2sI", 2, b"t", len(body)) + body
    return write_compound_file({"\x01Ole10Native": struct.pack("<I", len(data)) + data})


@pytest.mark.parametrize("build", [build_docx, build_odt, build_pptx])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# *a* <script> [b](c) &amp;", "\\# \\*a\\* \\<script> \\[b\\](c) \\&amp;"),
        ("1. first", "1\\. first"),
        ("> - ---", "\\> - ---"),
    ],
)
def test_text_is_escaped_in_markdown(build, text, expected):
    document = parse_response(build(text)).document
    assert (document.text, document.markdown) == (text, expected)


def test_opendocument_structure():
    markup = (
        '<text:h text:outline-level="2">Steps</text:h><text:list><text:list-item><text:p>one'
        "</text:p><text:list><text:list-item><text:p>two</text:p></text:list-item></text:list>"
        "</text:list-item></text:list><text:p>the <office:annotation><dc:date>2024</dc:date>"
        "<text:p>which?</text:p></office:annotation>end</text:p>"
    )
    document = parse_response(build_odt("", markup=markup)).document
    assert document.markdown == "## Steps\n\n- one\n    - two\n\nthe end\n\nthe: which?"
    assert document.headings == ["Steps"]


def test_rtf_has_a_table_a_header_and_properties():
    document = parse_response(RTF).document
    assert document.markdown == "Привет\n\n| port | starboard |\n| --- | --- |\n\nmasthead"
    assert (document.title, document.description) == ("Журнал", "Tides")
    assert document.page_metadata == {
        "author": ["Harbour office"],
        "subject": ["Tides"],
        "keywords": ["ebb", "flood"],
        "modified": ["2024-03-05T10:20:00Z"],
    }


def test_epub_keeps_only_safe_links():
    result = parse_response(build_epub())
    assert result.document.markdown.endswith(
        "# Tides\n\n1. [ebb](https://example.test/a%281%29)\n2. flood"
    )
    assert result.document.links == {"link": ["https://example.test/a(1)"]}
    assert (result.document.title, result.metadata.language) == ("Almanac", "en")
    assert result.document.page_metadata == {"author": ["Harbour office"]}


def test_word_file_includes_its_parts_and_embedded_files():
    chart = "<chartSpace><strCache><pt><v>Exports</v></pt></strCache></chartSpace>"
    parts = {
        "word/header1.xml": ("header", "<hdr><p><t>masthead</t></p></hdr>"),
        "word/chart1.xml": ("chart", chart),
        "word/chunk.html": ("aFChunk", "<html><p>included"),
        "word/embeddings/a.xlsx": ("package", build_xlsx("cell")),
        "word/embeddings/b.bin": ("oleObject", pack_file(b"C:\\notes.txt", b"packaged")),
    }
    result = parse_response(add_ooxml_parts(build_docx("body"), MAIN_PART, parts))
    expected = "body masthead Exports included Sheet1 cell notes.txt packaged"
    assert result.document.text.split() == expected.split()
    assert result.metadata.extraction_warning == ""


def test_a_damaged_part_is_a_warning():
    body = add_ooxml_parts(build_docx("body"), MAIN_PART, {"word/footer1.xml": ("footer", "<a")})
    result = parse_response(body)
    assert result.document.text == "body"
    assert result.metadata.extraction_warning.startswith("a footer part was not read")


def test_slide_master_gives_its_text_without_its_prompts():
    prompt = "<sp><nvSpPr><nvPr><ph/></nvPr></nvSpPr><p><t>Click to edit</t></p></sp>"
    master = f"<sldMaster>{prompt}<sp><p><t>Confidential</t></p></sp></sldMaster>"
    parts = {"ppt/master1.xml": ("slideMaster", master)}
    body = add_ooxml_parts(build_pptx("slide"), "ppt/presentation.xml", parts)
    assert parse_response(body).document.text == "slide\nConfidential"


def test_flat_xml_workbook_is_sniffed_and_formatted():
    body = (
        b'<?xml version="1.0"?><Workbook xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">'
        b'<Styles><Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style></Styles>'
        b'<Worksheet ss:Name="Rates"><Table><Row><Cell ss:StyleID="p"><Data ss:Type="Number">0.185'
        b"</Data></Cell></Row></Table></Worksheet></Workbook>"
    )
    assert parse_response(body, "/report.xls").document.text == "Rates\n18.50%"


def test_an_exported_storage_has_the_same_streams():
    streams = {f"stream{size}": bytes(range(256)) * size for size in (0, 1, 15, 16, 20_000)}
    outer_file = CompoundFile(write_compound_file({"pool": {"object": streams}}), 10**8)
    inner_file = CompoundFile(outer_file.export_storage("pool/object"), 10**8)
    assert {name: inner_file.read_stream(name) for name in streams} == streams
