import gzip
import struct
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.indexer.parsers import media_types
from crawlsight.indexer.parsers.base import ArchiveLimits, ParseError
from crawlsight.indexer.parsers.office.legacy_word import read_characters, split_fields
from tests.support.documents import (
    build_docx,
    build_odt,
    build_pdf,
    build_pptx,
    build_xlsx,
    build_zip,
)
from tests.support.parsing import parse_binary_file

SAMPLES = Path(__file__).parent / "samples"
LIMITS = ArchiveLimits(max_size=1_000_000, max_members=10)
OFFICE_EXTENSIONS = ["doc", "docx", "odt", "xls", "xlsx", "ods", "ppt", "pptx", "odp"]
SAVED_AT = 1709634030


def load_sample(name):
    if name.endswith(".ppt"):  # Stored gzipped: its preview picture is half a megabyte of white.
        return gzip.decompress((SAMPLES / f"{name}.gz").read_bytes())
    return (SAMPLES / name).read_bytes()


def parse_file(body):
    return parse_binary_file(body, LIMITS)


def get_parse_error(body):
    with pytest.raises(ParseError) as raised:
        parse_file(body)
    return raised.value


@pytest.mark.parametrize("extension", OFFICE_EXTENSIONS)
def test_file_saved_by_an_office_suite(extension):
    body = load_sample(f"harbour.{extension}")
    content = parse_file(body)

    expected = "lighthouse keeper Grüße Привет κόσμος 日本語 한국어 timetable port starboard"
    expected += " anchor aside colophon"
    if extension in ("doc", "docx", "odt"):
        expected += " chain before after boxed masthead marginalia"
    elif extension in ("xls", "xlsx", "ods"):
        expected += " Cargo Crew Blank 4711 2021-06-07 masthead"
    assert set(content.text.replace(":", "").split()) == set(expected.split())
    assert content.media_type == getattr(media_types, extension.upper())
    assert (content.title, content.modified_at) == ("Harbour Журнал", SAVED_AT)
    assert content.hrefs == ["https://example.test/tides?a=1&b=2"]
    if content.media_type not in media_types.OLE_TYPES:
        assert content.language.startswith("en")


@pytest.mark.parametrize("extension", ["pdf", "doc", "docx", "xls", "odt"])
def test_password_protected_file(extension):
    error = get_parse_error(load_sample(f"locked.{extension}"))
    assert error.reason == "conversion_failed"
    assert "password" in error.detail
    assert error.cause == "password_protected"


@pytest.mark.parametrize("build", [build_pdf, build_docx, build_xlsx, build_pptx, build_odt])
def test_text_and_title(build):
    content = parse_file(build("one & <two>\nGrüße\nthree", title="題名"))
    assert content.text.removeprefix("Sheet1\n") == "one & <two>\nGrüße\nthree"
    assert content.title == "題名"


@pytest.mark.parametrize("build", [build_pdf, build_docx])
def test_links_are_deduplicated_and_exclude_fragments(build):
    links = ["https://example.test/?a=1&b=2", "../next.html"]
    assert parse_file(build("text", links=[*links, *links, "#top"])).hrefs == links


@pytest.mark.parametrize(
    ("pdf_date", "expected"),
    [
        ("D:20240305122030+02'00'", SAVED_AT),
        ("D:2024", 1704067200),
        ("D:20241399", None),
        ("", None),
    ],
)
def test_pdf_date(pdf_date, expected):
    assert parse_file(build_pdf("text", modified=pdf_date)).modified_at == expected


def test_pdf_word_broken_at_the_end_of_a_line_is_whole():
    assert parse_file(build_pdf("the light-\nhouse keeper")).text == "the lighthouse keeper"


def test_a_pdf_without_a_unicode_mapping_fails():
    assert (
        get_parse_error(build_pdf("\x01\x04\x05\x06\x10\x11\x12" * 3)).reason == "conversion_failed"
    )


def test_word_revisions_and_field_codes_are_not_text():
    content = parse_file(
        build_docx(
            "",
            markup="<w:p><w:r><w:t>ke</w:t></w:r><w:del><w:delText>x</w:delText></w:del>"
            "<w:moveFrom><w:t>moved</w:t></w:moveFrom><w:r><w:t>pt</w:t></w:r><w:fldChar/>"
            '<w:instrText>HYPERLINK "/a</w:instrText><w:instrText>b"</w:instrText><w:fldChar/>'
            '<w:fldSimple w:instr="HYPERLINK \\l top"/></w:p>',
        )
    )
    assert (content.text, content.hrefs) == ("kept", ["/ab"])


def test_legacy_word_pieces_are_read_in_order_in_either_width():
    document = bytearray(512) + "дом".encode("utf-16-le") + b"caf\xe9 \x13PAGE\x147\x15 "
    pieces = struct.pack("<3I2xI2x2xI2x", 0, 14, 17, 0x40000000 + 518 * 2, 512)
    table = b"\x01\x01\x00\x00" + struct.pack("<BI", 2, len(pieces)) + pieces
    struct.pack_into("<H", document, 2, 0xC1)
    struct.pack_into("<II", document, 0x1A2, 0, len(table))
    characters = read_characters(bytes(document), {"0Table": table}.__getitem__)
    assert split_fields(characters)[0] == "café 7 дом"


def test_a_cell_at_the_last_address_allocates_no_grid():
    last_cell = '<row r="1048576"><c r="XFD1048576"><v>42</v></c></row>'
    assert parse_file(build_xlsx("near", markup=last_cell)).text == "Sheet1\nnear\n42"


def test_entities_are_not_resolved(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hidden")
    prolog = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    assert (
        "DOCTYPE" in get_parse_error(build_docx("", markup="<w:t>&e;</w:t>", prolog=prolog)).detail
    )


@pytest.mark.parametrize("build", [build_docx, build_xlsx, build_pptx, build_odt])
def test_bomb_inside_a_document(build):
    assert get_parse_error(build("a" * 2_000_000)).reason == "too_large"


def test_unknown_containers_are_unsupported():
    painting = build_zip({"mimetype": "application/x-krita"})
    renamed = load_sample("harbour.doc").replace(
        *(name.encode("utf-16-le") for name in ("WordD", "Other"))
    )
    assert get_parse_error(painting).reason == get_parse_error(renamed).reason == "unsupported_type"


def test_a_document_with_missing_parts_is_not_parsed_as_an_archive():
    assert get_parse_error(build_zip({"word/document.xml": "<a/>"})).reason == "conversion_failed"


@pytest.mark.parametrize("extension", OFFICE_EXTENSIONS)
@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.9])
def test_truncated_file_fails(extension, fraction):
    body = load_sample(f"harbour.{extension}")
    assert get_parse_error(body[: int(len(body) * fraction)]).reason == "conversion_failed"


def mutate_bytes(body, edits):
    damaged = bytearray(body)
    for position, value in edits:
        damaged[position % len(damaged)] = value
    return bytes(damaged)


EDITS = st.lists(st.tuples(st.integers(0, 1 << 20), st.integers(0, 255)), min_size=1, max_size=8)


def assert_content_or_parse_error(body, media_type):
    try:
        result = parse_binary_file(body, LIMITS, media_type=media_type)
    except ParseError:
        return
    assert result.members is None
    assert b"\x00" not in result.text.encode()


@pytest.mark.parametrize("extension", [*OFFICE_EXTENSIONS, "pdf"])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(edits=EDITS)
def test_a_mutated_file_yields_content_or_a_parse_error(extension, edits):
    body = (
        build_pdf("text", links=["/a"])
        if extension == "pdf"
        else load_sample(f"harbour.{extension}")
    )
    assert_content_or_parse_error(
        mutate_bytes(body, edits), getattr(media_types, extension.upper())
    )


@pytest.mark.parametrize("extension", ["docx", "xlsx", "pptx", "odt"])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(index=st.integers(0, 99), edits=EDITS)
def test_a_mutated_part_with_a_valid_checksum(extension, index, edits):
    with ZipFile(SAMPLES / f"harbour.{extension}") as archive:
        parts = {info.filename: archive.read(info) for info in archive.infolist() if info.file_size}
    name = list(parts)[index % len(parts)]
    assert_content_or_parse_error(
        build_zip(parts | {name: mutate_bytes(parts[name], edits)}), media_types.ZIP
    )
