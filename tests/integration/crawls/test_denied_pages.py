"""A public page whose source starts to deny access leaves no text in any interface."""

import os
import subprocess
import sys

import pytest

from tests.support import documents
from tests.support.console import Console
from tests.support.site import MockResponse, build_page, build_redirect, build_text_response

LOGIN_FORM = (
    "<title>Intranet</title><form action=/session method=post>"
    "Name <input name=user> Secret <input type=password name=secret></form>"
)
DENIALS = {
    "401": MockResponse(status=401),
    "403": MockResponse(status=403),
    "407": MockResponse(status=407),
    "451": MockResponse(status=451),
    "login-redirect": build_redirect("/login"),
    "login-refresh": MockResponse('<meta http-equiv=refresh content="0; url=/login">'),
    "login-form": MockResponse(LOGIN_FORM),
}


def build_marked_response(name):
    return MockResponse(
        build_page(f"zanzibar {name}", title=f"Zanzibar {name}"), headers={"ETag": '"1"'}
    )


def read_all_outputs(cli, urls):
    """Returns the bodies of the routes that can carry a page's text or title."""
    console = Console(cli)
    responses = [
        console.get(f"/export/{export_format}") for export_format in ("warc", "csv", "jsonl")
    ]
    responses.append(console.get("/search", params={"q": "zanzibar", "format": "json"}))
    for url in urls:
        responses += [console.get(path, params={"url": url}) for path in ("/cached", "/why")]
    console.stop()
    return "".join(response.text for response in responses).lower()


def test_denied_pages_are_withheld_and_return_with_a_304(any_cli, serve_site):
    cli = any_cli
    archive = documents.build_zip({"member.txt": b"zanzibar member"})
    routes = {f"/{name}": build_marked_response(name) for name in DENIALS}
    routes["/403-copy"] = routes["/403"]
    routes["/files.zip"] = MockResponse(
        archive, content_type="application/zip", headers={"ETag": '"1"'}
    )
    routes["/report.pdf"] = MockResponse(
        documents.build_pdf("zanzibar report"), content_type="application/pdf"
    )
    site = serve_site(
        routes | {f"/public/{n}": build_page(f"public {n}") for n in "abcdefghijkl"}
    ).add_home_page()
    site.routes["/login"] = LOGIN_FORM
    cli.crawl_site(site)
    expected_paths = cli.search_urls("zanzibar", site)
    assert len(expected_paths) == len(DENIALS) + 2

    site.routes |= {f"/{name}": response for name, response in DENIALS.items()}
    site.routes |= dict.fromkeys(
        ["/403-copy", "/files.zip", "/report.pdf"], MockResponse(status=403)
    )
    records = cli.crawl_site(site)
    assert "zanzibar" not in read_all_outputs(cli, [site / path for path in routes])
    assert records["/403"]["withheld"]
    assert records["/files.zip!/member.txt"]["withheld"]
    assert records["/report.pdf"]["preview_status"] == "not_started"

    site.routes |= routes
    site.request_log.clear()
    records = cli.crawl_site(site)
    assert cli.search_urls("zanzibar", site) == expected_paths
    assert records["/401"]["title"] == "Zanzibar 401"
    validators = {
        request.path: request.headers.get("If-None-Match") for request in site.request_log
    }
    assert validators["/401"] == validators["/403"] == validators["/files.zip"] == '"1"'


@pytest.mark.parametrize(
    "denial",
    [
        MockResponse(status=401),
        MockResponse(LOGIN_FORM),
        MockResponse(
            build_page(
                "Please log in", title="Login required", head="<meta name=robots content=none>"
            )
        ),
        build_redirect("/session/new"),
    ],
    ids=["401", "login-form", "login-headline", "redirect-to-form"],
)
def test_a_denied_host_needs_confirmation_and_one_command_releases_it(cli, serve_site, denial):
    routes = {f"/{n}": build_marked_response(f"page{n}") for n in range(14)}
    site = serve_site(dict(routes)).add_home_page()
    cli.crawl_site(site)
    site.routes |= dict.fromkeys(routes, denial) | {"/session/new": LOGIN_FORM}
    summary = cli.run_command("crawl", site / "")
    assert "removals --release" in summary.stdout + summary.stderr
    assert cli.search_urls("zanzibar") == []
    [hold] = cli.get_json_row("status")["held_removals"]
    assert hold["needs_confirmation"]
    assert hold["withheld"] == hold["held"] >= 13

    assert cli.get_json_row("removals", "--release", site.origin)["released"] == hold["withheld"]
    assert len(cli.search_urls("zanzibar")) == hold["withheld"]


def test_a_short_page_with_a_login_box_stays_indexed_when_it_changes(cli, serve_site):
    site = serve_site({"/news": build_page("zanzibar opens")}).add_home_page()
    cli.crawl_site(site)
    site.routes["/news"] = build_page("zanzibar closes") + LOGIN_FORM
    cli.crawl_site(site)
    assert cli.search_urls("zanzibar closes", site) == ["/news"]


@pytest.mark.parametrize("denied_name", ["hr/pay.txt", "hr", ""], ids=["file", "directory", "root"])
def test_unreadable_files_are_withheld_by_a_crawl_of_modified_files(cli, tmp_path, denied_name):
    share = tmp_path / "share"
    (share / "hr").mkdir(parents=True)
    (share / "hr" / "pay.txt").write_text("zanzibar")
    cli.write_config(f'start_urls = ["{share.as_uri()}/"]\npublic = true\nmode = "full"')
    cli.run_command("crawl")
    # Root reads any file unless it drops these capabilities.
    launcher = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    command = [*launcher, sys.executable, "-m", "crawlsight", "crawl"]
    for mode, expected_count in (0o000, 0), (0o755, 1):
        (share / denied_name).chmod(mode)
        cli.run_command("start", "--kind", "modified")
        subprocess.run(command, cwd=cli.working_directory, capture_output=True, check=False)
        assert len(cli.search_urls("zanzibar")) == expected_count


def build_archive_response(member_text):
    archive = documents.build_zip({"a.txt": member_text.encode()})
    return MockResponse(archive, content_type="application/zip", headers={"ETag": '"1"'})


def test_a_member_of_an_unchanged_archive_replaces_its_denied_original(cli, serve_site):
    routes = {
        "/a.txt": build_text_response("zanzibar"),
        "/files.zip": build_archive_response("zanzibar"),
    }
    site = serve_site(routes).add_home_page()
    assert cli.crawl_site(site)["/files.zip!/a.txt"]["duplicate_of"] == site / "a.txt"
    site.routes["/a.txt"] = MockResponse(status=403)
    cli.run_command("recrawl", site / "a.txt", "--wait")
    cli.crawl_site(site)
    assert cli.search_urls("zanzibar", site) == ["/files.zip!/a.txt"]


def test_the_duplicate_of_a_denied_archives_member_is_withheld_and_fetched(cli, serve_site):
    routes = {
        "/a.zip": build_archive_response("zanzibar"),
        "/copies/of/a.txt": build_text_response("zanzibar"),
    }
    site = serve_site(dict(routes)).add_home_page()
    assert cli.crawl_site(site)["/copies/of/a.txt"]["duplicate_of"] == site / "a.zip!/a.txt"
    site.routes |= dict.fromkeys(routes, MockResponse(status=403))
    cli.run_command("recrawl", site / "a.zip", "--wait")
    assert cli.search_urls("zanzibar") == []
