"""Commands while no service is running, and rule changes that need a confirmation."""

import os
import pty

import pytest

from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page


def serve_numbered_pages(serve_site, page_count):
    routes = {f"/p/{index}": build_page(f"page number{index}") for index in range(page_count)}
    return serve_site(routes).add_home_page()


def test_recrawl_is_queued_or_with_wait_starts_services(cli, serve_site):
    site = serve_numbered_pages(serve_site, 5)
    site.routes["/p/4"] = MockResponse(status=403)
    cli.crawl_site(site)
    assert cli.get_json_row("recrawl", "--all", "--dry-run")["matched"] == 6
    assert cli.get_json_row("recrawl", "http://elsewhere.invalid/")["matched"] == 0
    result = cli.get_json_row("recrawl", "--reason", "auth_required")
    assert (result["matched"], result["running"]) == (1, False)
    assert "serve" in result["message"]
    assert len(site.requested_paths) == 6

    site.routes |= {"/p/4": build_page("opened"), "/p/1": build_page("rewritten")}
    assert cli.get_json_row("recrawl", "--pattern", "regexp:/p/[01]$", "--wait")["matched"] == 2
    assert cli.search_urls("rewritten", site) == ["/p/1"]
    assert {"/p/0", "/p/1"} <= set(site.requested_paths[6:])
    assert {cli.read_records(site)[path]["change"] for path in ("/p/0", "/p/1")} == {"new"}
    assert "/p/2" not in site.requested_paths[6:]


def test_pause_is_persistent_and_blocks_crawl(cli, serve_site):
    site = serve_numbered_pages(serve_site, 2)
    assert "no crawl" in cli.run_command("pause", expected_status=1).stderr
    assert not cli.data_directory.path.exists()
    cli.crawl_site(site)
    cli.write_config('mode = "not yet typed')
    assert "not valid TOML" in cli.run_command("pause", expected_status=2).stderr
    cli.write_config('do_not_crawl = ["regexp:("]')
    cli.run_command("pause")
    cli.write_config("")
    assert cli.get_json_row("status")["state"] == "paused"
    assert "crawlsight resume" in cli.run_command("crawl", expected_status=1).stderr
    assert "Nothing is running" in cli.run_command("start", "--kind", "full").stdout
    assert cli.get_json_row("status")["state"] == "waiting"
    cli.run_command("crawl")
    assert cli.get_json_rows("runs")[0]["kind"] == "full"


def test_large_removal_needs_confirmation_and_can_be_rolled_back(cli, serve_site):
    site = serve_numbered_pages(serve_site, 19)
    cli.crawl_site(site)
    cli.write_config('do_not_crawl = ["/p/1$", "/p/2$"]')
    assert cli.get_json_row("apply")["removed"] == 2
    assert cli.get_json_row("status")["indexed"] == 18

    cli.write_config('no_index = ["/p/"]')
    for command in "apply", "crawl", "serve --listen 127.0.0.1:0":
        failure = cli.run_command(*command.split(), expected_status=1)
        assert "17 of 18 indexed pages" in failure.stderr
    assert cli.get_json_row("config")["no_index"] == []
    controller_fd, terminal_fd = pty.openpty()
    os.write(controller_fd, b"y\n")
    assert cli.start_command("apply", stdin=terminal_fd).wait(60) == 0
    assert cli.search_urls("page") == []

    cli.run_command("apply", "--rollback")
    assert len(cli.search_urls("page")) == 17
    assert len(site.requested_paths) == 20
    assert "was rolled back" in cli.run_command("crawl").stderr
    assert len(cli.search_urls("page")) == 17
    cli.run_command("apply", "--rollback")
    assert len(cli.search_urls("page")) == 19
    assert "no earlier version" in cli.run_command("apply", "--rollback", expected_status=1).stderr


@pytest.mark.parametrize("command", ["crawl", "serve --listen 127.0.0.1:0"])
def test_large_removal_at_startup_is_confirmed_on_the_terminal(cli, serve_site, command):
    cli.crawl_site(serve_numbered_pages(serve_site, 19))
    cli.write_config('no_index = ["/p/"]')
    controller_fd, terminal_fd = pty.openpty()

    os.write(controller_fd, b"n\n")
    process = cli.start_command(*command.split(), stdin=terminal_fd)
    _, stderr = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "19 of 20 indexed pages would leave" in stderr
    assert cli.get_json_row("config")["no_index"] == []

    os.write(controller_fd, b"y\n")
    process = cli.start_command(*command.split(), stdin=terminal_fd)
    if command != "crawl":
        assert "The console is at" in process.stdout.readline()
        wait_until(lambda: not cli.search_urls("page"))
        process.terminate()
    _, stderr = process.communicate(timeout=120)
    assert process.returncode == 0, stderr
    assert "19 of 20 indexed pages leave" in stderr
    assert cli.get_json_row("config")["no_index"] == ["/p/"]
    assert cli.search_urls("page") == []
    os.close(controller_fd)
    os.close(terminal_fd)


@thorough_on_cluster
def test_removals_are_held_until_confirmed(any_cli, serve_site):
    cli, site = any_cli, serve_numbered_pages(serve_site, 30)
    cli.crawl_site(site)
    site.routes = {"/": site.routes["/"]}
    assert "removals --confirm" in cli.run_command("crawl").stdout
    [hold] = cli.get_json_rows("removals")
    assert (hold["host"], hold["held"], hold["needs_confirmation"]) == (site.origin, 30, True)
    assert len(cli.search_urls("page")) == 30
    assert cli.get_json_row("why", site / "p/1")["removal_held"]
    assert cli.get_json_row("removals", "--confirm", site.host)["removed"] == 30
    assert cli.search_urls("page") == [] == cli.get_json_rows("removals")


def test_max_documents_leaves_urls_queued_and_restart_removes_unreachable_ones(cli, serve_site):
    site = serve_numbered_pages(serve_site, 9)
    cli.write_config("max_documents = 4")
    status = cli.get_json_row("crawl", site / "")
    assert (status["stopped_by"], status["indexed"]) == ("max_documents", 4)
    queued_rows = cli.get_json_rows("urls", "--status", "queued")
    assert len(queued_rows) == 6
    assert "max_documents" in cli.get_json_row("why", queued_rows[0]["url"])["explanation"]
    cli.write_config("")
    assert cli.get_json_row("crawl")["indexed"] == 10

    site.routes["/p/0"] = build_page("hub", "/p/7")
    site.routes["/p/1"] = build_page("another hub", "/p/7")
    cli.run_command("crawl")
    site.add_home_page("/p/0", "/p/1")
    request_count = len(site.requested_paths)
    assert cli.get_json_row("crawl", "--restart", "--host-load", 1)["indexed"] == 4
    assert site.requested_paths[request_count] == "/p/7"
    assert "no longer reached" in cli.get_json_row("why", site / "p/5")["explanation"]


def test_file_edits_and_console_edits_are_merged(cli, serve_site):
    site = serve_numbered_pages(serve_site, 30)
    start_urls_line = f'start_urls = ["{site / ""}"]\n'
    cli.write_config(start_urls_line + 'do_not_crawl = ["/a", "/b"]')
    cli.run_command("crawl")
    console = Console(cli)
    console.post_command(
        "rules", version=1, do_not_crawl="/b\r\n/p/1$\r\n", time_zone="Europe/Oslo"
    )
    assert cli.search_urls("number1") == []
    stale_response = console.post("rules", {"version": 1, "time_zone": "Asia/Tokyo"})
    assert stale_response.status_code == 409
    assert "Europe/Oslo" in stale_response.json()["error"]
    form_fields = {"version": 1, "time_zone": "Asia/Tokyo", "do_not_crawl": "/a\n/b\n/mine"}
    conflict_page = console.post("rules", form_fields, headers={"Accept": "text/html"}).text
    assert 'value="Asia/Tokyo"' in conflict_page
    assert "/b\n/mine\n/p/1$" in conflict_page
    unconfirmed_response = console.post("rules", {"no_index": "/p/"})
    assert unconfirmed_response.status_code == 409
    assert unconfirmed_response.json()["removed"] == 29

    cli.write_config(start_urls_line + 'do_not_crawl = ["/a", "/b", "/c"]')
    assert "edits from the console stay" in cli.run_command("apply").stdout
    assert cli.get_json_row("config")["do_not_crawl"] == ["/b", "/c", "/p/1$"]
    cli.write_config(start_urls_line + 'time_zone = "Asia/Tokyo"')
    assert "Europe/Oslo" in cli.run_command("crawl", expected_status=2).stderr
    cli.run_command("apply", "--overwrite")
    rules = cli.get_json_row("config")
    assert (rules["time_zone"], rules["do_not_crawl"]) == ("Asia/Tokyo", [])
