"""The real program, first with its clock ahead and then with the clock corrected."""

import time

from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.maintenance.blob_gc import GC_INTERVAL_SECONDS, BlobGarbageCollector
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import build_page, build_text_response


@thorough_on_cluster
def test_crawls_and_recrawls_work_after_the_clock_is_corrected(any_cli, serve_site):
    site = serve_site(
        {"/a": build_page("first edition"), "/b": build_page("other text")}
    ).add_home_page()
    # Kafka refuses a message whose timestamp is over an hour ahead.
    any_cli.set_clock_offset(3000 if any_cli.kafka_address else 7200)
    any_cli.crawl_site(site)
    any_cli.run_command("recrawl", site / "a", "--wait")

    any_cli.set_clock_offset(0)
    site.routes |= {
        "/a": build_page("second edition"),
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /c"),
    }
    assert "The clock has gone back" in any_cli.run_command("crawl").stderr
    assert any_cli.search_urls("second", site) == ["/a"]
    assert any_cli.get_json_row("why", site / "c")["reason"] == "robots"

    site.routes["/a"] = build_page("third edition")
    assert "The clock" not in any_cli.run_command("recrawl", site / "a", "--wait").stderr
    assert any_cli.search_urls("third", site) == ["/a"]


def test_garbage_collection_continues_after_the_clock_is_corrected(cli, monkeypatch):
    now = time.time()
    with Deployment(cli.data_directory, ConnectionSettings()).open_backend(create=True) as backend:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + 100 * GC_INTERVAL_SECONDS)
            backend.store.put_blobs({"unreferenced": b"1"})
            BlobGarbageCollector(backend, time.time).collect_garbage(5)
        for elapsed_seconds in (0, GC_INTERVAL_SECONDS):
            assert backend.store.get_blobs(["unreferenced"])
            BlobGarbageCollector(
                backend, lambda elapsed=elapsed_seconds: now + elapsed
            ).collect_garbage(30)
        assert backend.store.get_blobs(["unreferenced"]) == {}
