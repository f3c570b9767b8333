"""A new user's first commands, on both back ends where they could differ."""

import os
import pty
import re
import signal
from collections import Counter

import pytest

from tests.support.cli import get_reasons, wait_until
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page, build_redirect, build_text_response


def build_page_chain(page_count, delay=0.0):
    """Each page links to the next few, so that there is always a queue."""
    routes = {}
    for index in range(page_count):
        links = [f"/p{target}" for target in range(index, page_count)[:9]]
        routes[f"/p{index}"] = MockResponse(build_page(f"word{index}", *links), delay=delay)
    return routes


def test_every_link_gets_a_record_and_every_command_reports_it(any_cli, serve_site):
    routes = {
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /docs/vault/"),
        "/docs": build_redirect("/docs/", 301),
        "/docs/": build_page(
            "welcome",
            *["guide.html", "gone", "vault/a", "old/a", "/blog/", "logo.png", "/docs2"],
            *["mailto:info@example.com", "javascript:void(0)"],
            title="Manual",
        ),
        "/docs/guide.html": build_page("installing the turbine", "deep/leaf", title="Guide"),
        "/docs/deep/leaf": build_page("leaf"),
    }
    site = serve_site(routes)
    any_cli.write_config('do_not_crawl = ["/old/"]\n[collections.deep]\ninclude = ["/deep/"]')
    output = any_cli.run_command("crawl", f"{site.host}/docs").stdout
    assert output.splitlines()[0] == f"Scope: {site / 'docs/'}"
    assert re.search(r"1 +error +not_found", output)
    assert "crawlsight why" in output

    records = {row["url"].removeprefix(site.origin): row for row in any_cli.get_json_rows("urls")}
    assert get_reasons(records) == {
        "/docs": "redirect",
        "/docs/": "indexed",
        "/docs/guide.html": "indexed",
        "/docs/deep/leaf": "indexed",
        "/docs/gone": "not_found",
        "/docs/vault/a": "robots",
        "/docs/old/a": "do_not_crawl",
        "/docs/logo.png": "file_type",
        "/docs2": "out_of_scope",
        "/blog/": "out_of_scope",
        "mailto:info@example.com": "out_of_scope",
    }
    fetched_paths = [path for path, record in records.items() if record["http_status"]]
    assert sorted(site.requested_paths) == sorted(fetched_paths)
    assert records["/docs/old/a"]["detail"] == "/old/"
    assert records["/docs/old/a"]["referrer"] == site / "docs/"
    assert records["/docs/vault/a"]["detail"] == "robots.txt line 2: Disallow: /docs/vault/"

    status = any_cli.get_json_row("status")
    counts = [status[name] for name in ("found", "crawled", "errors", "excluded", "queued")]
    assert status["state"] == "complete"
    assert counts == [11, 4, 1, 6, 0]
    assert status["indexed"] == 3
    [hit] = any_cli.get_json_rows("search", "turbine")
    assert (hit["url"], hit["title"]) == (site / "docs/guide.html", "Guide")
    assert "installing the turbine" in hit["snippet"]
    explanation = any_cli.get_json_row("why", f"{site.host}/docs/deep/leaf#top")
    expected_chain = ["docs", "docs/", "docs/guide.html", "docs/deep/leaf"]
    assert explanation["path"] == [site / path for path in expected_chain]
    assert [attempt["http_status"] for attempt in explanation["history"]] == [200]
    collection_rows = any_cli.get_json_rows("urls", "--collection", "deep")
    assert [row["url"] for row in collection_rows] == [explanation["url"]]
    filters = ["--prefix", f"{site.host}/docs/", "--not-status", "crawled", "--limit", "2"]
    filtered_rows = any_cli.get_json_rows("urls", *filters)
    assert [row["reason"] for row in filtered_rows] == ["not_found", "file_type"]


@thorough_on_cluster
def test_a_second_site_adds_to_the_first_and_known_pages_are_revisited(any_cli, serve_site):
    routes = {
        "/a": MockResponse(build_page("apple"), headers={"ETag": '"1"'}),
        "/b": build_page("old"),
    }
    first_site = serve_site(routes).add_home_page()
    second_site = serve_site({"/c": build_page("cherry")}).add_home_page()
    any_cli.crawl_site(first_site)
    first_site.routes["/b"] = build_page("banana")
    any_cli.crawl_site(second_site)
    records = any_cli.read_records(first_site)
    assert (records["/a"]["http_status"], records["/a"]["change"]) == (304, "unchanged")
    assert records["/b"]["change"] == "changed"
    hit_counts = [len(any_cli.search_urls(term)) for term in ("apple", "banana", "cherry", "old")]
    assert hit_counts == [1, 1, 1, 0]

    any_cli.run_command("crawl", "--restart")
    assert any_cli.read_records(first_site)["/a"]["http_status"] == 200


@thorough_on_cluster
def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(any_cli, serve_site):
    site = serve_site(build_page_chain(150, delay=0.03)).add_home_page("/p0")
    crawl = any_cli.start_command("crawl", site / "")
    wait_until(lambda: len(site.requested_paths) > 20)
    assert any_cli.get_json_row("status")["state"] == "running"
    os.killpg(crawl.pid, signal.SIGINT)
    output, stderr = crawl.communicate(timeout=30)
    assert crawl.returncode == 0
    assert "Traceback" not in stderr
    assert "Run the same command again to resume" in output
    status = any_cli.get_json_row("status")
    assert (status["state"], status["stopped_by"]) == ("stopped", "operator")
    assert status["queued"]
    assert status["crawled"] == len(site.requested_paths)

    assert Counter(get_reasons(any_cli.crawl_site(site)).values()) == {"indexed": 151}
    assert len(site.requested_paths) == 151


@thorough_on_cluster
def test_host_load_and_delay_are_obeyed(any_cli, serve_site):
    site = serve_site(build_page_chain(40, delay=0.05)).add_home_page("/p0")
    any_cli.write_config("host_load = 3")
    any_cli.crawl_site(site)
    assert site.max_concurrent_requests == 3

    site.request_log.clear()
    any_cli.crawl_site(site, "--host-load", "2")
    assert site.max_concurrent_requests == 2
    assert any_cli.get_json_row("config")["host_load"] == 3

    site.request_log.clear()
    any_cli.write_config('delay = "200ms"')
    any_cli.crawl_site(site, "--max-urls", "8")
    assert len(site.requested_paths) == 8
    assert min(site.request_intervals) >= 0.2


def test_limits_stop_a_crawl_and_are_reported(cli, serve_site):
    site = serve_site(build_page_chain(400, delay=0.02)).add_home_page("/p0")
    assert cli.get_json_row("crawl", site / "", "--max-urls", "25")["stopped_by"] == "max_urls"
    assert len(site.requested_paths) == 25
    assert cli.get_json_row("crawl", "--time-limit", "0.5s")["stopped_by"] == "time_limit"
    assert cli.get_json_row("crawl")["state"] == "complete"
    assert len(site.requested_paths) == 401


def test_a_second_crawl_in_one_data_directory_is_rejected(cli, serve_site):
    site = serve_site(build_page_chain(2000, delay=0.05)).add_home_page("/p0")
    cli.start_command("crawl", site / "")
    wait_until(lambda: site.requested_paths)
    assert (
        "Another crawl is already running"
        in cli.run_command("crawl", site / "", expected_status=1).stderr
    )


def test_workers_exit_when_their_supervisor_is_killed(cli, serve_site):
    site = serve_site(build_page_chain(2000, delay=0.02)).add_home_page("/p0")
    crawl = cli.start_command("crawl", site / "")
    wait_until(lambda: site.requested_paths)
    crawl.kill()
    wait_until(lambda: not cli.data_directory.is_locked(), timeout=10)
    assert cli.get_json_row("status")["state"] == "stopped"


def test_progress_redraws_on_a_terminal(cli, serve_site):
    site = serve_site(build_page_chain(60, delay=0.05)).add_home_page("/p0")
    master_fd, slave_fd = pty.openpty()
    cli.start_command("crawl", site / "", stderr=slave_fd).communicate()
    output = os.read(master_fd, 65536).decode()
    progress_pattern = r"\r\x1b\[K[\d.]+ pages/s \| (\d+) crawled \| \d+ queued \| 0 errors"
    crawled_counts = re.findall(progress_pattern, output)
    assert len(set(crawled_counts)) > 1


@thorough_on_cluster
def test_scope_follows_a_start_redirect_within_the_domain(any_cli, serve_site):
    target_site = serve_site(
        {"/en/home": build_page("home", "/about"), "/about": build_page("about")}
    )
    site = serve_site({"/": build_redirect(target_site / "en/home", 301)})
    assert (
        f"Scope now includes: {target_site / ''}" in any_cli.run_command("crawl", site / "").stdout
    )
    assert any_cli.read_records(target_site)["/about"]["indexed"]


@pytest.mark.parametrize("exit_kind", ["redirect", "links"])
def test_the_follow_line_in_the_summary_works(cli, serve_site, exit_kind):
    routes = {"/wiki/a": build_page("alpha", "b"), "/wiki/b": build_page("beta")}
    other_site = serve_site(routes, address="127.0.0.2")
    start_response = (
        build_redirect(other_site / "wiki/")
        if exit_kind == "redirect"
        else build_page("x", other_site / "wiki/a")
    )
    other_site.routes["/wiki/"] = build_page("wiki", "a")
    site = serve_site({"/start": start_response})
    expected_status = 1 if exit_kind == "redirect" else 0
    output = cli.run_command("crawl", site / "start", expected_status=expected_status).stdout
    assert "outside the scope" in output
    assert not other_site.request_log

    cli.write_config(re.search(r"follow = .*", output)[0])
    cli.run_command("crawl", site / "start")
    assert cli.search_urls("beta", other_site) == ["/wiki/b"]


@thorough_on_cluster
def test_apply_changes_what_the_next_crawl_does(any_cli, serve_site):
    site = serve_site({"/a": build_page("apple"), "/b": build_page("banana")}).add_home_page()
    any_cli.write_config(f'start_urls = ["{site / ""}"]\ndo_not_crawl = ["/b"]')
    assert 'do_not_crawl: + "/b"' in any_cli.run_command("apply", "--dry-run").stdout
    assert not any_cli.data_directory.path.exists()
    assert any_cli.get_json_row("apply")["version"] == 1
    any_cli.run_command("crawl")
    assert any_cli.search_urls("banana") == []

    any_cli.write_config(f'start_urls = ["{site / ""}"]\ndo_not_crawl = ["/a"]')
    any_cli.run_command("crawl")
    assert any_cli.search_urls("apple") == []
    assert any_cli.search_urls("banana", site) == ["/b"]


def test_a_url_from_the_command_line_can_be_forgotten(cli, serve_site):
    first_site, second_site = serve_site().add_home_page("/"), serve_site({"/": build_page("kept")})
    cli.run_command("crawl", first_site / "", second_site / "")
    cli.run_command("apply", "--forget", first_site / "", "--yes")
    cli.run_command("crawl")
    assert cli.read_records(first_site)["/"]["reason"] == "out_of_scope"


def test_deleted_reports_are_rebuilt_from_the_store(cli, serve_site):
    routes = {"/a": MockResponse(build_page("apple"), headers={"ETag": '"1"'})}
    site = serve_site(routes).add_home_page()
    expected_reasons = get_reasons(cli.crawl_site(site))
    cli.data_directory.reports_directory.rename(cli.working_directory / "gone")
    assert get_reasons(cli.crawl_site(site)) == expected_reasons
    assert cli.search_urls("apple", site) == ["/a"]
