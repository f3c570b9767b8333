"""Usage errors, exit statuses and output of the command line around a crawl."""

import json
import re

import pytest

from tests.support.site import build_page


def test_a_crawl_that_reads_nothing_fails_with_the_cause(cli, serve_site):
    site = serve_site()
    site.close()
    error = cli.run_command("crawl", site / "", expected_status=1).stderr
    assert "No page could be read" in error
    assert "refused" in error
    assert "Fix:" in error


@pytest.mark.parametrize("command", ["status", "urls", "why x.test", "search x", "config"])
def test_read_only_commands_create_no_files(cli, command):
    assert "crawlsight crawl" in cli.run_command(*command.split(), expected_status=1).stderr
    assert not list(cli.working_directory.iterdir())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("crawl", "Nothing to crawl"),
        ("crawl ftp://{host}/", "not a web address"),
        ("crawl http://user:secret@{host}/", "[[credentials]]"),
        ("crawl --time-limit soon {host}", "not a duration"),
        ("crawl --host-load 0 {host}", "over 0"),
        ("status --config absent.toml", "no file"),
        ("run fetcher", "[kafka] and [cassandra]"),
    ],
)
def test_a_usage_error_exits_with_status_2(cli, serve_site, command, message):
    site = serve_site()
    arguments = command.format(host=site.host).split()
    error = cli.run_command(*arguments, expected_status=2).stderr
    assert not site.request_log
    assert message in error
    assert "secret" not in error
    assert not cli.data_directory.path.exists()


def test_control_characters_in_a_page_do_not_reach_the_terminal(cli, serve_site):
    site = serve_site({"/": build_page("plain \x1b[2J \x9b1m text", title="\x1b]0;owned\x07")})
    cli.crawl_site(site)
    for command in (["search", "plain"], ["why", site / ""], ["search", "plain", "--json"]):
        assert not re.search("[\x1b\x07\x9b]", cli.run_command(*command).stdout)


def test_a_data_directory_of_a_later_format_is_rejected(cli, serve_site):
    site = serve_site().add_home_page("/")
    cli.crawl_site(site)
    with cli.data_directory.crawl_file.open("r+b") as file:
        file.seek(60)  # The offset of user_version in SQLite's header.
        file.write((99).to_bytes(4, "big"))
    assert "format 99" in cli.run_command("crawl", expected_status=1).stderr


def test_json_output_is_only_json(cli, serve_site):
    site = serve_site().add_home_page("/")
    assert json.loads(cli.run_command("crawl", site / "", "--json").stdout)["indexed"] == 1
