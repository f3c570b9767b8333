"""Disk use follows the size of the site, and a reporter recovers from missed changes."""

import shutil
import time
from contextlib import closing

from crawlsight.common.bus.topics import Topic
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.interface import Table
from crawlsight.config import loader
from crawlsight.maintenance.blob_gc import GC_INTERVAL_SECONDS, BlobGarbageCollector
from crawlsight.reporter.service import Reporter
from tests.support.cli import wait_until
from tests.support.site import build_page


def open_backend(cli):
    config_path = cli.working_directory / "crawlsight.toml"
    configuration = loader.load_configuration(config_path if config_path.exists() else None)
    return Deployment(cli.data_directory, configuration.connections).open_backend()


def get_blob_keys(backend):
    return {key for keys in backend.store.scan_blobs() for key in keys}


def create_routes(edition):
    return {f"/{n}": build_page(f"edition{edition} page {n}") for n in range(12)}


def test_fetching_unchanged_pages_again_stores_nothing_new(cli, serve_site):
    site = serve_site(create_routes(0)).add_home_page()
    cli.crawl_site(site)
    site.routes["/0"] = build_page("a second edition")
    cli.run_command("crawl", "--restart")
    cli.run_command("crawl", "--restart")
    with open_backend(cli) as backend:
        assert len(get_blob_keys(backend)) == 2 * (13 + 1)


def test_the_link_graph_is_rebuilt_only_when_it_would_differ(cli, serve_site):
    site = serve_site(create_routes(0)).add_home_page()
    graph = cli.data_directory.reports_directory / "graph"
    cli.crawl_site(site)
    built_at = graph.stat().st_mtime_ns
    cli.run_command("crawl")
    cli.run_command("recrawl", site / "/0", "--wait")
    assert graph.stat().st_mtime_ns == built_at
    site.routes["/0"] = build_page("now with a link", "/1")
    cli.run_command("crawl")
    assert cli.get_json_row("why", site / "/1")["inlinks"] == 2


def test_superseded_blobs_are_collected_and_restorable_ones_are_kept(cli, serve_site):
    site = serve_site(create_routes(0)).add_home_page()
    cli.crawl_site(site)
    site.routes |= create_routes(1)
    cli.run_command("crawl")
    # Three removals do not trip the circuit breaker. If more follow, it restores their blobs.
    for n in range(3):
        del site.routes[f"/{n}"]
    cli.run_command("recrawl", "--pattern", "regexp:/[012]$", "--wait")
    with open_backend(cli) as backend:
        before = get_blob_keys(backend)
        BlobGarbageCollector(backend).collect_garbage(5)
        assert len(before) == 2 * 25 == len(get_blob_keys(backend))
        BlobGarbageCollector(backend, lambda: time.time() + GC_INTERVAL_SECONDS).collect_garbage(5)
        assert len(get_blob_keys(backend)) == 2 * 13

    site.routes = {}
    cli.run_command("recrawl", "--all", "--wait")
    shutil.rmtree(cli.data_directory.reports_directory)
    cli.run_command("pause")
    assert len(cli.search_urls("edition1")) == 12 and cli.get_json_row("removals")["held"] == 13
    cli.run_command("export", "--format", "warc", "--out", "out")
    assert next((cli.working_directory / "out").iterdir()).stat().st_size > 13 * 300


def test_the_reporter_of_a_crawl_runs_a_garbage_collection_that_is_due(cli, serve_site):
    cli.crawl_site(serve_site(create_routes(0)).add_home_page())
    started_at = time.time()
    with open_backend(cli) as backend:
        backend.store.put_rows(Table.SINKS, {"reclaimed": str(started_at - GC_INTERVAL_SECONDS)})
    cli.run_command("crawl")
    with open_backend(cli) as backend:
        assert float(backend.store.read_rows(Table.SINKS, ["reclaimed"])["reclaimed"]) > started_at


def test_a_reporter_that_fell_behind_retention_rebuilds_itself(cluster_cli, serve_site):
    cli, site = cluster_cli, serve_site(create_routes(0)).add_home_page()
    cli.crawl_site(site)
    site.routes |= create_routes(1)
    cli.run_command("crawl", "--data", "elsewhere")
    with open_backend(cli) as backend:
        *_, (last_offset, _) = backend.bus.scan_messages(Topic.CHANGES)
        backend.bus.delete_messages(Topic.CHANGES, last_offset)
        assert cli.search_urls("edition1") == []
        with closing(Reporter(backend, cli.data_directory.reports_directory)) as reporter:
            wait_until(lambda: reporter.run_step() or len(cli.search_urls("edition1")) == 12)
    assert cli.search_urls("edition0") == [] and len(cli.get_json_rows("runs")) == 2
