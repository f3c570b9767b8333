"""Link extraction and URL normalization."""

import secrets

from tests.support.cli import get_reasons
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page


def test_hrefs_are_resolved_as_in_a_browser(cli, serve_site):
    paths = ["/news/one", "/news/two", "/news/three", "/two%20words", "/before", "/after"]
    paths += ["/caf%C3%A9", "/id/a%2Fb", "/50%25-off", "/faq", "/up", "/q?a=1&b=2", "//double"]
    site = serve_site({path: build_page(f"word{n}") for n, path in enumerate(paths)})
    site.add_home_page(
        *["\n\t /news/one \n", f"\n{site / 'news/two'}\n", "/ne\nws/three", "/two words"],
        *["/before", "http://[your-server/setup", "/after"],
        *["/caf%C3%A9", "/caf%c3%a9", "/café", "/id/a%2Fb", "/50%-off"],
        *["/faq", "/faq#one", "/faq?", "/a/%2e%2E/up", "\\up", "/q?a=1&amp;b=2"],
        site.origin + "//double",
    )
    records = cli.crawl_site(site)
    assert sorted(site.requested_paths) == sorted(["/", *paths])
    invalid_record = records.pop("http://[your-server/setup")
    assert invalid_record["reason"] == "invalid_url"
    assert invalid_record["referrer"] == site / ""
    assert get_reasons(records) == dict.fromkeys(["/", *paths], "indexed")


def test_session_and_tracking_parameters_are_stripped(cli, serve_site):
    def build_cart_page(request):
        session = secrets.token_hex(16)
        return build_page(
            "cart", f"/cart;jsessionid={session}.node_2?item=7", f"/cart?item=7&tok={session}"
        )

    site = serve_site({"/cart?item=7": build_cart_page})
    site.add_home_page("/cart?utm_source=x&item=7&PHPSESSID=1")
    cli.write_config('strip_parameters = ["tok"]')
    assert get_reasons(cli.crawl_site(site)) == {"/": "indexed", "/cart?item=7": "indexed"}


def test_links_to_a_duplicate_host_are_rewritten_to_the_main_one(cli, serve_site):
    mirror = serve_site()
    site = serve_site({"/a": build_page("apple")}).add_home_page(mirror / "a")
    cli.write_config(f'[duplicate_hosts]\n"{site.host}" = ["{mirror.host}"]')
    assert get_reasons(cli.crawl_site(site)) == {"/": "indexed", "/a": "indexed"}
    assert cli.get_json_row("why", mirror / "a")["url"] == site / "a"
    assert not mirror.request_log


def test_every_kind_of_link_is_followed_and_no_other(cli, serve_site):
    targets = ["/in/area", "/in/iframe", "/frame", "/in/canonical", "/in/noscript", "/in/later"]
    site = serve_site({path: build_page(f"word{n}") for n, path in enumerate(targets)})
    site.routes["/set"] = '<frameset><frame src="frame"></frameset>'
    site.routes["/"] = build_page(
        """words <map><area href="area"></map><iframe src="iframe"></iframe><img src="i.png">
        <noscript><a href="noscript">more</a></noscript><!-- <a href="comment"> -->
        <script>document.write('<a href="script">')</script>
        <template><a href="t"></a></template>""",
        "/set",
        head="""<base href="/in/"><link rel="stylesheet" href="s.css">
        <link rel="canonical" href="canonical"><meta http-equiv=refresh content="600;url=later">""",
    )
    assert cli.crawl_site(site).keys() == {"/", "/set", *targets}


def test_a_query_is_encoded_in_the_charset_of_the_linking_page(cli, serve_site):
    site = serve_site({"/%C3%A9?q=%E9": build_page("found")})
    site.routes["/"] = MockResponse(
        build_page("x", "/é?q=é").encode("latin-1"), content_type="text/html; charset=latin1"
    )
    assert cli.crawl_site(site)["/%C3%A9?q=%E9"]["indexed"]


def test_nofollow_applies_until_a_followable_link_is_found(cli, serve_site):
    routes = {path: build_page(path) for path in ("/held", "/freed", "/by-meta", "/by-header")}
    site = serve_site(routes)
    site.routes |= {
        "/": build_page(
            '<a rel="ugc NoFollow" href="/held"></a><a rel=nofollow href="/freed"></a>', "/1"
        ),
        "/1": build_page("one", "/2", "/meta", "/header"),
        "/2": build_page("two", "/freed"),
        "/meta": build_page(
            "meta", "/by-meta", head='<meta name="robots" content="index,nofollow">'
        ),
        "/header": MockResponse(
            build_page("header", "/by-header"), headers={"X-Robots-Tag": "none"}
        ),
    }
    records = cli.crawl_site(site)
    nofollow_paths = [path for path, reason in get_reasons(records).items() if reason == "nofollow"]
    assert nofollow_paths == ["/by-header", "/by-meta", "/held"]
    assert not set(nofollow_paths) & set(site.requested_paths)
    assert records["/freed"]["indexed"] is True
    assert records["/freed"]["referrer"] == site / "2"


@thorough_on_cluster
def test_depth_is_the_shortest_path_even_if_that_is_found_last(any_cli, serve_site):
    routes = {
        "/": build_page("front", "/slow", "/a"),
        "/slow": MockResponse(build_page("slow", "/c"), delay=1.5),
        "/a": build_page("a", "/b"),
        "/b": build_page("b", "/c"),
        "/c": build_page("c", "/d"),
        "/d": build_page("d", "/e"),
    }
    site = serve_site(routes)
    any_cli.write_config("max_depth = 3")
    records = any_cli.crawl_site(site)
    assert (records["/d"]["depth"], records["/d"]["reason"]) == (3, "indexed")
    assert (records["/e"]["depth"], records["/e"]["reason"]) == (4, "too_deep")


def test_long_urls_and_slow_patterns_are_rejected_with_their_limit(cli, serve_site):
    long_path = "/" + "x" * 3000
    huge_path = "/" + "y" * 2_000_000
    backtracking_path = "/" + "a" * 60 + "!"
    site = serve_site().add_home_page(long_path, huge_path, backtracking_path)
    cli.write_config("do_not_crawl = ['regexp:/(a|aa)+$']")
    records = cli.crawl_site(site)
    reasons = sorted(get_reasons(records).values())
    assert reasons == ["do_not_crawl", "indexed", "url_too_long", "url_too_long"]
    assert "max_url_length" in records[long_path]["detail"]
    assert "took over" in records[backtracking_path]["detail"]
