"""Sitemaps, whose pages are linked from nowhere else."""

import gzip

from tests.support.cli import get_reasons
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page, build_redirect, build_text_response

NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def build_urlset(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<?xml version="1.0"?><urlset {NAMESPACE}>{entries}</urlset>'.encode()


def build_xml_response(body, content_type="application/xml", **options):
    return MockResponse(body, content_type=content_type, **options)


def test_every_sitemap_format_listed_in_robots_txt_is_read(cli, serve_site):
    site = serve_site({"/": build_page("front")})
    gzip_headers = {"Content-Encoding": "gzip"}
    rss_template = (
        "<rss><channel><item><title>caf&eacute;</title><link>{}</link></item></channel></rss>"
    )
    atom_template = (
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{}"/></entry></feed>'
    )
    sitemap_index = (
        f"<sitemapindex {NAMESPACE}><sitemap><loc>{site / 'part'}</loc></sitemap></sitemapindex>"
    )
    sitemap_routes = {
        "/a.xml.gz": build_xml_response(
            gzip.compress(build_urlset(site / "a")), "application/x-gzip"
        ),
        "/b.xml.gz": build_xml_response(
            gzip.compress(build_urlset(site / "b")), headers=gzip_headers
        ),
        "/c.xml.gz": build_xml_response(
            gzip.compress(gzip.compress(build_urlset(site / "c"))), headers=gzip_headers
        ),
        "/d.xml?part=2": build_xml_response(build_urlset(site / "d"), "application/octet-stream"),
        "/map.php": build_xml_response(b"\n  " + build_urlset(site / "e"), "text/html"),
        "/bom": build_xml_response(b"\xef\xbb\xbf\n" + build_urlset(site / "f")),
        "/cdata": build_xml_response(build_urlset(f"\n <![CDATA[ {site / 'p?a=1&b=2'} ]]>\n")),
        "/rss": build_xml_response(rss_template.format(site / "post?c=1&amp;n=2")),
        "/atom": build_xml_response(atom_template.format(site / "note")),
        "/list.txt": build_text_response(f"{site / 'g'}\r\n"),
        "/index": build_xml_response(sitemap_index),
        "/moved": build_redirect("/new-location"),
    }
    pages = [*(f"/{letter}" for letter in "abcdefghi"), "/p?a=1&b=2", "/post?c=1&n=2", "/note"]
    site.routes |= sitemap_routes | {path: build_page(f"word{n}") for n, path in enumerate(pages)}
    site.routes |= {
        "/part": build_xml_response(build_urlset(site / "h")),
        "/new-location": build_text_response(site / "i"),
    }
    site.routes["/robots.txt"] = build_text_response(
        "".join(f"Sitemap: {site / path}\n" for path in sitemap_routes)
    )
    records = cli.crawl_site(site)
    assert sorted(path for path in records if records[path]["indexed"]) == sorted(["/", *pages])
    assert records["/h"]["referrer"] == site / "part"
    assert ";" in records["/map.php"]["detail"], "an ill-formed sitemap is read with a warning"


@thorough_on_cluster
def test_the_default_sitemap_path_is_probed_and_scope_still_applies(any_cli, serve_site):
    routes = {
        "/docs/": build_page("docs"),
        "/docs/orphan": build_page("orphan"),
        "/blog": build_page("blog"),
    }
    site = serve_site(routes)
    site.routes["/sitemap.xml"] = build_xml_response(
        build_urlset(site / "docs/orphan", site / "blog")
    )
    any_cli.run_command("crawl", site / "docs/")
    assert get_reasons(any_cli.read_records(site)) == {
        "/docs/": "indexed",
        "/docs/orphan": "indexed",
        "/blog": "out_of_scope",
        "/sitemap.xml": "no_text",
    }
    assert len(site.get_request_times("/sitemap.xml")) == 1


def test_a_failed_sitemap_probe_creates_no_record(cli, serve_site):
    site = serve_site({"/": build_page("front"), "/sitemap.xml": build_page("not a sitemap", "/x")})
    assert get_reasons(cli.crawl_site(site)) == {"/": "indexed"}


def test_a_start_url_may_be_a_sitemap(cli, serve_site):
    site = serve_site({"/a": build_page("apple")})
    site.routes["/pages.txt"] = build_text_response(site / "a")
    cli.run_command("crawl", site / "pages.txt")
    assert cli.search_urls("apple", site) == ["/a"]


def test_unlisted_pages_are_revisited_and_removed_only_when_gone(cli, serve_site):
    routes = {
        "/": build_page("front"),
        **{f"/{name}": build_page(f"fruit {name}") for name in "abcd"},
    }
    site = serve_site(routes)
    site.routes["/sitemap.xml"] = build_xml_response(
        build_urlset(*(site / name for name in "abcd"))
    )
    cli.crawl_site(site)
    site.routes |= {
        "/sitemap.xml": build_xml_response(build_urlset()),
        "/c2": build_page("fruit c"),
    }
    site.routes |= {
        "/a": MockResponse(status=404),
        "/b": MockResponse(status=410),
        "/d": MockResponse(status=503),
    }
    site.routes["/c"] = build_redirect("/c2", 301)
    assert cli.crawl_site(site)["/d"]["reason"] == "http_error"
    assert cli.search_urls("fruit", site) == ["/c2", "/d"]
