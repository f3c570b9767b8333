"""robots.txt as real sites serve it."""

import pytest

from tests.support.cli import get_reasons
from tests.support.site import (
    MockResponse,
    build_page,
    build_redirect,
    build_text_response,
    respond_in_sequence,
)

RULES = b"User-agent: *\nDisallow: /vault/\n"


def serve_with_robots(serve_site, robots):
    routes = {"/robots.txt": robots, "/vault/a": build_page("gold"), "/lobby": build_page("sofa")}
    return serve_site(routes).add_home_page()


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + RULES,
        b"# caf\xe9\n" + RULES,
        RULES.replace(b"\n", b"\r"),
        RULES.decode().encode("utf-16"),
        RULES + b"# padding\n" * 100_000,
    ],
    ids=["bom", "latin-1", "cr", "utf-16", "huge"],
)
def test_rules_apply_in_any_encoding_and_size(cli, serve_site, body):
    site = serve_with_robots(serve_site, build_text_response(body))
    records = cli.crawl_site(site)
    assert get_reasons(records) == {"/": "indexed", "/lobby": "indexed", "/vault/a": "robots"}
    assert records["/vault/a"]["detail"].endswith("Disallow: /vault/")
    assert "/vault/a" not in site.requested_paths


@pytest.mark.parametrize(
    "robots",
    [
        MockResponse(status=410),
        MockResponse(status=403),
        build_page("Welcome"),
        build_redirect("/robots.txt"),
    ],
)
def test_a_file_that_is_missing_or_has_no_rules_allows_all(cli, serve_site, robots):
    site = serve_with_robots(serve_site, robots)
    assert set(get_reasons(cli.crawl_site(site)).values()) == {"indexed"}


def test_a_server_error_disallows_all_and_keeps_the_index(cli, serve_site):
    site = serve_with_robots(
        serve_site,
        respond_in_sequence(build_text_response(RULES), MockResponse("<h1>Back soon</h1>", 503)),
    )
    cli.crawl_site(site)
    site.request_log.clear()
    records = cli.crawl_site(site, expected_status=1)
    assert site.requested_paths == []
    assert records["/lobby"]["reason"] == "robots_unreachable"
    assert records["/lobby"]["indexed"] is True
    assert cli.search_urls("sofa", site) == ["/lobby"]


def test_a_redirected_file_applies_to_the_requested_host(cli, serve_site):
    other_site = serve_site({"/rules": build_text_response(RULES)})
    site = serve_with_robots(serve_site, build_redirect(other_site / "rules"))
    assert cli.crawl_site(site)["/vault/a"]["reason"] == "robots"


def test_a_changed_file_is_obeyed_in_both_directions(cli, serve_site):
    site = serve_with_robots(
        serve_site,
        respond_in_sequence(
            build_text_response(RULES), build_text_response("User-agent: *\nDisallow: /lobby")
        ),
    )
    cli.crawl_site(site)
    assert get_reasons(cli.crawl_site(site)) == {
        "/": "indexed",
        "/lobby": "robots",
        "/vault/a": "indexed",
    }
    assert cli.search_urls("sofa") == []
    assert cli.search_urls("gold", site) == ["/vault/a"]


def test_wildcards_and_the_configured_user_agent_are_matched(cli, serve_site):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: Intra\n"
    rules += "Disallow: /*sort=\nDisallow: /shop/\nAllow: /shop/*/p=*/$"
    paths = ["/list?sort=up", "/shop/hats/p=2/x", "/sort/", "/shop/hats/p=2/"]
    routes = {
        "/robots.txt": build_text_response(rules),
        **{path: build_page(path) for path in paths},
    }
    site = serve_site(routes).add_home_page()
    cli.write_config('user_agent = "intra/2.0 (search team)"')
    records = cli.crawl_site(site)
    assert [records[path]["reason"] for path in paths] == ["robots"] * 2 + ["indexed"] * 2
    user_agents = {request.headers["User-Agent"] for request in site.request_log}
    assert user_agents == {"intra/2.0 (search team)"}


@pytest.mark.parametrize(
    ("crawl_delay", "min_interval"), [("0.05", 0.2), ("0.4", 0.4), ("soon", 0.2)]
)
def test_crawl_delay_only_ever_slows_the_crawl(cli, serve_site, crawl_delay, min_interval):
    site = serve_with_robots(
        serve_site, build_text_response(f"User-agent: *\nCrawl-delay: {crawl_delay}")
    )
    cli.write_config("delay = 0.2")
    assert set(get_reasons(cli.crawl_site(site)).values()) == {"indexed"}
    assert min(site.request_intervals) >= min_interval


def test_a_very_long_crawl_delay_is_obeyed_and_reported(cli, serve_site):
    site = serve_with_robots(serve_site, build_text_response("User-agent: *\nCrawl-delay: 900"))
    output = cli.run_command("crawl", site / "", "--time-limit", "1").stdout
    assert len(site.request_log) == 1
    assert get_reasons(cli.read_records(site)) == {"/": "waiting"}
    assert "900 s between requests" in output
    assert "900 s between requests" in cli.get_json_row("why", site / "")["explanation"]


def test_malformed_files_still_disallow(cli, serve_site):
    rules = "User-agent: *\nDisallow: /vault/\n"
    files = [
        f"<html><body><pre>{rules}</pre>",
        f"\ufeff\ufeff{rules}",
        f"\xef\xbb\xbf{rules}",
        rules.replace("*", "otherbot, crawlsight"),
        rules.replace("\n", "\r") + "#\r" * 300_000,
    ]
    sites = [
        serve_site({"/robots.txt": build_text_response(file)}).add_home_page("/vault/a")
        for file in files
    ]
    cli.run_command("crawl", *(site / "" for site in sites))
    assert [site.requested_paths for site in sites] == [["/"]] * len(files)
