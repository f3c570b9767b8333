"""A change of `[[extraction]]` applies to stored responses, and is not a change of any page."""

import os
import signal
from contextlib import closing

import msgspec
import pytest

from crawlsight.common.model.document import normalize_whitespace
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.interface import Table
from crawlsight.common.store.serialization import unpack_document
from crawlsight.config.loader import parse_configuration
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from tests.support.cli import get_reasons, wait_until
from tests.support.documents import build_zip
from tests.support.feeds import create_feed, create_feed_record
from tests.support.site import MockResponse

WITH_FOOTER = 'content_selector = "body"'
WITHOUT_FOOTER = 'content_selector = "main"'
FETCH_FIELDS = ("change", "last_crawled", "crawl_frequency", "http_status", "download_ms")
# Makes the background extraction wait until every page has been fetched.
FETCH_FIRST_HOOK = """
from crawlsight.frontier.scheduler.extraction_dispatcher import ExtractionDispatcher as Dispatcher
dispatch_batches = Dispatcher.dispatch_batches
def dispatch_after_fetches(self):
    is_fetching = any(host.queues or host.active_leases for host in self.hosts)
    return not is_fetching and dispatch_batches(self)
Dispatcher.dispatch_batches = dispatch_after_fetches
"""


def build_article(body, note, head=""):
    return (
        f"<!DOCTYPE html><html><head><title>Manual</title>{head}</head><body><main>"
        f"<p>{body}</p></main><footer>{note}</footer></body></html>"
    )


def configure_crawl(cli, site, selectors):
    rule = f'[[extraction]]\nurl_pattern = "{site.host}/"\n{selectors}'
    cli.write_config(f'start_urls = ["{site / ""}"]\n{rule}')


def open_backend(cli):
    toml = (cli.working_directory / "crawlsight.toml").read_text()
    connections = parse_configuration(toml, cli.working_directory).connections
    return Deployment(cli.data_directory, connections).open_backend()


def load_record(cli, url):
    with open_backend(cli) as backend:
        return msgspec.json.decode(backend.store.read_rows(Table.URLS, [url])[url], type=UrlRecord)


def get_text(cli, url):
    document_key = load_record(cli, url).metadata.document_key
    with open_backend(cli) as backend:
        blob = backend.store.get_blobs([document_key])[document_key]
    return normalize_whitespace(unpack_document(blob).text)


def get_fetch_fields(records):
    return {path: [record[name] for name in FETCH_FIELDS] for path, record in records.items()}


def get_last_run(cli):
    return cli.get_json_rows("runs")[0]


def test_apply_extracts_again_without_a_request_and_without_a_change(any_cli, serve_site):
    routes = {f"/{n:02}": build_article("shared words", f"note{n}") for n in range(30)}
    routes["/bundle.zip"] = MockResponse(
        build_zip({"inner.html": build_article("packed words", "packednote")}),
        content_type="application/zip",
    )
    site = serve_site(routes).add_home_page()
    configure_crawl(any_cli, site, WITH_FOOTER)
    original_records = any_cli.crawl_site(site)
    original_run, request_count = get_last_run(any_cli), len(site.request_log)

    configure_crawl(any_cli, site, WITHOUT_FOOTER)
    any_cli.run_command("apply")
    records = any_cli.read_records(site)
    assert list(get_reasons(records).values()).count("duplicate") == 29
    assert records["/07"]["duplicate_of"] == site / "00"
    assert get_text(any_cli, site / "bundle.zip!/inner.html") == "packed words"
    assert get_fetch_fields(records) == get_fetch_fields(original_records)
    status = any_cli.get_json_row("status")
    assert (status["held_removals"], status["pending_extractions"]) == ([], 0)

    configure_crawl(any_cli, site, WITH_FOOTER)
    any_cli.run_command("apply")
    assert get_reasons(any_cli.read_records(site)) == get_reasons(original_records)
    assert any_cli.search_urls("note7", site) == ["/07"]
    assert get_last_run(any_cli) == original_run
    assert len(site.request_log) == request_count


@pytest.mark.parametrize("is_fetched_first", [False, True])
def test_a_crawl_under_a_new_rule_counts_only_real_changes(cli, serve_site, is_fetched_first):
    routes = {f"/{n}": build_article(f"body{n}", f"note{n}") for n in range(20)}
    routes["/cached"] = MockResponse(build_article("kept", "note"), headers={"ETag": '"1"'})
    archive = build_zip({"inner.html": build_article("packed words", "packednote")})
    routes["/bundle.zip"] = MockResponse(archive, content_type="application/zip")
    site = serve_site(routes).add_home_page()
    configure_crawl(cli, site, WITH_FOOTER)
    cli.crawl_site(site)

    site.routes["/1"] = build_article("rewritten", "note1")
    site.routes["/2"] = build_article("body2", "another note")
    if is_fetched_first:
        (cli.working_directory / "sitecustomize.py").write_text(FETCH_FIRST_HOOK)
        cli.env["PYTHONPATH"] = str(cli.working_directory)
    configure_crawl(cli, site, WITHOUT_FOOTER)
    records = cli.crawl_site(site)
    assert [path for path in records if records[path]["change"] != "unchanged"] == ["/1"]
    run = get_last_run(cli)
    assert (run["added"], run["changed"], run["removed"]) == (0, 1, 0)
    assert records["/cached"]["http_status"] == 304
    assert get_text(cli, site / "cached") == "kept"


def test_soft_404s_and_canonicals_are_decided_by_the_new_text(cli, serve_site):
    canonical_link = '<link rel="canonical" href="/a">'
    long_note = " ".join(f"remark{n}" for n in range(60))
    routes = {
        "/a": build_article("first article", "legal"),
        "/print": build_article("first article", long_note, canonical_link),
        "/gone": build_article("Welcome to the portal", "legal"),
        "/stub": build_article("Welcome to the portal", "a remark"),
    }
    paths = list(routes)
    site = serve_site(routes, fallback=routes["/gone"]).add_home_page()
    for selectors, expected_reasons in [
        (WITH_FOOTER, ["indexed", "indexed", "soft_404", "indexed"]),
        (WITHOUT_FOOTER, ["indexed", "canonical", "soft_404", "soft_404"]),
        (WITH_FOOTER, ["indexed", "indexed", "soft_404", "indexed"]),
    ]:
        configure_crawl(cli, site, selectors)
        cli.run_command("apply" if site.request_log else "crawl")
        reasons = get_reasons(cli.read_records(site))
        assert [reasons[path] for path in paths] == expected_reasons


def test_fed_content_is_extracted_again_and_keeps_its_security(cli, serve_site):
    site = serve_site({"/": "<p>home</p>"})
    configure_crawl(cli, site, WITH_FOOTER)
    html = build_article("fedbody", "fednote")
    feed_file = cli.working_directory / "feed.xml"
    feed_file.write_text(
        create_feed(
            create_feed_record(site / "open", html, mimetype="text/html"),
            create_feed_record(site / "secret", html, mimetype="text/html", authmethod="httpbasic"),
        )
    )
    cli.run_command("apply")
    cli.run_command("feed", feed_file)
    configure_crawl(cli, site, WITHOUT_FOOTER)
    cli.run_command("apply")
    assert get_text(cli, site / "open") == "fedbody"
    assert cli.search_urls("fedbody", site) == ["/open"]
    secret_record = load_record(cli, site / "secret")
    assert (secret_record.secured, secret_record.metadata.title) == (True, "")
    assert secret_record.metadata.previous_fingerprint

    cli.run_command("feed", feed_file)
    assert cli.read_records(site)["/open"]["change"] == "unchanged"


def test_denied_noindex_and_held_pages_stay_so(cli, serve_site):
    routes = {f"/{n}": build_article(f"body{n}", "note") for n in range(14)}
    site = serve_site(routes).add_home_page()
    configure_crawl(cli, site, WITH_FOOTER)
    cli.crawl_site(site)
    site.routes["/0"] = MockResponse("denied", 403)
    site.routes["/1"] = MockResponse(routes["/1"], headers={"X-Robots-Tag": "noindex"})
    cli.crawl_site(site)
    for number in range(2, 14):
        del site.routes[f"/{number}"]
    original_records = cli.crawl_site(site)
    [original_hold] = cli.get_json_row("status")["held_removals"]

    configure_crawl(cli, site, WITHOUT_FOOTER)
    cli.run_command("apply")
    assert get_reasons(cli.read_records(site)) == get_reasons(original_records)
    assert cli.get_json_row("status")["held_removals"] == [original_hold]
    assert cli.search_urls("body0", site) == []
    assert get_text(cli, site / "5") == "body5"
    cli.run_command("removals", "--confirm")
    assert cli.search_urls("body5 OR body1", site) == []


def test_a_page_whose_response_is_missing_keeps_its_text_until_its_next_fetch(cli, serve_site):
    page = MockResponse(build_article("kept", "note"), headers={"ETag": '"1"'})
    site = serve_site({"/a": page}).add_home_page()
    configure_crawl(cli, site, WITH_FOOTER)
    cli.crawl_site(site)
    with open_backend(cli) as backend:
        backend.store.delete_blobs([load_record(cli, site / "a").metadata.body_key], float("inf"))

    configure_crawl(cli, site, WITHOUT_FOOTER)
    cli.run_command("apply")
    assert cli.search_urls("kept", site) == ["/a"]
    assert "stored response is missing" in load_record(cli, site / "a").metadata.extraction_warning
    record = cli.crawl_site(site)["/a"]
    assert (record["http_status"], record["change"]) == (200, "unchanged")
    assert get_text(cli, site / "a") == "kept"


def test_extraction_under_serve_shows_in_status_and_survives_a_kill(cli, serve_site):
    filler = " ".join(f"<b>word{n}</b>" for n in range(300))
    routes = {f"/{n}": build_article(filler, f"note{n}") for n in range(600)}
    site = serve_site(routes).add_home_page()
    configure_crawl(cli, site, WITH_FOOTER)
    cli.crawl_site(site)
    cli.run_command("pause")
    request_count = len(site.request_log)

    configure_crawl(cli, site, WITHOUT_FOOTER)
    server = cli.start_command("serve", "--listen", "127.0.0.1:0")
    wait_until(lambda: read_pending_count(cli))
    os.killpg(server.pid, signal.SIGKILL)
    server.communicate()
    assert "still to extract again" in cli.run_command("status").stdout

    cli.run_command("apply")
    assert list(get_reasons(cli.read_records(site)).values()).count("duplicate") == 599
    assert len(site.request_log) == request_count


def read_pending_count(cli):
    with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
        return snapshot.crawl_state.pending_extraction_count
