"""The file-system crawler."""

import os
import shutil

import pytest

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.events import FetchResponse, FetchTask
from crawlsight.fetcher.errors import FetchError
from crawlsight.fetcher.file_handler import read_file
from tests.support.cli import get_reasons
from tests.support.feeds import create_feed, create_feed_record
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import build_page, build_redirect

OLD_FILE_TIMES = (10**9, 10**9)


@pytest.fixture
def share(tmp_path):
    directory = tmp_path / "share"
    (directory / "deep/er").mkdir(parents=True)
    (tmp_path / "private.txt").write_text("confidential")
    (tmp_path / "share-old").mkdir()
    (tmp_path / "share-old/a.txt").write_text("confidential")
    for name in "kept", "edited", "copied", "deep/er/deleted":
        (directory / f"{name}.txt").write_text(f"{name.rpartition('/')[2]} one")
    return directory


def read_file_records(cli, share):
    return {url.removeprefix(share.as_uri()): row for url, row in cli.read_records().items()}


@thorough_on_cluster
def test_crawl_stays_in_its_root_and_follows_no_web_link_to_a_file(any_cli, serve_site, share):
    cli = any_cli
    private_url = (share.parent / "private.txt").as_uri()
    (share / "link.txt").symlink_to(share.parent / "private.txt")
    (share / "up").symlink_to(share.parent)
    os.mkfifo(share / "pipe.txt")
    (share / "50% #1 café?.txt").write_text("oddly named")
    (share / os.fsdecode(b"latin\xe9.txt")).write_text("oddly encoded")
    (share / "page.html").write_text(build_page("local", "../private.txt", "../share-old/a.txt"))
    symlink_url = (share / "up/private.txt").as_uri()
    site = serve_site({"/moved": build_redirect(symlink_url)}).add_home_page(
        "/moved", private_url, symlink_url
    )
    cli.write_config(
        f"""start_urls = ["{site / ""}"]\nfollow = ["/"]
        [crawlers.share]\nstart_urls = ["{share.as_uri()}"]\npublic = true"""
    )
    cli.run_command("crawl")
    assert cli.search_urls("confidential") == []
    assert len(cli.search_urls("oddly")) == 2
    records = read_file_records(cli, share)
    assert {records[url]["reason"] for url in (private_url, "/up/private.txt")} == {"out_of_scope"}
    assert not {"/link.txt", "/up/", "/pipe.txt"} & records.keys()
    assert cli.get_json_rows("stranded") == []
    assert cli.get_json_row("whatif", "--do-not-crawl", "/deep/$")["orphaned"] == 1
    record = records["/kept.txt"]
    assert record["crawler"] == "share"
    assert record["last_crawled"]
    assert record["last_modified"]
    assert (
        cli.get_json_row("tree", f"{share.as_uri()}/deep/", "--reason", "indexed")["indexed"] == 1
    )


def test_files_are_secured_by_default_and_each_crawl_kind_detects_its_changes(cli, share):
    config_text = f'start_urls = ["{share.as_uri()}/"]\n'
    cli.write_config(config_text)
    assert cli.get_json_row("crawl")["indexed"] == 4
    assert cli.search_urls("one") == []
    assert read_file_records(cli, share)["/kept.txt"]["secured"]
    cli.write_config(config_text + "public = true")
    cli.run_command("crawl")
    assert len(cli.search_urls("one")) == 4

    (share / "edited.txt").write_text("edited two")
    (share / "deep/new.txt").write_text("new two")
    (share / "copied.txt").write_text("copied two")
    os.utime(share / "copied.txt", OLD_FILE_TIMES)
    (share / "deep/er/deleted.txt").unlink()

    def run_crawl(kind):
        cli.run_command("start", "--kind", kind)
        cli.run_command("crawl")
        run = cli.get_json_rows("runs")[0]
        return run["added"], run["changed"], run["removed"]

    assert run_crawl("modified") == (1, 1, 0)
    assert len(cli.search_urls("two")) == 2
    assert run_crawl("updates") == (0, 1, 1)
    assert len(cli.search_urls("two")) == 3
    assert get_reasons(read_file_records(cli, share))["/deep/er/deleted.txt"] == "deleted"
    update_byte_count = cli.get_json_rows("runs")[0]["bytes"]
    assert run_crawl("full") == (0, 0, 0)
    assert cli.get_json_rows("runs")[0]["bytes"] > update_byte_count

    # A share that is not mounted is an outage.
    shutil.move(share, share.parent / "unmounted")
    cli.run_command("crawl", expected_status=1)
    share.mkdir()
    assert "not mounted" in cli.run_command("crawl", expected_status=1).stderr
    assert len(cli.search_urls("two")) == 3


@pytest.mark.parametrize(
    "path", ["up/private.txt", "link.txt", "..%2Fprivate.txt", "%2E%2E/private.txt"]
)
def test_read_file_rejects_a_path_outside_the_root(share, path):
    (share / "link.txt").symlink_to(share.parent / "private.txt")
    (share / "up").symlink_to(share.parent)
    task = FetchTask(url=f"{share.as_uri()}/{path}")
    response = FetchResponse(url=task.url, attempt=Attempt(at=0), body=b"")
    with pytest.raises(FetchError):
        read_file(task, f"{share.as_uri()}/", 1000, response)
    assert response.body == b""


def test_file_that_a_feed_replaced_and_then_deleted_is_crawled_again(cli, share):
    cli.write_config(f'start_urls = ["{share.as_uri()}"]\npublic = true')
    cli.run_command("crawl")
    url = (share / "kept.txt").as_uri()
    for item in create_feed_record(url, "fed"), create_feed_record(url, action="delete"):
        (cli.working_directory / "feed.xml").write_text(create_feed(item))
        cli.run_command("feed", "feed.xml")
    cli.run_command("crawl")
    assert cli.search_urls("kept") == [url]
