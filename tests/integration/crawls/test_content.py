"""Character sets, types, documents, archives and directives."""

import gzip
import random

from tests.support import documents
from tests.support.cli import get_reasons
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page, build_text_response

OCTET_STREAM = "application/octet-stream"


def test_encodings_are_detected_as_in_a_browser(cli, serve_site):
    utf8_template = "<meta charset=utf-8>Grüße {}"
    pages = {
        "/none": MockResponse(utf8_template.format("none"), content_type="text/html"),
        "/misspelt": MockResponse(
            utf8_template.format("misspelt"), content_type="text/html; charset=utf-88"
        ),
        "/binary": MockResponse(
            utf8_template.format("binary"), content_type="text/html; charset=binary"
        ),
        "/quoted": MockResponse(
            utf8_template.format("quoted"), content_type='text/html; charset="UTF-8"'
        ),
        "/bom": MockResponse(
            "<p>Grüße bom".encode("utf-16"), content_type="text/html; charset=latin1"
        ),
        "/plain": build_text_response("Grüße plain"),
    }
    latin1_response = MockResponse(
        b"<meta charset=iso-8859-1>\x80 c\x9cur", content_type="text/html"
    )
    site = serve_site({**pages, "/latin": latin1_response}).add_home_page()
    records = cli.crawl_site(site)
    assert cli.search_urls("Grüße", site) == sorted(pages)
    assert cli.get_json_row("search", "cœur")["snippet"].endswith("cœur")
    assert records["/latin"]["encoding"] == "cp1252"


def test_the_content_type_is_sniffed_from_the_body(cli, serve_site):
    routes = {
        "/get?id=1": MockResponse(
            documents.build_pdf("portable", title="Plan", links=["/next"]),
            content_type=OCTET_STREAM,
        ),
        "/get?id=2": MockResponse(documents.build_docx("wordy"), content_type=OCTET_STREAM),
        "/sheet": MockResponse(documents.build_xlsx("cellular"), content_type="text/html"),
        "/slides": MockResponse(documents.build_pptx("slippery"), content_type=None),
        "/open": MockResponse(documents.build_odt("openly"), content_type=OCTET_STREAM),
        "/view.pdf": build_page("viewer"),
        "/bare": MockResponse('<!DOCTYPE html>bare<a href="/after"></a>', content_type=None),
        "/blob": MockResponse(random.Random(1).randbytes(5000), content_type=OCTET_STREAM),
        "/cut.pdf": MockResponse(documents.build_pdf("lost")[:300], content_type="application/pdf"),
        "/photo": MockResponse(b"\x89PNG\r\n", content_type="image/png"),
        "/empty": MockResponse(status=204),
    }
    site = serve_site(routes).add_home_page()
    site.routes |= {"/next": build_page("next"), "/after": build_page("after")}
    cli.write_config("previews = false")  # Each office file would take LibreOffice two seconds.
    records = cli.crawl_site(site)
    for word in ("portable", "wordy", "cellular", "slippery", "openly", "viewer", "next", "after"):
        assert len(cli.search_urls(word)) == 1, word
    assert cli.search_urls("endobj") == cli.search_urls("PK") == []
    reasons = [records[path]["reason"] for path in ("/blob", "/cut.pdf", "/photo", "/empty")]
    assert reasons == ["unsupported_type", "conversion_failed", "file_type", "no_text"]
    pdf_record = records["/get?id=1"]
    assert pdf_record["title"] == "Plan"
    assert pdf_record["content_type"] == "application/pdf"


def test_language_and_last_modified_are_recorded(cli, serve_site):
    french = "Le chat dort sur le canapé pendant que les enfants jouent dans le jardin. " * 3
    headers = {"Last-Modified": "Tue, 15 Nov 1994 12:45:26 GMT"}
    routes = {
        "/fr": MockResponse(build_page(french), headers=headers),
        "/de": "<html lang=de-AT>Hallo",
    }
    site = serve_site(routes)
    records = cli.crawl_site(site.add_home_page())
    assert (records["/fr"]["language"], records["/de"]["language"]) == ("fr", "de")
    assert records["/fr"]["last_modified"] == "1994-11-15T12:45:26Z"


@thorough_on_cluster
def test_each_archive_member_has_a_record_until_it_is_removed(any_cli, serve_site):
    inner_archive = documents.build_tar({"deep.txt": b"nested"}, compression="gz")
    files = {
        "a b/plan.pdf": documents.build_pdf("zipped"),
        "in.tar.gz": inner_archive,
        "x.png": b"",
        "bad.pdf": b"%PDF-1",
    }
    routes = {"/all.zip": MockResponse(documents.build_zip(files), content_type="application/zip")}
    site = serve_site(routes).add_home_page()
    records = any_cli.crawl_site(site)
    assert get_reasons(records) == {
        "/": "indexed",
        "/all.zip": "no_text",
        "/all.zip!/a%20b/plan.pdf": "indexed",
        "/all.zip!/bad.pdf": "conversion_failed",
        "/all.zip!/in.tar.gz": "no_text",
        "/all.zip!/in.tar.gz!/deep.txt": "indexed",
        "/all.zip!/x.png": "file_type",
    }
    assert records["/all.zip!/in.tar.gz!/deep.txt"]["display_url"] == site / "all.zip"

    site.routes["/all.zip"] = MockResponse(
        documents.build_zip({"in.tar.gz": inner_archive}), content_type=OCTET_STREAM
    )
    assert any_cli.crawl_site(site)["/all.zip!/a%20b/plan.pdf"]["reason"] == "deleted"
    assert len(any_cli.search_urls("zipped")) == 0
    assert len(any_cli.search_urls("nested")) == 1
    assert set(site.requested_paths) == {"/", "/all.zip"}


def test_oversized_and_deeply_nested_files_are_too_large(cli, serve_site):
    nested_archive = b"core"
    for _ in range(5):
        nested_archive = documents.build_zip({"in.zip": nested_archive})
    routes = {
        "/gzip-bomb": MockResponse(
            gzip.compress(b" " * 20_000_000), headers={"Content-Encoding": "gzip"}
        ),
        "/zip-bomb": MockResponse(
            documents.build_zip({"a.txt": b" " * 20_000_000}), content_type=OCTET_STREAM
        ),
        "/deep": "<div>" * 200_000 + "bottom" + "</div>" * 200_000,
        "/deep-unmatched": "<div></x>" * 200_000,
        "/big": MockResponse(b"x" * 3_000_001),
        "/nest.zip": MockResponse(nested_archive, content_type=OCTET_STREAM),
    }
    site = serve_site(routes).add_home_page()
    cli.write_config('max_download_size = "3MB"\nmax_archive_size = "10MB"')
    reasons = get_reasons(cli.crawl_site(site))
    rejected_paths = [path for path in reasons if reasons[path] == "too_large"]
    assert rejected_paths == sorted(
        {*site.routes, "/nest.zip!/in.zip!/in.zip"} - {"/", "/nest.zip"}
    )


def test_a_conversion_timeout_affects_no_other_page(cli, serve_site):
    files = {f"{n}.docx": documents.build_docx("word " * 2000) for n in range(2000)}
    routes = {
        "/slow.zip": MockResponse(documents.build_zip(files), content_type=OCTET_STREAM),
        "/a": build_page("apple"),
    }
    site = serve_site(routes)
    cli.write_config("conversion_timeout = 0.2")
    records = cli.crawl_site(site.add_home_page())
    assert records["/slow.zip"]["reason"] == "conversion_failed"
    assert records["/a"]["indexed"]
    assert "conversion_timeout" in records["/slow.zip"]["detail"]


def test_a_large_body_is_passed_through_the_store(any_cli, serve_site):
    words = random.Random(2).randbytes(1_500_000).hex(" ", 4)
    site = serve_site({"/large": build_text_response(f"{words} needle")}).add_home_page()
    assert any_cli.crawl_site(site)["/large"]["size"] > 3_000_000
    assert any_cli.search_urls("needle", site) == ["/large"]


def test_noindex_directives_are_obeyed(cli, serve_site):
    def build_tagged_response(*values):
        headers = [("X-Robots-Tag", value) for value in values]
        return MockResponse(build_page(" ".join(values)), headers=headers)

    tag = '<META NAME="ROBOTS" CONTENT="NOINDEX">'
    routes = {
        "/up": build_page("up", "/kid", head=tag),
        "/ok": build_page("ok", head=f"<!-- {tag} -->"),
        "/f.pdf": MockResponse(
            documents.build_pdf("f"), content_type=OCTET_STREAM, headers={"X-Robots-Tag": "noindex"}
        ),
        "/other": build_tagged_response("otherbot: nofollow, noindex"),
        "/two": build_tagged_response("otherbot: nofollow", "noindex"),
        "/ours": build_tagged_response("Crawlsight: noindex"),
        "/preview": build_tagged_response("max-image-preview: none"),
        "/named": build_page("named", head='<meta name="crawlsight" content="none">'),
        "/tags/a": build_page("tags", "/tagged"),
    }
    site = serve_site(routes).add_home_page()
    site.routes |= {"/kid": build_page("kid"), "/tagged": build_page("tagged")}
    cli.write_config('no_index = ["/tags/"]')
    reasons = get_reasons(cli.crawl_site(site))
    unindexed_paths = [path for path in reasons if reasons[path] != "indexed"]
    assert unindexed_paths == ["/f.pdf", "/named", "/ours", "/tags/a", "/two", "/up"]
    assert {reasons[path] for path in unindexed_paths} == {"noindex"}


def test_googleoff_hides_words_and_keeps_links(cli, serve_site):
    body = """<!--googleoff: index-->menu <a href="/kid">child</a><!--googleon: index--> visible
        <!-- googleoff: snippet --><div>discreet</div><!-- googleon: snippet -->
        <!--googleoff:anchor-->beside <a href="/kid"><b>anchored</b></a><!--googleon:anchor-->
        <!--googleoff: all-->footer"""
    site = serve_site({"/": body, "/kid": build_page("kid")})
    assert cli.crawl_site(site)["/kid"]["indexed"]
    words = ["menu", "child", "visible", "discreet", "beside", "anchored", "footer"]
    assert [word for word in words if cli.search_urls(word)] == ["visible", "discreet", "beside"]
    assert cli.get_json_row("search", "discreet")["snippet"] == "visible beside"


def test_markup_neither_splits_nor_joins_words(cli, serve_site):
    body = "<table><tr><td>left</td><td>right</td></table><b>W</b>hole H<sub>2</sub>O one<br>two"
    site = serve_site({"/": body + "<script>hidden</script><noscript>Enable JavaScript</noscript>"})
    cli.crawl_site(site)
    assert cli.get_json_row("search", "whole")["snippet"] == "left right Whole H2O one two"


def test_search_syntax(cli, serve_site):
    routes = {
        "/docs/report.txt": build_text_response("red apple pie"),
        "/b": build_page("apple red"),
    }
    site = serve_site(routes).add_home_page()
    cli.crawl_site(site)
    report_paths = ["/docs/report.txt"]
    assert cli.search_urls("red apple", site) == ["/b", *report_paths]
    assert cli.search_urls('"red apple"', site) == report_paths
    assert cli.search_urls("v:docs/report.txt", site) == report_paths
    assert cli.search_urls("apple -pie", site) == ["/b"]
    for malformed_query in ("", "(", 'url:* OR "', "-", "secured:true", "\\"):
        assert cli.search_urls(malformed_query) == []
