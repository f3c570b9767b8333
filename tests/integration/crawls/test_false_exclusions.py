"""A URL, title or parameter can suggest an exclusion, but only the content confirms it."""

import re
from datetime import date, timedelta
from hashlib import md5
from uuid import uuid4

from crawlsight.common.bus.topics import compute_partition
from crawlsight.common.model.urls import get_site
from tests.support.cli import get_reasons
from tests.support.site import MockResponse, build_page, build_redirect

CLUSTER_PARTITION_COUNT = 6
TOPICS = ["refunds", "shipping", "warranty", "careers", "privacy"]
MENU = "Products, services, support and contact. " * 50
ARTICLE = "Check each link, and redirect the old address to the new one. " * 84


def build_page_with_canonical(text, canonical, *links):
    return build_page(f"{MENU} {text}", *links, head=f'<link rel="canonical" href="{canonical}">')


def build_misleading_routes():
    """Returns routes of real pages that look excludable, and the home page's links to them."""
    routes = {f"/{topic}": build_page_with_canonical(topic, "/") for topic in TOPICS}
    routes |= {
        "/wiki/Node.js": build_page("runtime"),
        "/help/broken-links": build_page(ARTICLE, title="Page not found - How to fix broken links"),
        "/scores/a": build_page("Score 1 23"),
        "/scores/b": build_page("Score 12 3"),
        "/a" * 6: build_page("nested"),
    }
    for index in range(20):
        routes[f"/story?sid={md5(bytes([index])).hexdigest()}"] = build_page(f"Story number{index}")
    links = [*routes, "/sales/2026-01-01"]
    for index in range(150):
        day = date(2026, 1, 1) + timedelta(index)
        next_link = [f"/sales/{day + timedelta(1)}"] * (index < 149)
        routes[f"/sales/{day}"] = build_page(
            f"Sales on {day}: {100 + index * 7} orders", *next_link
        )
    return routes, links


def serve_on_another_partition(serve_site, site):
    def get_partition(server):
        return compute_partition(get_site(server / ""), CLUSTER_PARTITION_COUNT)

    other_site = serve_site()
    while get_partition(other_site) == get_partition(site):
        other_site = serve_site()
    return other_site


def test_real_pages_are_indexed_and_copies_and_files_are_not(any_cli, serve_site):
    site = serve_site()
    other_site = serve_on_another_partition(serve_site, site)
    other_site.routes = {
        "/": build_page("partner"),
        "/original": build_page(f"{MENU} announcement"),
    }
    routes, links = build_misleading_routes()
    routes["/unrelated"] = build_page_with_canonical("pricing", other_site / "original")
    images = {
        f"/img/{index}.png": MockResponse(b"\x89PNG\r\n", content_type="image/png")
        for index in range(50)
    }
    images["/setup.iso"] = MockResponse(b"plain text", content_type="application/octet-stream")
    site.routes = routes | images
    site.routes["/reprint"] = build_page_with_canonical(
        "announcement, print view", other_site / "original"
    )
    site.routes["/"] = build_page_with_canonical(
        "welcome", "/", *links, *images, "/unrelated", "/reprint"
    )

    any_cli.run_command("crawl", site / "", other_site / "")
    records = any_cli.read_records(site)
    assert [path for path in routes if not records[path]["indexed"]] == []
    assert records["/refunds"]["detail"] == f"its canonical, {site / ''}, has other content"
    assert records["/reprint"]["reason"] == "canonical"
    assert {records[path]["reason"] for path in images} == {"file_type"}
    assert records["/setup.iso"]["detail"] == "Content-Type is application/octet-stream"
    assert len(images.keys() & site.requested_paths) == 4

    other_site.routes["/original"] = build_page(f"{MENU} pricing, print view")
    any_cli.run_command("crawl")
    assert any_cli.search_urls("announcement", site) == ["/reprint"]
    assert any_cli.read_records(site)["/unrelated"]["reason"] == "canonical"


def test_a_session_parameter_added_by_a_redirect_is_stripped(cli, serve_site):
    def get_response(request):
        match = re.fullmatch(r"(/|/a|/b)(?:\?sid=(\w+))?", request.path)
        if not match:
            return MockResponse(status=404)
        path, session_id = match.groups()
        if not session_id:
            return build_redirect(f"{path}?sid={uuid4().hex}")
        return build_page(f"Topic {path}", *(f"{link}?sid={session_id}" for link in ("/a", "/b")))

    site = serve_site(fallback=get_response)
    assert get_reasons(cli.crawl_site(site)) == dict.fromkeys(["/", "/a", "/b"], "indexed")
    assert cli.get_json_row("why", site / f"a?sid={uuid4().hex}")["url"] == site / "a"


def test_an_article_named_like_a_login_page_is_indexed(cli, serve_site):
    routes = {"/old": build_redirect("/docs/login", 301), "/docs/login": build_page(ARTICLE)}
    assert cli.crawl_site(serve_site(routes).add_home_page("/old"))["/docs/login"]["indexed"]
