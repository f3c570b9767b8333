"""noarchive, nosnippet and exclusions keep a stored page out of copies and snippets."""

from tests.support import documents, feeds
from tests.support.console import Console
from tests.support.site import MockResponse, build_page


def build_robots_page(name, robots="", header="", meta_name="robots"):
    head = f'<meta name="{meta_name}" content="{robots}">' if robots else ""
    headers = {"ETag": '"1"'} | ({"X-Robots-Tag": header} if header else {})
    return MockResponse(
        build_page(f"harbour zanzibar-{name} closes at noon", head=head), headers=headers
    )


def build_pdf_response(name, header=""):
    headers = {"X-Robots-Tag": header} if header else {}
    return MockResponse(
        documents.build_pdf(f"zanzibar-{name}"), content_type="application/pdf", headers=headers
    )


def build_routes():
    archive = documents.build_zip({"a.txt": b"harbour zanzibar-member"})
    return {
        "/open": build_robots_page("open"),
        "/other-crawler": build_robots_page(
            "other-crawler", header="googlebot: noarchive, nosnippet"
        ),
        "/meta": build_robots_page("meta", "NOARCHIVE"),
        "/own-meta": build_robots_page("own-meta", "noarchive", meta_name="crawlsight"),
        "/header": build_robots_page("header", header="noarchive"),
        "/own-header": build_robots_page("own-header", header="crawlsight: noarchive"),
        "/noindex": build_robots_page("noindex", "noindex"),
        "/nosnippet": build_robots_page("nosnippet", "nosnippet, noarchive"),
        "/limited": build_robots_page("limited", header="max-snippet: 7, noarchive"),
        "/partial": build_page("harbour <span data-nosnippet>zanzi<b>bar</b> rates</span> are low"),
        "/open.pdf": build_pdf_response("open-pdf"),
        "/closed.pdf": build_pdf_response("closed-pdf", "noarchive"),
        "/a.zip": MockResponse(
            archive, content_type="application/zip", headers={"X-Robots-Tag": "nosnippet"}
        ),
    }


def assert_directives_are_obeyed(cli, site):
    console = Console(cli)
    paths = [path for path in build_routes() if path != "/a.zip"]
    cached_paths = [
        path for path in paths if console.get("/cached", params={"url": site / path}).ok
    ]
    assert cached_paths == ["/open", "/other-crawler", "/partial", "/open.pdf"]
    warc = console.get("/export/warc").text
    assert [path for path in paths if f"URI: {site / path}\r" in warc] == cached_paths
    assert not console.get_json("/why", url=site / "/meta")["has_copy"]
    assert console.get("/preview", params={"url": site / "/closed.pdf"}).status_code == 404
    assert console.get_json("/why", url=site / "/closed.pdf")["preview_status"] == "not_started"
    console.stop()

    hits = cli.get_json_rows("search", "harbour", "--limit", 50)
    snippets = {hit["url"].removeprefix(site.origin): hit["snippet"] for hit in hits}
    assert "zanzibar" in snippets["/other-crawler"]
    assert "zanzibar" in snippets["/meta"]
    assert snippets["/nosnippet"] == snippets["/a.zip!/a.txt"] == ""
    assert snippets["/limited"] == "harbour"
    assert snippets["/partial"] == "harbour are low"
    assert cli.search_urls("rates", site) == ["/partial"]


def test_directives_are_obeyed(cli, serve_site):
    site = serve_site(build_routes()).add_home_page()
    cli.crawl_site(site)
    assert_directives_are_obeyed(cli, site)


def test_a_header_that_arrives_with_a_304_is_obeyed(cli, serve_site):
    site = serve_site({"/a": build_robots_page("a"), "/b": build_robots_page("b")}).add_home_page()
    cli.crawl_site(site)
    site.routes["/a"] = build_robots_page("a", header="noarchive, nosnippet")
    site.routes["/b"] = build_robots_page("b", header="noindex")
    records = cli.crawl_site(site)
    assert (records["/a"]["http_status"], records["/b"]["reason"]) == (304, "noindex")
    assert cli.get_json_row("search", "harbour")["snippet"] == ""
    assert not cli.get_json_row("why", site / "/a")["has_copy"]


def test_excluded_and_forgotten_pages_have_no_copy(cli, serve_site):
    routes = {
        "/excluded": build_robots_page("excluded"),
        "/excluded.pdf": build_pdf_response("excluded-pdf"),
    }
    site = serve_site(routes).add_home_page()
    forgotten_site = serve_site({"/": build_robots_page("forgotten")})
    cli.run_command("crawl", site / "", forgotten_site / "")
    cli.write_config('do_not_crawl = ["contains:excluded"]')
    cli.run_command("apply", "--yes", "--forget", forgotten_site / "")
    console = Console(cli)
    assert "zanzibar" not in console.get("/export/warc").text
    for url in site / "excluded", site / "excluded.pdf", forgotten_site / "":
        for route in "/cached", "/preview":
            assert console.get(route, params={"url": url}).status_code == 404
    console.stop()


def test_an_archive_with_a_restricted_member_has_no_copy(cli, serve_site):
    names = ["open", "excluded", "unindexed", "noarchive", "secured"]
    site = serve_site({})
    for name in names:
        member = build_page(name, head=f'<meta name="robots" content="{name}">')
        archive = documents.build_zip({f"{name}.html": member.encode(), "logo.png": b"image"})
        site.routes[f"/{name}.zip"] = MockResponse(archive, content_type="application/zip")
    cli.write_config('do_not_crawl = ["/excluded.html"]\nno_index = ["/unindexed.html"]')
    cli.crawl_site(site.add_home_page())
    console = Console(cli)
    member_acl = feeds.create_acl_element(
        "permit user alice", url=site / "secured.zip!/secured.html"
    )
    feeds.post_feed(console, feeds.create_feed(member_acl))
    responses = {
        name: console.get("/cached", params={"url": site / f"{name}.zip"}) for name in names
    }
    assert [name for name in names if responses[name].ok] == ["open"]
    warc = console.get("/export/warc").text
    assert [name for name in names if f"URI: {site / name}.zip\r" in warc] == ["open"]
    console.stop()
