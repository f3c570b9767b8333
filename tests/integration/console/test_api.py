"""The JSON API, and who may use it."""

import base64
import json

import pytest

from tests.support.cli import Cli
from tests.support.console import Console

VIEWER_TOKEN, OPERATOR_TOKEN = "viewer-0123456789abc", "operator 0123456789a"
HUGE_CURSOR = base64.urlsafe_b64encode(json.dumps([2**63, ""]).encode()).decode()


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "config",
        "urls --not-status excluded --sort folder",
        "urls --links-to {site}/gone --public",
        "tree {site} --sort errors",
        "search manual --limit 30 --collection docs",
        "why {site}/docs/001",
        "why {site}/docs/none",
        "broken",
        "redirects",
        "duplicates",
        "types",
        "hosts",
    ],
)
def test_a_command_has_the_same_output_through_a_server(crawled, command):
    arguments = command.format(site=crawled.site.origin).split()
    local_rows = crawled.cli.get_json_rows(*arguments)
    assert (
        local_rows
        and crawled.cli.get_json_rows(*arguments, "--server", crawled.console.url) == local_rows
    )
    assert crawled.cli.run_command(*arguments).stdout


def test_a_list_is_paginated_by_100_rows(crawled):
    pages = [crawled.console.get_json("/urls", collection="docs")]
    while pages[-1]["next"]:
        pages.append(crawled.console.get_json("/urls", collection="docs", after=pages[-1]["next"]))
    assert [len(page["rows"]) for page in pages] == [100, 100, 30] and pages[0]["total"] == 230


@pytest.mark.parametrize(
    ("path", "status_code", "message"),
    [
        ("/urls?stauts=error", 400, "did you mean status"),
        ("/urls?reason=robot", 400, "did you mean robots"),
        ("/urls?sort=url;drop", 400, "sort field"),
        ("/tree?after=x", 400, "cursor"),
        (f"/hosts?after={HUGE_CURSOR}", 400, "cursor"),
        ("/why?url=", 400, "not a URL"),
        ("/export/pdf", 400, "format"),
        ("/nowhere", 404, "Not Found"),
        ("/why/live", 405, "Method"),
    ],
)
def test_an_invalid_request_gets_a_specific_error(crawled, path, status_code, message):
    response = crawled.console.get(path)
    assert response.status_code == status_code and message in response.json()["error"]


def test_a_route_ignores_the_parameters_of_other_reports(crawled):
    other_parameters = {"q": "word", "no_index": "/", "crawler": "unknown", "sort": "unknown"}
    for path in "/status", "/broken":
        assert crawled.console.get_json(path, **other_parameters) == crawled.console.get_json(path)
        assert crawled.console.get(path, params={"unknown": ""}).status_code == 400


def test_a_server_error_reaches_the_command_line(crawled):
    server_options = ["--server", crawled.console.url]
    assert (
        "did you mean"
        in crawled.cli.run_command(
            "urls", "--reason", "robot", *server_options, expected_status=2
        ).stderr
    )
    assert (
        "does not answer as"
        in crawled.cli.run_command(
            "status", "--server", crawled.site.origin, expected_status=1
        ).stderr
    )


def test_limit_0_still_validates_the_parameters(crawled):
    assert (
        "did you mean"
        in crawled.cli.run_command("urls", "--limit=0", "--reason=robot", expected_status=2).stderr
    )
    assert crawled.cli.run_command("urls", "--limit=0").stderr == ""


def test_the_servers_address_may_be_copied_from_a_browser(crawled):
    server_url = f"{crawled.console.url}?collection=docs"
    assert crawled.cli.get_json_row("status", "--server", server_url) == crawled.cli.get_json_row(
        "status"
    )


def test_token_for_a_loopback_server_is_not_sent_to_a_proxy(crawled, cli, serve_site):
    proxy = serve_site()
    cli.env = {name: value for name, value in cli.env.items() if "proxy" not in name.lower()}
    cli.env |= {"http_proxy": proxy.origin, "CRAWLSIGHT_TOKEN": crawled.console.token}
    assert cli.get_json_row("status", "--server", crawled.console.url)["state"] == "complete"
    assert proxy.request_log == []


def test_a_non_ascii_token_is_refused(crawled, cli):
    cli.env |= dict.fromkeys(["CRAWLSIGHT_TOKEN", "CRAWLSIGHT_VIEWER_TOKEN"], "認" * 16)
    assert (
        "ASCII"
        in cli.run_command("status", "--server", crawled.console.url, expected_status=2).stderr
    )
    arguments = ["console", "--listen", "127.0.0.1:0", "--data", crawled.cli.data_directory.path]
    assert "ASCII" in cli.run_command(*arguments, expected_status=2).stderr


def test_no_route_discloses_secured_text(crawled):
    console, url = crawled.console, crawled.site / "staff/pay"
    assert console.get("/cached", params={"url": url}).status_code == 404
    assert console.get_json("/search", q="salaries")["rows"] == []
    live = console.post("/why/live?format=json", data={"url": url})
    assert live.json()["live"][0]["http_status"] == 200 and "salaries" not in live.text
    counts = [
        console.get_json("/urls", links_to=crawled.site / "gone", public=value)["total"]
        for value in ("", "true")
    ]
    assert counts == [232, 231]


@pytest.mark.parametrize(
    "host", ["attacker.test", "127.0.0.1.attacker.test", "localhost.attacker.test:80", "["]
)
def test_a_dns_rebinding_host_is_refused(crawled, host):
    assert crawled.console.get("/status", headers={"Host": host}).status_code in (400, 403)


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://attacker.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_cross_site_post_is_refused(crawled, headers):
    crawled.site.request_log.clear()
    response = crawled.console.post("/why/live", data={"url": crawled.site / ""}, headers=headers)
    assert response.status_code == 403 and not crawled.site.request_log


def test_a_non_loopback_address_needs_tokens(crawled):
    error = crawled.cli.run_command("console", "--listen", "0.0.0.0:0", expected_status=2).stderr
    assert "CRAWLSIGHT_VIEWER_TOKEN" in error


@pytest.fixture
def token_console(crawled):
    cli = Cli(crawled.cli.working_directory)
    cli.env = crawled.cli.env | {
        "CRAWLSIGHT_VIEWER_TOKEN": VIEWER_TOKEN,
        "CRAWLSIGHT_OPERATOR_TOKEN": OPERATOR_TOKEN,
    }
    yield cli, Console(cli)
    cli.close()


def test_viewers_read_and_only_operators_act(crawled, token_console):
    cli, console = token_console
    for path in ("/", "/status", "/urls?format=jsonl", "/export/csv", "/cached?url=x"):
        assert console.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    cli.env |= {"CRAWLSIGHT_SERVER": console.url}
    live = ["why", crawled.site / "", "--live"]
    assert "CRAWLSIGHT_TOKEN" in cli.run_command("status", expected_status=1).stderr
    cli.env["CRAWLSIGHT_TOKEN"] = VIEWER_TOKEN
    assert json.loads(cli.run_command("status", "--json").stdout)["state"] == "complete"
    assert "Only an operator" in cli.run_command(*live, expected_status=1).stderr
    cli.env["CRAWLSIGHT_TOKEN"] = OPERATOR_TOKEN
    assert cli.get_json_row(*live)["live"]


def test_signing_in_returns_to_the_page_and_never_to_another_site(token_console, tab):
    _, console = token_console
    tab.goto(f"{console.url}urls?collection=docs")
    tab.get_by_label("token").fill(VIEWER_TOKEN)
    tab.get_by_role("button", name="Sign in").click()
    assert tab.locator("h1").inner_text() == "230 URLs"
    assert VIEWER_TOKEN not in str(tab.context.cookies())

    form = {"token": VIEWER_TOKEN, "next": "/\\\t/attacker.test"}
    assert (
        console.post("/login", data=form, allow_redirects=False).headers["Location"]
        == "/attacker.test"
    )
