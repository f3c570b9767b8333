"""Deterministic tests of faults that a chaos run triggers only by chance."""

import os
import signal
import time
from contextlib import closing

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.errors import UnavailableError
from crawlsight.common.model.changes import Changes, create_change
from crawlsight.common.model.record import decode_record
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.interface import Table
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.common.system.database import Database
from crawlsight.reporter.graph.link_graph import build_graph_files
from crawlsight.reporter.service import Reporter
from tests.chaos.checks import load_outcome
from tests.support.prerequisites import require_prerequisite
from tests.support.site import build_page


@pytest.fixture
def crawled_directory(cli, serve_site):
    pages = {f"/{word}": build_page(f"harbour {word}") for word in ("wall", "light")}
    cli.crawl_site(serve_site(pages).add_home_page())
    return cli.data_directory


def test_a_reporter_whose_store_fails_halfway_loses_no_search_entry(
    crawled_directory, tmp_path, monkeypatch
):
    def raise_unavailable(_keys):
        raise UnavailableError("the store is down")

    with Deployment(crawled_directory, ConnectionSettings()).open_backend() as backend:
        replica = DataDirectory(tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(backend.store, "scan_rows", _hide_url_rows(backend.store.scan_rows))
            reporter = Reporter(backend, replica.reports_directory)
        first, *rest = _load_records(backend.store)
        with closing(reporter):
            publish_events(backend.bus, [Changes(records=[create_change(first)])])
            # Leaves a search entry that is not committed yet, as on any busy reporter.
            reporter.run_step()
            publish_events(backend.bus, [Changes(records=list(map(create_change, rest)))])
            with monkeypatch.context() as patch, pytest.raises(UnavailableError):
                patch.setattr(backend.store, "get_blobs", raise_unavailable)
                reporter.run_step()
        with closing(Reporter(backend, replica.reports_directory)) as reporter:
            reporter.run_step()
    index = load_outcome(replica).index
    assert len(index) == 3 and index == load_outcome(crawled_directory).index


def _hide_url_rows(scan_rows):
    return lambda table, *rest: [] if table is Table.URLS else scan_rows(table, *rest)


def _load_records(store):
    return [decode_record(row) for rows in store.scan_rows(Table.URLS) for row in rows.values()]


def test_a_link_graph_that_does_not_fit_is_an_outage_and_keeps_the_previous_graph(
    crawled_directory,
):
    require_prerequisite(os.path.exists("/dev/full"), "/dev/full")
    previous_graph = (crawled_directory.reports_directory / "graph").read_bytes()
    (crawled_directory.reports_directory / "graph.partial").symlink_to("/dev/full")
    with pytest.raises(UnavailableError, match="the disk is full"):
        build_graph_files(crawled_directory.reports_directory)
    assert (crawled_directory.reports_directory / "graph").read_bytes() == previous_graph


def test_a_database_on_a_full_disk_suggests_freeing_space(tmp_path):
    with closing(Database(tmp_path / "small.db")) as database:
        database.create_schema("CREATE TABLE t (value BLOB);", 1)
        with (
            pytest.raises(UnavailableError, match="Free some space"),
            database.begin_transaction() as db,
        ):
            db.execute("PRAGMA max_page_count = 4")
            db.execute("INSERT INTO t VALUES (zeroblob(100000))")


def test_a_fetch_does_not_time_out_because_its_fetcher_was_suspended(cli, serve_site):
    def suspend_crawl_twice(_request):
        if len(site.get_request_times("/")) <= 2:
            os.killpg(crawl.pid, signal.SIGSTOP)
            time.sleep(2)
            os.killpg(crawl.pid, signal.SIGCONT)
            time.sleep(0.5)
        return build_page("resumed")

    site = serve_site({"/": suspend_crawl_twice})
    cli.write_config("timeout = 1.5")
    crawl = cli.start_command("crawl", site / "")
    crawl.communicate(timeout=120)
    assert cli.read_records(site)["/"]["reason"] == "indexed"
