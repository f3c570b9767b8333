"""One conversion: its image, its sandbox and its cleanup."""

from contextlib import closing

import pytest

from crawlsight.common.policy.preview_formats import PREVIEW_FORMATS
from crawlsight.indexer.parsers import media_types
from crawlsight.indexer.parsers.registry import load_parser_table
from crawlsight.reporter.previews.converter_supervisor import ConverterSupervisor
from crawlsight.reporter.previews.worker_lock import acquire_worker_lock
from tests.support.documents import build_pdf
from tests.support.prerequisites import require_programs
from tests.support.previews import (
    FakeLibreOffice,
    create_odt_with_links,
    decode_png,
    require_sandbox,
)

WHITE, MAGENTA = b"\xff\xff\xff", b"\xff\x00\xff"


@pytest.fixture
def convert_file(tmp_path):
    directory = tmp_path / "a 100% öwn directory"
    directory.mkdir()
    with (
        acquire_worker_lock(directory) as lock,
        closing(ConverterSupervisor(directory, lock)) as supervisor,
    ):

        def run_conversion(body, file_format, timeout=60, memory_limit=2_000_000_000):
            result = supervisor.convert_file(
                body, file_format, timeout, memory_limit, lambda: False
            )
            assert [file.name for file in directory.iterdir()] == ["previews-lock"]
            return result

        yield run_conversion


def test_every_binary_document_type_has_a_preview_format_or_is_listed_without():
    documents = load_parser_table().binary_types - media_types.ARCHIVE_TYPES - {media_types.OLE}
    mail_types = {media_types.EML, media_types.MSG, media_types.MHTML}
    without_preview = mail_types | {media_types.RTF, media_types.EPUB, media_types.FLAT_OFFICE}
    assert PREVIEW_FORMATS.keys() == documents - without_preview


def test_a_pdf_is_rendered_at_a_fixed_size_and_a_damaged_one_fails(convert_file):
    assert convert_file(build_pdf("lost")[:300], "pdf") == "its first page is missing or damaged"
    red = build_pdf("harbour").replace(b"BT /F 12 Tf 14 TL", b"1 0 0 rg BT/F 99 Tf")
    width, height, colors = decode_png(convert_file(red, "pdf"))
    assert (width, height) == (453, 640) and {WHITE, b"\xff\0\0"} <= colors
    poster = build_pdf("harbour").replace(b"0 0 595 842", b"0 0 900000 9")
    assert decode_png(convert_file(poster, "pdf"))[:2] == (640, 1)
    # In floating point, its scale times its height is slightly over 640.
    card = build_pdf("harbour").replace(b"0 0 595 842", b"0 0 294 588")
    assert decode_png(convert_file(card, "pdf"))[:2] == (320, 640)


def test_form_fields_are_rendered(convert_file):
    field = b"<</Subtype/Widget/FT/Tx/T(a)/V(Ann)/F 4/Rect[50 600 500 700]/DA(/F 60 Tf 1 0 0 rg)>>"
    form = (
        build_pdf("harbour")
        .replace(b"/Type/Catalog", b"/Type/Catalog/AcroForm<</Fields[7 0 R]/NeedAppearances true>>")
        .replace(b"/Annots[", b"/Annots[7 0 R")
        .replace(b"xref\n0 7", b"7 0 obj" + field + b"endobj\nxref\n0 7")
    )
    assert b"\xff\0\0" in decode_png(convert_file(form, "pdf"))[2]


def test_libreoffice_loads_no_linked_resource(convert_file, serve_site, tmp_path):
    require_programs("soffice")
    require_sandbox()
    site, image, text = serve_site(), tmp_path / "secret.svg", tmp_path / "secret.html"
    image.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
        '<rect width="9" height="9" fill="#f0f"/></svg>'
    )
    text.write_text('<html><body><p style="background:#ff00ff">secret</p>')
    body = create_odt_with_links([site / "a.png", image.as_uri()], [site / "a.html", text.as_uri()])
    *_, colors = decode_png(convert_file(body, "odt"))
    assert WHITE in colors and len(colors) > 10 and MAGENTA not in colors
    assert site.request_log == []


def test_a_converter_is_sandboxed_and_limited_in_time_and_memory(
    convert_file, serve_site, tmp_path, monkeypatch
):
    require_sandbox()
    site, office, secret = serve_site(), FakeLibreOffice(tmp_path), tmp_path / "secret"
    secret.write_text("kept")
    monkeypatch.setenv("PATH", office.search_path)
    monkeypatch.setenv("CRAWL_PASSWORD", "secret")
    office.set_script(
        f"""cat file.odt || exit 11
        cat {secret} && exit 12
        echo more >> {secret} && exit 13
        (echo > /dev/tcp/{site.host.replace(":", "/")}) && exit 14
        (echo > /dev/udp/{site.host.replace(":", "/")}) && exit 15
        [ -z "$CRAWL_PASSWORD" ] || exit 16
        mkdir {tmp_path}/new && exit 17
        ln -s file.odt {tmp_path}/link && exit 18
        mv {secret} {secret}.old && exit 19
        mkdir own && mv file.odt own.odt && rm own.odt && rmdir own || exit 20
        hang &
        convert"""
    )
    result = convert_file(b"", "odt")
    assert isinstance(result, bytes), result
    assert not office.hung_process_count

    office.set_script("hang")
    assert convert_file(b"", "odt", timeout=0.3) == "took over preview_timeout = 0.3 s"
    assert not office.hung_process_count

    office.set_script("dd if=/dev/urandom of=/dev/null bs=300M count=1 && convert")
    assert "conversion_memory = 200000000" in convert_file(b"", "odt", memory_limit=200_000_000)
