"""The file formats in a crawl, where the binary ones pass through the sandbox."""

from tests.support.documents import build_docx, build_pdf
from tests.support.formats import RTF, build_eml, build_epub, build_msg
from tests.support.site import MockResponse


def serve_files(serve_site, files):
    headers = {"Content-Type": "application/octet-stream"}
    pages = {f"/{name}": MockResponse(body, headers=headers) for name, body in files.items()}
    links = " ".join(f'<a href="{path}">file</a>' for path in pages)
    return serve_site({"/": links, **pages})


def test_formats_are_searchable_and_untitled_copies_are_duplicates(cli, serve_site):
    files = {
        "a.rtf": RTF,
        "a.epub": build_epub(),
        "a.eml": build_eml("text", [("a.docx", build_docx("quarterly"))]),
        "a.msg": build_msg({"__substg1.0_1000001E": b"forwarded"}),
        "a.json": b'{"part": "gasket"}',
        "a.xml": b"<parts><part>flange</part></parts>",
    }
    copies = dict.fromkeys(["plan.pdf", "plan-copy.pdf"], build_pdf("an untitled plan"))
    site = serve_files(serve_site, files | copies)
    cli.run_command("crawl", site / "")

    words = ["masthead", "almanac", "quarterly", "forwarded", "gasket", "flange"]
    for word, name in zip(words, files, strict=True):
        assert cli.search_urls(word) == [site / name]
    records = cli.read_records()
    assert [records[site / name]["title"] for name in copies] == list(copies)
    assert [records[site / name]["reason"] for name in copies].count("duplicate") == 1
