import gzip
import random
import subprocess
import sys

import pytest

from crawlsight.indexer.parsers import media_types
from crawlsight.indexer.parsers.sniffing import sniff_media_type
from tests.support.documents import build_docx, build_pdf, build_tar

PAGE = b'<!DOCTYPE html><a href="/next">'
RANDOM_BYTES = random.Random(1).randbytes(2000)
URLSET = b'\n <?xml version="1.0"?><!-- made by a script --><urlset>'
XHTML = b'<?xml version="1.0"?><!DOCTYPE html PUBLIC "-" "x"><html xmlns="x">'

CASES = {
    "page": (PAGE, "text/html; charset=utf-8", "/", media_types.HTML),
    "page with no header": (PAGE, None, "/", media_types.HTML),
    "page after a mark and comment": (b"\xef\xbb\xbf<!-- c -->\n<P>x", "", "/", media_types.HTML),
    "page at a .pdf URL": (PAGE, "text/html", "/view.pdf", media_types.HTML),
    "page declared as PDF": (PAGE, media_types.PDF, "/view.pdf", media_types.HTML),
    "page with no tags": (b"hello", "Text/HTML, text/html", "/", media_types.HTML),
    "page with a stray control": (b"<p>a\x00b", "text/html", "/", media_types.HTML),
    "page that mentions PDF": (b"<p>\n%PDF-1.4\n", "text/html", "/", media_types.HTML),
    "page source served as text": (PAGE, "text/plain", "/", media_types.TEXT),
    "page in UTF-16": (PAGE.decode().encode("utf-16"), None, "/", media_types.HTML),
    "XHTML declared as XML": (XHTML, "application/xml", "/", media_types.XHTML),
    "XHTML declared as HTML": (XHTML, "text/html", "/", media_types.HTML),
    "UTF-16 text": ("Привет, world".encode("utf-16"), "text/plain", "/", media_types.TEXT),
    "unmarked UTF-16": (
        "hi".encode("utf-16-be"),
        "text/plain;charset=UTF-16BE",
        "/",
        media_types.TEXT,
    ),
    "ISO 2022 text": ("한국어 a 글".encode("iso2022_kr"), None, "README", media_types.TEXT),
    "text that resembles tar": (b"x" * 256 + b"mustard", None, "a", media_types.TEXT),
    "text declared as Word": (b"Not found", media_types.DOC, "/a.doc", media_types.TEXT),
    "script in an archive": (b"let a = 1", None, "app.js", "text/javascript"),
    "PDF with no useful type": (build_pdf("a"), media_types.UNKNOWN, "/get", media_types.PDF),
    "PDF declared as HTML": (build_pdf("a"), "text/html", "/get", media_types.PDF),
    "PDF after a warning": (
        b"<b>Warning</b>\n" + build_pdf("a"),
        media_types.PDF,
        "/get",
        media_types.PDF,
    ),
    "zip of unknown kind": (build_docx("a"), media_types.UNKNOWN, "/get", media_types.ZIP),
    "zip with a specific extension": (
        build_docx("a"),
        media_types.DOC,
        "/A.DOCX",
        media_types.DOCX,
    ),
    "zip that is a program": (build_docx("a"), None, "a.jar", "application/java-archive"),
    "compound file": (bytes.fromhex("d0cf11e0a1b11ae1"), "text/html", "/", media_types.OLE),
    "gzip": (gzip.compress(URLSET), "text/xml", "/a.xml", media_types.GZIP),
    "tar": (build_tar({"%PDF-1.4": b""}), "text/plain", "/", media_types.TAR),
    "bzip2": (build_tar({"a": b""}, "bz2"), None, "a", media_types.BZIP2),
    "xz": (build_tar({"a": b""}, "xz"), None, "a", media_types.XZ),
    "RTF declared as Word": (rb"{\rtf1\ansi x}", media_types.DOC, "/a.doc", "application/rtf"),
    "sitemap declared as HTML": (URLSET, "text/html", "/map.php", media_types.XML),
    "sitemap with no useful type": (URLSET, media_types.UNKNOWN, "/d", media_types.XML),
    "random bytes declared as HTML": (b"<" + RANDOM_BYTES, "text/html", "/", media_types.UNKNOWN),
    "random bytes with no type": (RANDOM_BYTES, None, "/blob", media_types.UNKNOWN),
    "random bytes declared as PDF": (RANDOM_BYTES, "application/x-pdf", "/", media_types.PDF),
    "random bytes named as Word": (RANDOM_BYTES, None, "a.docx", media_types.DOCX),
    "empty PDF": (b"", media_types.PDF, "/", media_types.PDF),
}


@pytest.mark.parametrize("case", CASES)
def test_the_media_type_is_sniffed(case):
    body, content_type, path, expected = CASES[case]
    assert sniff_media_type(body, content_type, path) == expected


def test_loading_the_parsers_imports_no_native_document_library():
    script = """
import sys, crawlsight.indexer.service
from crawlsight.indexer.parsers.registry import load_parser_table
load_parser_table()
print(*sys.modules)
"""
    module_names = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "crawlsight.indexer.parsers.pdf" in module_names
    assert not {"lxml", "olefile", "pypdfium2", "python_calamine"} & module_names
