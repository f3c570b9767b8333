"""Redirects: each hop has its own record."""

from tests.support.cli import get_reasons
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page, build_redirect, build_text_response


def require_cookie(cookie, text, fallback):
    """Returns a route that serves a page with `text` if `cookie` is sent, or else `fallback`."""

    def get_response(request):
        has_cookie = cookie in request.headers.get("Cookie", "")
        return build_page(text) if has_cookie else fallback

    return get_response


def test_raw_bytes_in_location_are_requested_unchanged(cli, serve_site):
    routes = {"/u": build_redirect("/caf\xc3\xa9", 301), "/l": build_redirect("/th\xe9", 301)}
    site = serve_site(routes).add_home_page()
    site.routes |= {"/caf%C3%A9": build_page("coffee"), "/th%E9": build_page("tea")}
    cli.crawl_site(site)
    assert cli.search_urls("coffee", site) == ["/caf%C3%A9"]
    assert cli.search_urls("tea", site) == ["/th%E9"]


@thorough_on_cluster
def test_a_cookie_redirect_is_not_a_loop(any_cli, serve_site):
    paper_route = require_cookie("ok=1", "findings", build_redirect("/gate"))
    site = serve_site({"/paper": paper_route}).add_home_page()
    site.routes["/gate"] = build_redirect("/paper", Set_Cookie="ok=1; Path=/")
    self_route = require_cookie("ok=1", "mirror", build_redirect("/self", Set_Cookie="ok=1"))
    other_site = serve_site({"/self": self_route}).add_home_page()
    any_cli.run_command("crawl", site / "", other_site / "")
    assert any_cli.search_urls("findings", site) == ["/paper"]
    assert any_cli.search_urls("mirror", other_site) == ["/self"]
    assert any_cli.read_records(site)["/gate"]["reason"] == "redirect"


def test_loops_are_reported_after_a_bounded_number_of_requests(cli, serve_site):
    routes = {
        "/self": build_redirect("/self"),
        "/ping": build_redirect("/pong"),
        "/pong": build_redirect("/ping"),
        "/ding": build_redirect("/dong", Set_Cookie="a=1"),
        "/dong": build_redirect("/ding", Set_Cookie="b=1"),
        "/session": build_redirect("/session?PHPSESSID=1"),
        "/session?PHPSESSID=1": build_redirect("/session?PHPSESSID=1"),
        "/tick": '<meta http-equiv=refresh content="0;url=/tock">',
        "/tock": '<meta http-equiv=refresh content="0;url=/tick">',
    }
    site = serve_site(routes).add_home_page()
    loop_paths = [path for path in site.routes if path != "/" and "?" not in path]
    site.routes |= {"/team": build_redirect("/team/", 301), "/team/": build_page("team")}
    reasons = get_reasons(cli.crawl_site(site.add_home_page(*loop_paths, "/team")))
    assert [reasons[path] for path in loop_paths] == ["redirect_loop"] * len(loop_paths)
    assert (reasons["/team"], reasons["/team/"]) == ("redirect", "indexed")
    assert len(site.requested_paths) < 50


@thorough_on_cluster
def test_cross_site_loops_and_unbounded_chains_are_redirect_loops(any_cli, serve_site):
    site = serve_site(fallback=lambda request: build_redirect(f"/n{int(request.path[2:]) + 1}"))
    other_site = serve_site()
    site.routes |= {
        "/x": build_redirect(other_site / "y"),
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /crawl"),
    }
    site.routes["/sitemap.xml"] = MockResponse(status=404)
    other_site.routes |= {"/y": build_redirect(site / "x"), "/": build_page("b")}
    any_cli.run_command("crawl", site.add_home_page("/x", "/n0") / "", other_site / "")
    reasons = get_reasons(any_cli.read_records(site))
    assert (reasons["/x"], reasons[other_site / "y"], reasons["/n20"]) == ("redirect_loop",) * 3
    assert "/n21" not in site.requested_paths


def test_meta_refresh_is_a_redirect_but_not_from_noscript(cli, serve_site):
    fallback = '<noscript><meta http-equiv=refresh content="0;url=/need-js"></noscript>'
    routes = {
        "/": "<META HTTP-EQUIV=Refresh CONTENT=\"0; Url='home/'\">",
        "/home/": build_page("hearth", head=fallback),
    }
    site = serve_site(routes)
    records = cli.crawl_site(site)
    assert get_reasons(records) == {"/": "redirect", "/home/": "indexed"}
    assert records["/"]["redirect_to"] == site / "home/"


def test_each_hop_is_checked_against_scope_and_robots(cli, serve_site, tmp_path):
    local_file = tmp_path / "local.txt"
    local_file.write_text("private")
    other_site = serve_site()
    routes = {
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /vault/"),
        "/partner": build_redirect(other_site / "landing"),
        "/short": build_redirect("/vault/a"),
        "/file": build_redirect(local_file.as_uri()),
        "/nowhere": MockResponse(status=302),
        "/garbled": build_redirect("http://[bad"),
    }
    site = serve_site(routes).add_home_page()
    records = cli.crawl_site(site)
    assert not other_site.request_log
    assert "/vault/a" not in site.requested_paths
    assert records["/partner"]["redirect_to"] == other_site / "landing"
    reasons = get_reasons(records)
    assert reasons[other_site / "landing"] == "out_of_scope"
    assert reasons["/vault/a"] == "robots"
    assert reasons[local_file.as_uri()] == "out_of_scope"
    assert (reasons["/nowhere"], reasons["/garbled"]) == ("http_error", "http_error")


def test_a_redirect_to_a_login_page_needs_a_login(cli, serve_site):
    routes = {
        "/payroll": build_redirect("/accounts/login/?next=/payroll"),
        "/wiki": build_redirect("/door"),
        "/old-help": build_redirect("/help/login-problems"),
        "/login": build_redirect("/login/"),
    }
    site = serve_site(routes).add_home_page()
    cli.write_config('login_pages = ["</>door"]')
    reasons = get_reasons(cli.crawl_site(site))
    assert reasons["/payroll"] == reasons["/wiki"] == "auth_required"
    assert reasons["/old-help"] == reasons["/login"] == "redirect"


def test_a_cookie_redirect_may_be_shared_or_precede_the_page(cli, serve_site):
    papers = {
        f"/paper{n}": require_cookie("ok=1", f"paper{n}", build_redirect("/gate")) for n in range(4)
    }
    site = serve_site({**papers, "/in": build_redirect("/in?checked", Set_Cookie="seen=1")})
    site.routes |= {"/french": build_redirect("/switch")}
    site.add_home_page().routes |= {
        "/gate": build_redirect("/paper0", Set_Cookie="ok=1; Path=/"),
        "/in?checked": require_cookie("seen=1", "inside", build_redirect("/enable-cookies")),
        "/switch": build_redirect("/", Set_Cookie="lang=fr"),
    }
    for _ in range(2):
        reasons = get_reasons(cli.crawl_site(site))
        indexed_paths = {path for path in reasons if reasons[path] == "indexed"}
        assert indexed_paths == {"/", "/in?checked", *papers}
    assert len(site.get_request_times("/french")) == 4
    requests = [
        request for request in site.request_log if "lang" in request.headers.get("Cookie", "")
    ]
    assert {request.path for request in requests} == {"/french"}


def test_a_refresh_header_is_treated_like_meta_refresh(cli, serve_site):
    routes = {
        "/now": MockResponse(headers={"Refresh": "0; URL='/caf\xc3\xa9?a=1&amp=2'"}),
        "/later": MockResponse(build_page("kiosk"), headers={"Refresh": "600;url=/next"}),
        "/reload": MockResponse(build_page("scores"), headers={"Refresh": "1"}),
    }
    site = serve_site(routes).add_home_page()
    site.routes |= {"/caf%C3%A9?a=1&amp=2": build_page("coffee"), "/next": build_page("next")}
    expected_reasons = dict.fromkeys(site.routes, "indexed") | {"/now": "redirect"}
    assert get_reasons(cli.crawl_site(site)) == expected_reasons


def test_a_page_that_refreshes_itself_is_indexed(cli, serve_site):
    routes = {
        "/": build_page("news", head='<meta http-equiv=refresh content="0;url=?utm_source=a">')
    }
    site = serve_site(routes)
    assert get_reasons(cli.crawl_site(site)) == {"/": "indexed"}
