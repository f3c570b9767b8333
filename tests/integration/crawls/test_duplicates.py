"""Duplicates, canonical URLs, and soft 404s: error pages with the status 200."""

from uuid import uuid4

import pytest

from tests.support.cli import get_reasons
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page


def build_page_with_canonical(canonical, text):
    return build_page(text, head=f'<link rel="canonical" href="{canonical}">')


@pytest.mark.parametrize("slow_path", ["/a", "/copy/a"])
def test_one_duplicate_is_indexed_in_any_order_and_replaced_when_gone(cli, serve_site, slow_path):
    routes = {
        path: MockResponse(build_page("same", f"{path}-kid")) for path in ("/a", "/copy/a", "/z/a")
    }
    site = serve_site(routes)
    site.add_home_page()
    site.routes[slow_path].delay = 0.4
    site.routes["/copy/a-kid"] = build_page("kid")
    records = cli.crawl_site(site)
    representatives = [records[path]["duplicate_of"] for path in ("/a", "/copy/a", "/z/a")]
    assert representatives == [None, site / "a", site / "a"]
    assert cli.search_urls("same", site) == ["/a"]
    assert records["/copy/a-kid"]["indexed"]

    site.routes["/a"] = MockResponse(status=404)
    assert cli.crawl_site(site)["/copy/a"]["duplicate_of"] == site / "z/a"
    assert cli.search_urls("same", site) == ["/z/a"]


def test_identical_pages_on_two_sites_are_both_indexed_and_shown_once(cli, serve_site):
    first, second = serve_site({"/": build_page("same")}), serve_site({"/": build_page("same")})
    assert cli.get_json_row("crawl", first / "", second / "")["indexed"] == 2
    assert len(cli.search_urls("same")) == 1


@thorough_on_cluster
def test_a_page_is_excluded_only_while_its_canonical_is_indexed(any_cli, serve_site):
    other_site = serve_site({"/": build_page("other"), "/original": build_page("reprint")})
    routes = {
        "/syndicated": build_page_with_canonical(other_site / "original", "reprint"),
        "/p": build_page_with_canonical("/the-long-name", "duplicate"),
        "/the-long-name": build_page_with_canonical("/the-long-name", "duplicate"),
        "/by-header": MockResponse(
            build_page("duplicate, print view"),
            headers={"Link": '</the-long-name>; rel="canonical"'},
        ),
        "/broken": build_page_with_canonical("/missing", "broken"),
        "/yin": build_page_with_canonical("/yang", "cycle"),
        "/yang": build_page_with_canonical("/yin", "cycle, print view"),
    }
    site = serve_site(routes).add_home_page()
    any_cli.run_command("crawl", site / "", other_site / "")
    reasons = get_reasons(any_cli.read_records(site))
    excluded_paths = [path for path in site.routes if reasons[path] == "canonical"]
    assert excluded_paths == ["/syndicated", "/p", "/by-header", "/yang"]
    assert {reasons[path] for path in ("/the-long-name", "/broken", "/yin")} == {"indexed"}

    other_site.routes["/original"] = MockResponse(status=410)
    any_cli.run_command("crawl")
    assert any_cli.search_urls("reprint", site) == ["/syndicated"]


@pytest.mark.parametrize(
    "error_page",
    [
        lambda request: build_page("Our apologies. Try the menu.", "/"),
        lambda request: build_page(
            f"Acme Corp. The address {request.path} does not exist. Call us."
        ),
        lambda request: build_page(
            f"We could not find it. Ref: {uuid4()} {uuid4().hex} {uuid4().hex[:6]}"
        ),
    ],
    ids=["fixed", "quoting", "with a reference"],
)
def test_soft_404s_are_detected_by_the_host_probe(cli, serve_site, error_page):
    site = serve_site({"/real": build_page("real")}, fallback=error_page)
    site.add_home_page("/real", "/x", "/y/z.html")
    assert get_reasons(cli.crawl_site(site)) == {
        **dict.fromkeys(["/", "/real"], "indexed"),
        **dict.fromkeys(["/x", "/y/z.html"], "soft_404"),
    }


def test_soft_404s_are_detected_by_headline_and_articles_are_kept(cli, serve_site):
    routes = {
        "/a": build_page("Try again.", title="404 - Page Not Found | Acme"),
        "/b": "<h1>Sorry, this page could not be found.</h1> Menu",
        "/c": build_page("Accueil", title="Page introuvable"),
        "/d": build_page("Home Products Services. " * 100, title="Page not found | Acme"),
        "/room": build_page("Sea view.", title="Rooms - 404"),
        "/how": build_page("Check the link.", title="How to fix 404 Not Found"),
        "/spec": build_page("The status is defined so. " * 100, title="404 Not Found"),
    }
    site = serve_site(routes).add_home_page()
    reasons = get_reasons(cli.crawl_site(site))
    assert [path for path in reasons if reasons[path] == "soft_404"] == ["/a", "/b", "/c", "/d"]


def test_pages_generated_from_their_urls_are_not_soft_404s(cli, serve_site):
    site = serve_site(fallback=lambda request: build_page(f"About {request.path}"))
    site.add_home_page("/cats", "/dogs")
    assert set(get_reasons(cli.crawl_site(site)).values()) == {"indexed"}
