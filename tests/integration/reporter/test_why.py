"""`why`, for URLs that were seen and for those that were not."""

import pytest

from tests.support.cli import Cli, wait_until
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, Site, build_page, build_redirect, build_text_response

SCRIPT_SHELL = '<div id="app"></div><script src="app.js"></script>'


def build_intranet():
    return {
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /vault\n"),
        "/": build_page(
            'front <a rel="nofollow" href="/forum/"></a>',
            *[
                "/media/",
                "/Docs/",
                "/catalog?page=2",
                "/staff/",
                "/vault/",
                "/app/",
                "/old",
                "/copy",
            ],
        ),
        "/Docs/": build_page("docs", "guide one.html"),
        "/Docs/guide%20one.html": build_page("guide"),
        "/copy": build_page("guide"),
        "/old": build_redirect("/older"),
        "/older": build_redirect("/Docs/"),
        "/media/": build_page("media", "/press/"),
        "/press/": build_page("press", "kit"),
        "/catalog?page=2": build_page("catalog", "/products/widget"),
        "/staff/": MockResponse(status=403),
        "/vault/": build_page("vault", "/gold"),
        "/app/": SCRIPT_SHELL,
        **{
            path: build_page(path)
            for path in ("/press/kit", "/products/widget", "/gold", "/Docs/new")
        },
    }


def crawl_intranet(cli, site):
    cli.write_config('do_not_crawl = ["/m", "contains:?page="]')
    cli.crawl_site(site)


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    cli, site = Cli(tmp_path_factory.mktemp("why")), Site(build_intranet())
    site.routes["/"] += '<a href="/contact/"></a>'
    site.routes["/contact/"] = build_redirect("mailto:info@example.test")
    crawl_intranet(cli, site)
    yield cli, site
    site.close()


@pytest.fixture
def explain_path(crawled):
    cli, site = crawled
    return lambda path, *options: cli.get_json_row("why", site / path, *options)


def list_failed_steps(result):
    return [step["step"] for step in result["checklist"] if step["passed"] is False]


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        ("/Docs/", []),
        ("/media/", ["indexed", "do_not_crawl"]),
        ("/vault/", ["indexed", "robots"]),
        ("/forum/", ["indexed", "linked"]),
        ("/staff/", ["indexed", "fetched"]),
        ("/old", ["indexed", "redirect"]),
        ("/app/", ["indexed", "converted"]),
        ("/Docs/guide%20one.html", ["indexed", "duplicate"]),
    ],
)
def test_the_checklist_fails_where_the_url_did(explain_path, path, steps):
    result = explain_path(path)
    assert list_failed_steps(result) == steps
    assert result["explanation"].endswith(".") and bool(result["fix"]) == bool(steps)


def test_the_matching_characters_are_shown(crawled):
    cli, site = crawled
    assert (
        f"{site / 'media/'}\n{' ' * (9 + len(site.origin))}^^\n"
        in cli.run_command("why", site / "media/").stdout
    )


def test_redirects_are_followed_to_their_end(crawled, explain_path):
    cli, site = crawled
    assert explain_path("/old")["final_url"] == site / "Docs/"
    hops = cli.get_json_row("redirects", "--prefix", "/old")["hops"]
    assert [hop["url"] for hop in hops] == [site / path for path in ("old", "older", "Docs/")]
    assert cli.get_json_row("duplicates")["examples"][0]["url"] == site / "Docs/guide%20one.html"


def test_a_url_is_taken_as_pasted(crawled):
    cli, site = crawled
    for user_url in (
        f" <{site.host}/Docs/guide one.html?utm_source=mail#top> ",
        "/Docs/guide one.html",
        '"/Docs/guide one.html"',
        f"//{site.host}/Docs/guide one.html",
        f"({site.origin}/Docs/guide one.html)\u200b",
    ):
        assert cli.get_json_row("why", user_url)["url"] == site / "Docs/guide%20one.html"


@pytest.mark.parametrize(
    "user_url", ["http://{}/docs/", "http://{}/Docs", "https://{}/Docs/index.html", "{}/Docs/),"]
)
def test_near_matches_are_offered(crawled, user_url):
    cli, site = crawled
    result = cli.get_json_row("why", user_url.format(site.host))
    assert result["status"] == "unseen" and result["near_matches"][0]["url"] == site / "Docs/"


@pytest.mark.parametrize(
    ("path", "reason", "first_dead_end"),
    [
        ("/vault/x", "robots", "/vault/"),
        ("/mail", "do_not_crawl", None),
        ("/staff/a/b.html", "blocked_parent", "/staff/"),
        ("/forum/1", "blocked_parent", "/forum/"),
        ("/app/route", "blocked_parent", "/app/"),
        ("/catalog-2024/x", "not_linked", "/catalog?page=2"),
    ],
)
def test_an_unseen_url_names_the_rule_or_the_dead_ends(
    crawled, explain_path, path, reason, first_dead_end
):
    result = explain_path(path)
    assert (result["status"], result["reason"], result["indexed"]) == ("unseen", reason, False)
    assert not first_dead_end or result["blocked_by"][0]["url"] == crawled[1] / first_dead_end


def test_a_directory_that_redirects_to_mailto_is_no_dead_end(explain_path):
    result = explain_path("/contact/form")
    assert result["reason"] == "not_linked" and "mailto" not in result["fix"]


def test_links_to_takes_a_bare_path(crawled):
    cli, site = crawled
    assert cli.get_json_row("urls", "--links-to", "/older")["url"] == site / "old"


def test_robots_txt_is_not_called_missing(explain_path):
    assert explain_path("/robots.txt")["fix"] is None


def test_a_script_shell_is_named(explain_path):
    assert "JavaScript shell" in explain_path("/app/")["explanation"]
    assert "JavaScript shell" in explain_path("/app/route")["explanation"]


def test_live_follows_the_links_of_a_dead_end_and_obeys_robots_txt(crawled, explain_path):
    cli, site = crawled
    before = cli.read_records()
    result = explain_path("/press/kit", "--live")
    assert (result["reason"], result["link_found_on"]) == ("blocked_parent", site / "press/")
    assert result["blocked_by"][0] == {
        "url": site / "media/",
        "reason": "do_not_crawl",
        "detail": "/m",
    }

    site.request_log.clear()
    assert explain_path("/gold", "--live")["reason"] == "not_linked"
    assert explain_path("/vault/", "--live")["live"][0]["reason"] == "robots"
    assert "/vault/" not in site.requested_paths and len(site.requested_paths) <= 10
    assert cli.read_records() == before and cli.get_json_row("status")["state"] == "complete"


@thorough_on_cluster
def test_live_proves_a_hidden_link_and_a_new_one(any_cli, serve_site):
    site = serve_site(build_intranet())
    crawl_intranet(any_cli, site)
    hidden = any_cli.get_json_row("why", site / "products/widget", "--live")
    assert (hidden["reason"], hidden["blocked_by"][0]["url"]) == (
        "blocked_parent",
        site / "catalog?page=2",
    )

    site.routes["/Docs/"] = build_page("docs", "new")
    new = any_cli.get_json_row("why", site / "Docs/new", "--live")
    assert (new["reason"], new["link_found_on"]) == ("not_linked", site / "Docs/")
    assert new["likely_parents"][0]["last_crawled"] in new["explanation"]


def test_live_obeys_the_host_delay_during_a_crawl_and_a_stop_is_reported(cli, serve_site):
    site = serve_site(
        {f"/{index}": build_page(f"word{index}") for index in range(500)}
    ).add_home_page()
    site.routes["/new"] = build_page("new")
    cli.write_config("delay = 0.1")
    crawl_process = cli.start_command("crawl", site / "")
    wait_until(lambda: len(site.requested_paths) > 3)
    assert cli.get_json_row("why", site / "new", "--live")["live"][0]["http_status"] == 200
    assert "0.1 s between requests" in cli.get_json_row("hosts")["waiting_for"]
    crawl_process.terminate()
    crawl_process.communicate()
    assert min(site.request_intervals) >= 0.1

    result = cli.get_json_row("why", site / "new")
    assert result["crawl_ended_early"] and "stopped early" in result["explanation"]


def test_a_new_collection_shows_without_a_crawl(cli, serve_site):
    site = serve_site(
        {"/hr/a": build_page("same word"), "/it/b": build_page("other word")}
    ).add_home_page()
    cli.crawl_site(site)
    cli.write_config('[collections.hr]\ninclude = ["/hr/"]')
    cli.run_command("apply")
    collection_option = ["--collection", "hr"]
    assert (
        cli.get_json_row("urls", *collection_option)["url"]
        == cli.get_json_row("search", "word", *collection_option)["url"]
        == site / "hr/a"
    )
    assert (
        cli.get_json_row("tree", *collection_option)["found"]
        == cli.get_json_row("status", *collection_option)["found"]
        == 1
    )
