"""Logins of each type. A secret is sent only under its credential's url_prefix."""

import base64
import hashlib
import urllib.request
from urllib.parse import parse_qs

import pytest
import spnego

from tests.support import documents
from tests.support.cli import get_reasons
from tests.support.credentials import SECRET, configure_credential
from tests.support.site import MockResponse, build_page, build_redirect


def check_basic_auth(request):
    expected = "Basic " + base64.b64encode(f"crawler:{SECRET}".encode()).decode()
    return None if request.headers["Authorization"] == expected else MockResponse(status=401)


def check_bearer_token(request):
    expected = f"Bearer {SECRET}"
    return None if request.headers["Authorization"] == expected else MockResponse(status=401)


def check_api_key(request):
    return None if request.headers["X-Api-Key"] == SECRET else MockResponse(status=403)


def check_digest_auth(request):
    def compute_md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    authorization = request.headers["Authorization"]
    if authorization:
        pairs = urllib.request.parse_http_list(authorization.removeprefix("Digest "))
        fields = urllib.request.parse_keqv_list(pairs)
        credential_hash = compute_md5(f"crawler:staff:{SECRET}")
        request_hash = compute_md5(f"GET:{request.path}")
        parts = credential_hash, "n1", fields["nc"], fields["cnonce"], "auth", request_hash
        if fields["response"] == compute_md5(":".join(parts)):
            return None
    challenge = 'Digest realm="staff", nonce="n1", qop="auth"'
    return MockResponse("denied", 401, headers={"WWW-Authenticate": challenge})


def check_ntlm_auth(request):
    """NTLM authenticates a connection. `request` is the handler, which lives as long."""
    challenge = "NTLM"
    authorization = request.headers["Authorization"]
    if authorization:
        if not hasattr(request, "context") or request.context.complete:
            request.context = spnego.server(protocol="ntlm")
        token = request.context.step(base64.b64decode(authorization.removeprefix("NTLM ")))
        if token:
            challenge += " " + base64.b64encode(token).decode()
    if hasattr(request, "context") and request.context.complete:
        return None
    return MockResponse("denied", 401, headers={"WWW-Authenticate": challenge})


# Maps a credential type to the server's check and the crawler's settings.
LOGINS = {
    "basic": (check_basic_auth, 'username = "crawler"\npassword_env = "SECRET"'),
    "digest": (check_digest_auth, 'username = "crawler"\npassword_file = "secret.txt"'),
    "ntlm": (check_ntlm_auth, "username = 'ACME\\crawler'\npassword_env = 'SECRET'"),
    "bearer": (check_bearer_token, 'token_env = "SECRET"'),
    "header": (check_api_key, 'header = "X-Api-Key"\ntoken_file = "secret.txt"'),
}


def require_login(check_request, response):
    """Returns a route that serves `response`, unless `check_request` returns a denial."""
    return lambda request: check_request(request) or response


def read_stored_bytes(cli):
    return b"".join(
        file.read_bytes() for file in cli.data_directory.path.rglob("*") if file.is_file()
    )


@pytest.mark.parametrize("credential_type", LOGINS)
def test_a_credential_is_sent_only_under_its_prefix(
    cli, serve_site, credential_type, tmp_path, monkeypatch
):
    (tmp_path / "users").write_text(f"ACME:crawler:{SECRET}\n")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    check_request, settings = LOGINS[credential_type]
    other_site = serve_site({"/": build_page("other"), "/staff/x": build_page("x")})
    routes = {
        "/staff/pay": require_login(check_request, build_page("salaries", title="Salaries")),
        "/staff/all.zip": require_login(
            check_request, MockResponse(documents.build_zip({"a.txt": b"salaries"}))
        ),
        "/staff/away": require_login(check_request, build_redirect(other_site / "staff/x")),
        "/staffroom": require_login(check_request, build_page("salaries")),
    }
    site = serve_site(routes).add_home_page()
    configure_credential(cli, site / "staff", credential_type, settings)
    cli.run_command("crawl", site / "", other_site / "")
    records = cli.read_records(site)
    record = records["/staff/pay"]
    assert record["indexed"] is True
    assert record["secured"] is True
    assert record["auth_method"] == credential_type
    assert record["title"] is None
    assert records["/staff/all.zip!/a.txt"]["secured"]
    assert records["/staffroom"]["reason"] == "auth_required"
    assert cli.search_urls("salaries") == []
    unprefixed_requests = [
        request for request in site.request_log if not request.path.startswith("/staff/")
    ]
    for request in other_site.request_log + unprefixed_requests:
        assert not {"Authorization", "X-Api-Key"} & request.headers.keys()
    assert SECRET.encode() not in read_stored_bytes(cli)


def test_public_pages_are_searchable_and_never_duplicates_of_secured_ones(cli, serve_site):
    routes = {
        "/s/a": require_login(check_basic_auth, build_page("same")),
        "/the-public-copy": build_page("same"),
    }
    site = serve_site(routes).add_home_page()
    configure_credential(cli, site / "s/", "basic", LOGINS["basic"][1])
    cli.crawl_site(site)
    assert cli.search_urls("same", site) == ["/the-public-copy"]

    configure_credential(cli, site / "s/", "basic", LOGINS["basic"][1] + "\npublic = true")
    cli.crawl_site(site)
    assert cli.search_urls("same", site) == ["/s/a"]


def test_a_missing_secret_is_named_before_the_crawl(cli, serve_site):
    site = serve_site()
    configure_credential(cli, site / "", "bearer", 'token_env = "NOT_SET_ANYWHERE"')
    assert "NOT_SET_ANYWHERE" in cli.run_command("crawl", site / "", expected_status=2).stderr
    assert not site.request_log


def serve_form_login_site(serve_site, password, pages_per_session):
    sessions = {}
    form = """<form action="/search"><input name="q"></form>
        <form method="post" action="/session"><input type="hidden" name="csrf" value="t&amp;1">
        <input name="who"><input type="password" name="pw">
        <button name="go" value="1">Go</button></form>"""

    def log_in(request):
        expected = {"csrf": ["t&1"], "who": ["crawler"], "pw": [password], "go": ["1"]}
        if parse_qs(request.body.decode()) != expected or request.headers["Cookie"] != "pre=1":
            return form
        name = f"id={len(sessions)}"
        sessions[name] = pages_per_session
        return build_redirect("/", Set_Cookie=f"{name}; Path=/")

    def check_request(request):
        cookies = request.headers.get("Cookie", "").split("; ")
        name = next((cookie for cookie in cookies if cookie in sessions), "")
        if not sessions.get(name):
            return build_redirect("/door")
        sessions[name] -= 1
        return None

    site = serve_site(
        {f"/staff/{n}": require_login(check_request, build_page(f"word{n}")) for n in range(12)}
    )
    site.routes |= {
        "/staff/logout": require_login(check_request, build_page("bye")),
        "/open": build_page("open"),
    }
    site.add_home_page()
    site.routes |= {
        "/door": MockResponse(form, headers={"Set-Cookie": "pre=1"}),
        "/session": log_in,
    }
    return site


def test_a_form_login_is_repeated_when_its_session_ends(cli, serve_site):
    site = serve_form_login_site(serve_site, SECRET, pages_per_session=5)
    settings = f'login_url = "{site / "door"}"\nusername = "crawler"\npassword_env = "SECRET"'
    configure_credential(cli, site / "staff/", "form", settings, top_level_toml="host_load = 1")
    records = cli.crawl_site(site)
    assert all(records[f"/staff/{n}"]["indexed"] for n in range(12))
    assert len(site.get_request_times("/session")) == 3
    assert not any(
        "Cookie" in request.headers
        for request in site.request_log
        if request.path in ("/open", "/staff/logout")
    )


def test_a_rejected_form_login_is_tried_once(cli, serve_site):
    site = serve_form_login_site(serve_site, "another password", pages_per_session=99)
    settings = f'login_url = "{site / "door"}"\nusername = "crawler"\npassword_env = "SECRET"'
    configure_credential(cli, site / "staff/", "form", settings)
    record = cli.crawl_site(site)["/staff/3"]
    assert record["reason"] == "auth_required"
    assert "rejected the user name or password" in record["detail"]
    assert len(site.get_request_times("/session")) == 1


def test_a_cookie_from_a_login_is_sent_only_under_its_prefix(cli, serve_site):
    def respond_with_session(request):
        if request.headers["Cookie"]:
            return build_page("in", "/members")
        return build_redirect("/s/a", **session)

    session = {"Set_Cookie": "session=1; Path=/"}
    site = serve_site(
        {
            "/s/a": require_login(check_basic_auth, respond_with_session),
            "/out": build_redirect("/s/b"),
        }
    )
    site.routes["/s/b"] = require_login(check_basic_auth, build_redirect("/out", **session))
    configure_credential(cli, site / "s/", "basic", LOGINS["basic"][1])
    reasons = get_reasons(cli.crawl_site(site.add_home_page()))
    assert (reasons["/s/a"], reasons["/out"]) == ("indexed", "redirect_loop")
    paths_with_cookie = {
        request.path for request in site.request_log if "Cookie" in request.headers
    }
    assert paths_with_cookie <= {"/s/a", "/s/b"}
