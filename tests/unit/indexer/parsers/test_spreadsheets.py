"""Cells as a spreadsheet displays them, in each of Excel's file formats."""

import random
import struct
from decimal import ROUND_HALF_UP, Decimal

import pytest

from crawlsight.indexer.parsers.office.compound_file import write_compound_file
from crawlsight.indexer.parsers.office.number_formats import compile_format
from tests.support.documents import add_ooxml_parts, build_xlsx, build_zip
from tests.support.parsing import parse_response

MARCH_5_2024 = 45356


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("0000000", 4217, "0004217"),
        ("0.0%", 0.185, "18.5%"),
        ("0.00", 2.675, "2.68"),
        ("#.##", 0.5, ".5"),
        ("#,##0", -1234567.5, "-1,234,568"),
        ("00,000", 12, "00,012"),
        ('#,##0.00 "€"', 1234.5, "1,234.50 €"),
        ("[$€-407]#,##0.00", 1234.5, "€1,234.50"),
        ("$#,##0.00;[Red]($#,##0.00)", -1234.5, "($1,234.50)"),
        ('_($* #,##0_);_($* (#,##0);_($* "-"_);_(@_)', 0, "$-"),
        ('#,##0,"k"', 123456, "123k"),
        ('0.0,,"M"', 12345678, "12.3M"),
        ("# ?/?", 1.75, "1 3/4"),
        ("# ?/?", 2, "2"),
        ("?/?", 1.5, "3/2"),
        ("# ??/16", 0.3125, "5/16"),
        ("# ??/100", 1.25, "1 25/100"),
        ("0.00E+00", 12345, "1.23E+04"),
        ("0.0E+0", 0.0999, "1.0E-1"),
        ("##0.0E+0", 12345, "12.3E+3"),
        ("000-00-0000", 12345678, "012-34-5678"),
        ("[<=9999999]###-####;(###) ###-####", 2125551234, "(212) 555-1234"),
        ("[<=9999999]###-####;(###) ###-####", 5551234, "555-1234"),
        ('"INV-"0000', 7, "INV-0007"),
        ('General" kg"', 0.1 + 0.2, "0.3 kg"),
        ('"yes";;"no"', 0, "no"),
        ("dd.mm.yyyy", MARCH_5_2024, "05.03.2024"),
        ("[$-409]dddd\\, mmmm d\\, yyyy;@", MARCH_5_2024, "Tuesday, March 5, 2024"),
        ("mmm-yy", MARCH_5_2024, "Mar-24"),
        ("m/d/yy h:mm AM/PM", MARCH_5_2024 + 0.6, "3/5/24 2:24 PM"),
        ("[h]:mm", 1.6, "38:24"),
        ("mm:ss.0", 61.5 / 86400, "01:01.5"),
        ('yyyy"{0}"', MARCH_5_2024, "2024{0}"),
    ],
)
def test_number_format(code, value, expected):
    assert compile_format(code)(value) == expected


def test_decimals_round_half_up():
    generator = random.Random(1)
    for _ in range(2000):
        number = Decimal(generator.randrange(10 ** generator.randint(1, 14))).scaleb(-3)
        expected = f"{number.quantize(Decimal('0.01'), ROUND_HALF_UP):,}"
        assert compile_format("#,##0.00")(float(number)) == expected


def test_any_format_code_formats_any_number():
    generator = random.Random(1)
    tokens = [*'0#?.,%/;"\\_*@[]{} ymdhs19', "E+", "[h]", "[>1]", "AM/PM", "General", "[$€-1]"]
    for _ in range(3000):
        code = "".join(generator.choices(tokens, k=generator.randint(1, 8)))
        value = generator.choice([0, 1, -1.5, 5e-324, 1.7e308, MARCH_5_2024, float("nan")])
        assert isinstance(compile_format(code)(value), str), code


def build_formatted_xlsx():
    rows = (
        '<row><c r="A2" s="1"><v>4217</v></c><c r="C2" s="2"><f>A1</f><v>45356</v></c></row>'
        '<row hidden="1"><c r="B3" t="b"><v>1</v></c></row>'
    )
    styles = (
        '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0000000"/></numFmts>'
        '<cellXfs><xf/><xf numFmtId="164"/><xf numFmtId="15"/></cellXfs></styleSheet>'
    )
    body = build_xlsx("a|b\t*c*\tдом", markup=rows)
    return add_ooxml_parts(body, "xl/workbook.xml", {"xl/styles.xml": ("styles", styles)})


def pack_biff(record_type, layout, *values, tail=b""):
    payload = struct.pack(f"<{layout}", *values) + tail
    return struct.pack("<HH", record_type, len(payload)) + payload


def build_formatted_xls():
    begin, end = pack_biff(0x809, "H14x", 0x600), pack_biff(0x0A, "")
    records = begin + pack_biff(0x41E, "HHB", 164, 7, 0, tail=b"0000000")
    records += b"".join(pack_biff(0xE0, "2xH16x", format_id) for format_id in (0, 164, 15))
    # The second string continues in another record, with wide characters.
    records += pack_biff(0xFC, "II", 3, 3, tail=b"\x03\x00\x00a|b\x03\x00\x00*")
    wide_tail = "c*".encode("utf-16-le") + b"\x03\x00\x01" + "дом".encode("utf-16-le")
    records += pack_biff(0x3C, "B", 1, tail=wide_tail)
    records += pack_biff(0x85, "I2xBB", len(records) + 22, 6, 0, tail=b"Sheet1") + end + begin
    records += b"".join(pack_biff(0xFD, "HHHI", 0, index, 0, index) for index in range(3))
    records += pack_biff(0x27E, "HHHi", 1, 0, 1, 4217 << 2 | 2)
    records += pack_biff(0x203, "HHHd", 1, 2, 2, MARCH_5_2024)
    records += pack_biff(0x205, "HHHBB", 2, 1, 0, 1, 0)
    return write_compound_file({"Workbook": records + end})


def pack_xlsb(record_type, layout="", *values, strings=()):
    payload = struct.pack(f"<{layout}", *values)
    for string in strings:
        payload += struct.pack("<I", len(string)) + string.encode("utf-16-le")
    type_bytes = [record_type] if record_type < 128 else [record_type | 128, record_type >> 7]
    return bytes([*(byte & 255 for byte in type_bytes), len(payload)]) + payload


def build_formatted_xlsb():
    styles = pack_xlsb(44, "H", 164, strings=["0000000"]) + pack_xlsb(617, "I", 3)
    styles += b"".join(pack_xlsb(47, "2xH12x", format_id) for format_id in (0, 164, 15))
    strings = b"".join(pack_xlsb(19, "x", strings=[string]) for string in ("a|b", "*c*", "дом"))
    sheet = pack_xlsb(0, "I13x", 0)
    sheet += b"".join(pack_xlsb(7, "III", index, 0, index) for index in range(3))
    sheet += pack_xlsb(0, "I13x", 1) + pack_xlsb(2, "IIi", 0, 1, 4217 << 2 | 2)
    sheet += pack_xlsb(5, "IId", 2, 2, MARCH_5_2024)
    sheet += pack_xlsb(0, "I13x", 2) + pack_xlsb(4, "IIB", 1, 0, 1)
    root = '<Relationships><Relationship Type="officeDocument" Target="xl/workbook.bin"/>'
    workbook = pack_xlsb(156, "8x", strings=["added0", "Sheet1"])
    body = build_zip({"_rels/.rels": f"{root}</Relationships>", "xl/workbook.bin": workbook})
    parts = {
        "xl/worksheets/sheet1.bin": ("worksheet", sheet),
        "xl/styles.bin": ("styles", styles),
        "xl/sharedStrings.bin": ("sharedStrings", strings),
    }
    return add_ooxml_parts(body, "xl/workbook.bin", parts)


@pytest.mark.parametrize("build", [build_formatted_xlsx, build_formatted_xls, build_formatted_xlsb])
def test_workbook_is_a_table_of_displayed_values(build):
    document = parse_response(build()).document
    assert document.text == "Sheet1\na|b\t*c*\tдом\n0004217\t5-Mar-24\nTRUE\n2024-03-05"
    assert document.markdown.splitlines() == [
        "## Sheet1",
        "",
        "| a\\|b | \\*c\\* | дом |",
        "| --- | --- | --- |",
        "| 0004217 |  | 5-Mar-24 |",
        "|  | TRUE |",
    ]
