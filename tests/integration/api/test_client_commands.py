"""Each command of the Client, locally and over HTTP."""

from types import SimpleNamespace

import pytest

from crawlsight import Client
from crawlsight.api import errors
from tests.support.cli import Cli, wait_until
from tests.support.console import Console
from tests.support.feeds import create_feed, create_feed_record
from tests.support.site import MockResponse, Site, build_page

PAGE_COUNT = 12


@pytest.fixture(scope="module", params=["local", "http"])
def served_crawl(request, tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("commands"))
    site = Site({f"/old/{index}": build_page(f"word{index}") for index in range(PAGE_COUNT)})
    site.add_home_page()
    cli.write_config(f'start_urls = ["{site / ""}"]')
    console = Console(cli, "serve")
    connection = {"server": console.url, "token": console.token} if request.param == "http" else {}
    config_path = cli.working_directory / "crawlsight.toml"
    with Client(cli.data_directory.path, config=config_path, **connection) as client:
        wait_until(lambda: client.get_status().indexed == PAGE_COUNT + 1)
        yield SimpleNamespace(cli=cli, site=site, client=client)
    cli.close()
    site.close()


@pytest.fixture
def client(served_crawl):
    return served_crawl.client


@pytest.fixture
def site(served_crawl):
    return served_crawl.site


def test_crawler_commands(client, site):
    confirmation = client.get_crawlers().confirmation
    assert client.pause_crawlers("default").crawlers == ["default"]
    assert client.get_status().state == "paused"
    with pytest.raises(errors.StaleConfirmationError):
        client.stop_crawlers(confirmation=confirmation)
    assert client.resume_crawlers().action == "resume"
    assert client.pause_crawlers(prefix=site / "old/").prefixes == [site / "old/"]
    with pytest.raises(errors.UsageError, match="prefix is empty"):
        client.resume_crawlers(prefix="")
    client.resume_crawlers(prefix=site / "old/")
    client.stop_crawlers()
    assert client.get_status().stopped_by == "operator"
    assert client.start_crawlers(kind="updates").running


def test_recrawl_and_live_inspection(client, site):
    preview = client.recrawl_urls(pattern="/old/", dry_run=True)
    assert (preview.matched, preview.requested) == (PAGE_COUNT, False)
    assert client.recrawl_urls(site / "old/0", wait=True).requested
    [fetch] = client.explain_url_live(site / "old/0").live
    assert (fetch.url, fetch.http_status) == (site / "old/0", 200)


def test_rule_edit_schedule_and_rollback(client, site):
    schedule = [{"day": "sat", "start": "22:00", "duration": "4h", "action": "restart"}]
    values = {"mode": "full", "schedule": schedule, "do_not_crawl": ["/a", "/b"]}
    review = client.edit_rules(values, test_urls=[site / "a"], dry_run=True)
    assert (review.applied, review.tests[0].reason) == (False, "do_not_crawl")
    assert client.edit_rules(values, confirmation=review.confirmation).applied
    assert values.items() <= client.get_rules().values.items()
    client.switch_schedule(is_enabled=False)
    assert [row.schedule for row in client.list_schedules()] == ["off"]

    client.edit_rules({"schedule": [], "do_not_crawl": []})
    assert {"schedule": [], "do_not_crawl": []}.items() <= client.get_rules().values.items()
    assert client.roll_back_rules().applied and client.roll_back_rules().applied
    assert client.get_config()["mode"] == "continuous"
    assert client.apply_diet(confirmation=client.get_diet().confirmation).changes == []


def test_apply_config_needs_confirmation(served_crawl, client, site):
    served_crawl.cli.write_config(f'start_urls = ["{site / ""}"]\nno_index = ["/old/"]')
    refused = client.apply_config()
    assert (refused.applied, refused.needs_confirmation) == (False, True)
    assert client.apply_config(yes=True, confirmation=refused.confirmation).removed == PAGE_COUNT
    assert client.roll_back_rules().applied
    wait_until(lambda: client.get_status().indexed == PAGE_COUNT + 1)


def test_feed_and_purge(client):
    url = "http://fed.test/docs/a"
    assert client.submit_feed(create_feed(create_feed_record(url, "zanzibar")).encode()).added == 1
    assert client.count_waiting_feeds() == 0
    assert [hit.url for hit in client.search("zanzibar")] == [url]
    preview = client.purge_prefix("http://fed.test/docs/")
    assert (preview.sample, preview.purged) == ([url], False)
    client.purge_prefix("http://fed.test/docs/", yes=True, confirmation=preview.confirmation)
    wait_until(lambda: client.explain_url(url).status == "unseen")


def test_held_removals(client, site):
    site.routes |= {f"/old/{index}": MockResponse(status=403) for index in range(PAGE_COUNT)}
    client.recrawl_urls(pattern="/old/", wait=True)
    [hold] = client.list_held_removals()
    assert (hold.host, hold.withheld) == (site.origin, PAGE_COUNT)
    assert client.release_withheld_pages(site.origin).released == PAGE_COUNT
    assert client.confirm_removals().removed == PAGE_COUNT
    assert list(client.list_held_removals()) == []


def test_commands_without_a_route(cli, serve_site, tmp_path):
    cli.crawl_site(serve_site({"/": build_page("home")}))
    client = Client(cli.data_directory.path)
    backup_path = tmp_path / "backup.db"
    assert client.create_backup(backup_path).bytes == backup_path.stat().st_size
    assert client.restore_backup(backup_path).replaced
    assert client.get_status().indexed == 1
    assert list(client.list_dead_letters()) == []
    assert (client.replay_dead_letters().replayed, client.discard_dead_letters().discarded) == (
        0,
        0,
    )

    server = serve_site()
    with pytest.raises(errors.UsageError, match="no route"):
        Client(server=server.origin).create_backup(backup_path)
    assert server.request_log == []
