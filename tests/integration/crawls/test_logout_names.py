"""A name that suggests a logout is probed with a separate session."""

from itertools import count

from tests.support.credentials import configure_credential
from tests.support.site import MockResponse, build_page, build_redirect

FORM = '<form action="/session"><input name="user"><input type="password" name="secret"></form>'


def test_pages_named_like_a_logout_are_indexed_and_logouts_are_not(cli, serve_site):
    sessions, session_numbers = set(), count()

    def log_in(request):
        cookie = f"session={next(session_numbers)}"
        sessions.add(cookie)
        return build_redirect("/", Set_Cookie=f"{cookie}; Path=/")

    def get_response(request):
        cookie = request.headers.get("Cookie")
        if not request.path.startswith("/staff/"):
            return MockResponse(status=404)
        if cookie not in sessions:
            return build_redirect("/door")
        if request.path.startswith("/staff/do_logout"):
            sessions.remove(cookie)
        return build_page(f"About {request.path}")

    pages = ["/staff/a", "/staff/sign-off", "/staff/logout-policy", "/staff/logout.html"]
    logouts = [f"/staff/do_logout?next={index}" for index in range(5)]
    site = serve_site({"/door": FORM, "/session": log_in}, get_response)
    site.add_home_page(*pages, *logouts, "/staff/z")
    settings = f'login_url = "{site / "door"}"\nusername = "crawler"\npassword_env = "SECRET"'
    configure_credential(cli, site / "staff/", "form", settings, top_level_toml="host_load = 1")
    records = cli.crawl_site(site)
    assert all(records[path]["indexed"] for path in [*pages, "/staff/z"])
    assert {records[path]["reason"] for path in logouts} == {"auth_required"}
    # Logins do not grow with the number of logout URLs.
    assert len(site.get_request_times("/session")) <= 4
