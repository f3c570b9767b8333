"""Pages that were public when first crawled, and are not any more."""

from tests.support.site import MockResponse, build_page, build_redirect


def test_a_page_that_starts_to_require_a_login_is_removed_from_the_index(cli, serve_site):
    routes = {f"/{name}": build_page(f"plans {name}") for name in ("basic", "form", "blocked")}
    site = serve_site(routes)
    cli.crawl_site(site.add_home_page())
    site.routes |= {
        "/basic": MockResponse(status=401),
        "/form": build_redirect("/login"),
        "/blocked": MockResponse(status=403),
    }
    cli.crawl_site(site)
    assert cli.search_urls("plans", site) == []


def test_a_new_credential_hides_the_title_in_the_record(cli, serve_site):
    routes = {"/staff": MockResponse(build_page("plans", title="Merger"), headers={"ETag": '"1"'})}
    site = serve_site(routes).add_home_page()
    cli.crawl_site(site)
    cli.env["TOKEN"] = "secret"
    cli.write_config(
        f'[[credentials]]\nurl_prefix = "{site / "staff"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    )
    # Only the home page is fetched, so the new rules alone must secure /staff.
    record = cli.crawl_site(site, "--max-urls", "1")["/staff"]
    assert record["secured"] is True
    assert record["title"] is None
    assert cli.search_urls("plans") == []
    cli.write_config("")
    assert cli.crawl_site(site)["/staff"]["title"] == "Merger"


def test_a_public_link_makes_the_target_of_a_secured_page_public(cli, serve_site):
    routes = {"/staff/old": build_redirect("/news"), "/news": build_page("gazette", title="News")}
    site = serve_site(routes)
    site.routes["/staff/"] = build_page("staff", "/news", "/staff/old")
    site.routes |= {f"/{n}": build_page(f"step {'abcde'[n]}", f"/{n + 1}") for n in range(5)}
    site.routes["/5"] = build_page("archive", "/news")
    cli.env["TOKEN"] = "secret"
    cli.write_config(
        f'[[credentials]]\nurl_prefix = "{site / "staff"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    )
    record = cli.crawl_site(site.add_home_page("/staff/", "/0"))["/news"]
    assert (record["title"], cli.search_urls("gazette", site)) == ("News", ["/news"])
