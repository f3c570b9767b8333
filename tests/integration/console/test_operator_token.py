"""What needs the operator's token on a loopback console for which none is configured."""

import json
import re
import stat
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import requests
from playwright.sync_api import expect

from crawlsight.admin import rule_versions
from crawlsight.api import rule_access
from crawlsight.common.errors import CrawlsightError
from crawlsight.common.settings.schema import CrawlerSettings, SharedSettings
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.console.app import list_endpoints
from crawlsight.console.authorization import AccessLevel
from crawlsight.console.operator_token import TOKEN_FILE_NAME, load_or_generate_token
from tests.support.cli import Cli, wait_until
from tests.support.console import Console
from tests.support.feeds import create_acl_element, create_feed, create_feed_record, search_urls
from tests.support.projection import create_snapshot

SECURED_URL = "db://hr/pay"
BASE_TOML = 'start_urls = ["https://example.com/"]\n'
CREDENTIAL_TOML = """[[credentials]]
url_prefix = "https://example.com/staff/"
type = "bearer"
token_env = "STAFF_TOKEN"
"""


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A console over one secured document. Its session sends no token."""
    cli = Cli(tmp_path_factory.mktemp("token"))
    document = create_feed_record(
        SECURED_URL, "zanzibar salaries", create_acl_element("permit user alice")
    )
    (cli.working_directory / "feed.xml").write_text(create_feed(document))
    cli.write_config('feed_addresses = ["127.0.0.2"]')
    cli.run_command("feed", "feed.xml")
    console = Console(cli, signed_in=False)
    yield SimpleNamespace(
        cli=cli, console=console, headers={"Authorization": f"Bearer {console.token}"}
    )
    cli.close()


@pytest.mark.parametrize("identity", ["user=alice", "group=hr", "user=alice&format=jsonl"])
def test_search_as_an_identity_needs_the_token(secured, identity):
    response = secured.console.get(f"search?q=zanzibar&{identity}")
    assert response.status_code == 401 and "salaries" not in response.text


def test_token_and_local_command_find_the_secured_document(secured):
    response = secured.console.get("search?q=zanzibar&user=alice", headers=secured.headers)
    assert "salaries" in response.text
    assert secured.cli.get_json_row("search", "zanzibar", "--user", "alice")["url"] == SECURED_URL
    assert "alice" in secured.cli.run_command("why", SECURED_URL).stdout


def test_why_names_principals_only_for_the_token(secured):
    console = secured.console
    for response_format in ("html", "json", "jsonl"):
        parameters = {"url": SECURED_URL, "format": response_format}
        for method, path in ("GET", "why"), ("POST", "why/live"):
            anonymous = console.request(method, path, params=parameters)
            assert anonymous.ok and "alice" not in anonymous.text
        assert "alice" in console.get("why", params=parameters, headers=secured.headers).text
    output = secured.cli.run_command("why", SECURED_URL, "--server", console.url).stdout
    assert "alice" not in output and "CRAWLSIGHT_TOKEN" in output


def test_feed_without_the_token_cannot_publish_the_document(secured):
    xml = create_feed(
        create_feed_record(SECURED_URL, acl=create_acl_element("permit user mallory"))
    )
    response = secured.console.post("xmlfeed", {"data": xml})
    assert (response.status_code, response.text[:6]) == (401, "Error:")
    assert secured.cli.get_json_rows("search", "zanzibar", "--user", "mallory") == []


def test_large_feed_without_the_token_is_told_the_cause(secured):
    (secured.cli.working_directory / "large.xml").write_text(
        create_feed(create_feed_record("db://large", "word " * 4_000_000))
    )
    result = secured.cli.run_command(
        "feed", "large.xml", "--server", secured.console.url, expected_status=1
    )
    assert "CRAWLSIGHT_TOKEN" in result.stderr


def test_only_rule_changes_that_affect_access_need_the_token(secured):
    console = secured.console
    assert console.post_command("rules", do_not_crawl="/old/")["applied"]
    assert console.post_command("apply", rollback="true")["applied"]
    for path, fields in [
        ("rules", {"strip_parameters": "id"}),
        ("apply", {"file": "delay = 1"}),  # It drops feed_addresses.
    ]:
        assert console.post(path, fields).status_code == 401
    assert console.post("apply", {"file": "delay = 1"}, headers=secured.headers).ok
    refused_rollback = console.post("apply", {"rollback": "true"})
    assert refused_rollback.status_code == 401 and "feed_addresses" in refused_rollback.text
    assert "feed_addresses" not in console.get_json("config")
    assert search_urls(console, "zanzibar") == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (BASE_TOML, 'start_urls = ["https://other.example/"]\ndelay = 1', []),
        (BASE_TOML, BASE_TOML + 'login_pages = ["/"]', ["login_pages"]),
        (BASE_TOML, BASE_TOML + 'proxy = "http://proxy.example:3128"', ["proxy"]),
        (BASE_TOML, BASE_TOML + '[[extraction]]\nurl_pattern = "/"', ["extraction"]),
        (BASE_TOML, 'start_urls = ["file:///srv/"]', ["start_urls"]),
        (BASE_TOML + CREDENTIAL_TOML, BASE_TOML, ["credentials"]),
        (CREDENTIAL_TOML, CREDENTIAL_TOML + "public = true", ["credentials"]),
        (CREDENTIAL_TOML, BASE_TOML + CREDENTIAL_TOML, ["start_urls"]),
        (CREDENTIAL_TOML, 'no_index = ["/a"]\n' + CREDENTIAL_TOML, []),
        (BASE_TOML, BASE_TOML + "[crawlers.files]\npublic = true", ["public"]),
    ],
)
def test_restricted_settings(tmp_path, before, after, expected):
    create_snapshot(tmp_path, [], BASE_TOML).close()
    versions = [
        rule_versions.propose_rules(None, loader.parse_configuration(toml, tmp_path).settings)
        for toml in (before, after)
    ]
    assert rule_access.list_restricted_changes(DataDirectory(tmp_path), *versions) == expected


def test_allowlists_name_real_settings():
    allowed = rule_access._UNRESTRICTED_SETTINGS | rule_access._SCOPE_SETTINGS
    assert allowed <= {
        *CrawlerSettings.__struct_fields__,
        *SharedSettings.__struct_fields__,
        "crawlers",
    }


def test_every_route_enforces_its_declared_level(secured):
    endpoints = list_endpoints(Mock(), Mock(), Mock())
    public_paths = {each.path for each in endpoints if each.level is AccessLevel.PUBLIC}
    assert public_paths == {"/healthz", "/readyz", "/login"}
    assert all(each.method == "GET" for each in endpoints if each.level is AccessLevel.VIEW)
    for endpoint in endpoints:
        if endpoint.level in (AccessLevel.FEED, AccessLevel.OPERATOR):
            assert secured.console.request(endpoint.method, endpoint.path).status_code == 401


def test_sign_in_link_leaves_no_token_in_the_browser(secured, tab):
    console = secured.console
    referrers = []
    tab.on("request", lambda request: referrers.append(request.headers.get("referer", "")))
    tab.goto(f"{console.url}why?url={SECURED_URL}")
    expect(tab.get_by_text("shown only to an operator")).to_be_visible()

    tab.goto(console.sign_in_url + "0")
    expect(tab.get_by_text("The link's token is not one")).to_be_visible()
    assert console.token not in tab.url
    tab.goto(console.sign_in_url)
    assert tab.url == console.url
    tab.goto(f"{console.url}search?q=zanzibar&user=alice")
    expect(tab.locator(".hits")).to_contain_text("salaries")
    assert console.token not in json.dumps([referrers, tab.context.cookies(), tab.content()])


def test_token_is_private_stable_and_absent_from_the_log(secured):
    token_path = secured.cli.data_directory.path / TOKEN_FILE_NAME
    assert stat.S_IMODE(token_path.stat().st_mode) == 0o600
    second_console = Console(secured.cli)
    assert second_console.token == secured.console.token == token_path.read_text().strip()
    second_console.get(f"login?token={second_console.token}")
    assert second_console.token not in second_console.stop()


@pytest.mark.thorough
def test_supervised_reporter_prints_no_token(cluster_cli):
    cluster_cli.run_command("apply")
    reporter = cluster_cli.start_command("run", "reporter", "--listen", "127.0.0.1:0")
    output = ""
    while not (match := re.search(r"Sign in at (\S+)login", output)):
        line = reporter.stderr.readline()
        assert line, output
        output += line
    token = (cluster_cli.data_directory.path / TOKEN_FILE_NAME).read_text().strip()
    search_url = f"{match[1]}search?q=word&user=alice"
    with requests.Session() as session:
        session.trust_env = False
        assert session.get(search_url).status_code == 401
        session.get(f"{match[1]}login?token={token}")
        wait_until(lambda: session.get(search_url).ok, 60)
    reporter.terminate()
    assert token not in output + reporter.stderr.read() + reporter.stdout.read()


@pytest.mark.parametrize(("content", "mode"), [("", 0o600), ("short", 0o600), ("a" * 48, 0o644)])
def test_malformed_or_exposed_token_is_replaced(tmp_path, content, mode):
    token_path = tmp_path / TOKEN_FILE_NAME
    token_path.write_text(content)
    token_path.chmod(mode)
    token = load_or_generate_token(DataDirectory(tmp_path))
    assert len(token) == 48 and token != content
    assert load_or_generate_token(DataDirectory(tmp_path)) == token


def test_unwritable_token_file_names_the_alternative(tmp_path):
    (tmp_path / TOKEN_FILE_NAME).mkdir()
    with pytest.raises(CrawlsightError, match="CRAWLSIGHT_OPERATOR_TOKEN"):
        load_or_generate_token(DataDirectory(tmp_path))
