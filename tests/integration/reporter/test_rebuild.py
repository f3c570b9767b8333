"""Missing, damaged or outdated reports are rebuilt from the store, without a fetch."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from crawlsight.common.errors import CrawlsightError
from tests.support.cli import Cli, wait_until
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.site import Site, build_page

PAGE_COUNT = 30


def create_routes():
    return {f"/{n}": build_page(f"harbour report number{n}", "/0") for n in range(PAGE_COUNT)}


def read_reports(cli, site):
    """The search runs first, because it reads every kind of file."""
    hits = cli.get_json_rows("search", "harbour", "--user", "alice", "--limit", "100")
    return sorted(hit["url"] for hit in hits), cli.read_records(site)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A finished crawl with a secured document, and its reports."""
    with closing(Cli(tmp_path_factory.mktemp("original"))) as cli:
        site = Site(create_routes()).add_home_page()
        cli.crawl_site(site)
        document = create_feed_record(
            "smb://files/pay", "harbour salaries", create_acl_element("permit user alice")
        )
        (cli.working_directory / "feed.xml").write_text(create_feed(document))
        cli.run_command("feed", "feed.xml")
        reports = read_reports(cli, site)
        assert len(reports[0]) == PAGE_COUNT + 1 and reports[1]["/0"]["pagerank"]
        yield cli, site, reports
        site.close()


def delete_path(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 3])


def overwrite_middle(path):
    content = bytearray(path.read_bytes())
    start, length = len(content) // 8, len(content) * 3 // 4
    content[start : start + length] = random.Random(1).randbytes(length)
    path.write_bytes(content)


def set_released_format(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1")


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("", delete_path),
        ("search", delete_path),
        ("search-secured", delete_path),
        ("search/meta.json", truncate_file),
        ("search/*.idx", delete_path),
        ("search/*.store", truncate_file),
        ("search-secured/*.term", overwrite_middle),
        ("graph", delete_path),
        ("graph", truncate_file),
        ("graph", overwrite_middle),
        ("reports.db", delete_path),
        ("reports.db", truncate_file),
        ("reports.db", overwrite_middle),
        ("reports.db", set_released_format),
    ],
)
def test_the_first_command_rebuilds_a_damaged_file(original, cli, pattern, damage):
    original_cli, site, expected_reports = original
    shutil.copytree(original_cli.data_directory.path, cli.data_directory.path)
    request_count = len(site.request_log)
    directory = cli.data_directory.reports_directory
    paths = list(directory.glob(pattern)) if pattern else [directory]
    assert paths
    for path in paths:
        damage(path)

    search = cli.run_command("search", "harbour", "--user", "alice")
    assert "Rebuilding the reports" in search.stderr
    assert read_reports(cli, site) == expected_reports
    assert len(site.request_log) == request_count


def test_an_intact_copy_is_not_rebuilt(original, cli):
    shutil.copytree(original[0].data_directory.path, cli.data_directory.path)
    assert cli.run_command("search", "harbour").stderr == ""


@pytest.mark.parametrize("older_name", ["crawl.db", "reports"])
def test_a_store_and_reports_from_different_moments_are_reconciled(original, cli, older_name):
    original_cli = original[0]
    shutil.copytree(original_cli.data_directory.path, cli.data_directory.path)
    for number in range(3):
        (cli.working_directory / "feed.xml").write_text(
            create_feed(create_feed_record(f"smb://files/{number}", "later text"))
        )
        cli.run_command("feed", "feed.xml")
    delete_path(cli.data_directory.path / older_name)
    copy = shutil.copytree if older_name == "reports" else shutil.copy
    copy(original_cli.data_directory.path / older_name, cli.data_directory.path / older_name)

    assert len(cli.get_json_rows("search", "later")) == (3 if older_name == "reports" else 0)
    revocation = create_feed_record(
        "smb://files/pay", "harbour salaries", create_acl_element("permit user bob")
    )
    (cli.working_directory / "feed.xml").write_text(create_feed(revocation))
    cli.run_command("feed", "feed.xml")
    assert cli.get_json_rows("search", "salaries", "--user", "alice") == []
    assert len(cli.get_json_rows("search", "salaries", "--user", "bob")) == 1


def test_a_rebuild_keeps_held_removals_and_hosts(any_cli, serve_site):
    cli, site = any_cli, serve_site(create_routes()).add_home_page()
    cli.crawl_site(site)
    site.routes = {}
    cli.run_command("recrawl", "--all", "--wait")
    expected_removals, expected_hosts = cli.get_json_rows("removals"), cli.get_json_rows("hosts")
    assert expected_removals[0]["held"] == PAGE_COUNT + 1

    delete_path(cli.data_directory.reports_directory / "search")
    assert cli.get_json_rows("removals") == expected_removals
    assert cli.get_json_rows("hosts") == expected_hosts
    assert len(cli.search_urls("harbour")) == PAGE_COUNT


@pytest.mark.parametrize("command", ["serve", "console"])
def test_a_running_server_rebuilds_automatically(original, cli, command):
    shutil.copytree(original[0].data_directory.path, cli.data_directory.path)
    server = cli.start_command(command, "--listen", "127.0.0.1:0")
    assert "console is at" in server.stdout.readline()

    def count_hits():
        with suppress(CrawlsightError):
            return len(cli.search_urls("harbour"))

    delete_path(cli.data_directory.reports_directory / "search")
    wait_until(lambda: count_hits() == PAGE_COUNT)
    (cli.data_directory.reports_directory / "graph").unlink()
    wait_until((cli.data_directory.reports_directory / "graph").exists)
