"""Pages that version 0.1 stored as public are secured before any command shows them."""

import shutil

import msgspec
import pytest

from crawlsight.common.model.record import UrlRecord
from crawlsight.common.model.value import encode_json
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.interface import Table
from crawlsight.common.store.serialization import pack_document, unpack_document
from crawlsight.common.store.shared_rows import CRAWL_STATE_KEY, load_crawl_state
from crawlsight.reporter.service import Reporter
from tests.support.connectors import PUBLIC, SECURE, create_acl_header, create_reply
from tests.support.feeds import create_feed, create_feed_record
from tests.support.site import build_page, build_redirect

ETAG = ("ETag", '"1"')


def rewrite_as_released(cli, headers_by_url):
    """Removes what version 0.1 did not store, and adds the response headers that it did."""
    with Deployment(cli.data_directory, ConnectionSettings()).open_backend() as (_, store):
        rows = {url: row for rows in store.scan_rows(Table.URLS) for url, row in rows.items()}
        for url, row in rows.items():
            record = msgspec.json.decode(row, type=UrlRecord)
            record.secured &= not record.secured_by
            record.secured_by = record.public_referrer = ""
            if url in headers_by_url:
                document = unpack_document(
                    *store.get_blobs([record.metadata.document_key]).values()
                )
                document.headers |= {name.lower(): value for name, value in headers_by_url[url]}
                record.metadata.document_key += "-released"
                store.put_blobs({record.metadata.document_key: pack_document(document)})
            rows[url] = encode_json(record)
        crawl_state = load_crawl_state(store)
        crawl_state.is_security_current = False
        store.save_step(
            0,
            store.claim_partition(0),
            1,
            {Table.URLS: rows, Table.RUNS: {CRAWL_STATE_KEY: encode_json(crawl_state)}},
        )
    shutil.rmtree(cli.data_directory.reports_directory)


@pytest.mark.parametrize("was_interrupted", [False, True])
def test_the_first_search_finds_no_target_of_a_secured_redirect(cli, serve_site, was_interrupted):
    site = serve_site(
        {"/staff/pay": build_redirect("/files/pay"), "/staff/news": build_redirect("/news")}
    )
    site.routes |= {"/files/pay": build_page("salary table"), "/news": build_page("salary news")}
    site.routes["/about"] = build_page("about", "/news")
    cli.env["TOKEN"] = "secret"
    login = f'url_prefix = "{site / "staff"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    cli.write_config(f"[[credentials]]\n{login}")
    cli.crawl_site(site.add_home_page("/staff/pay", "/staff/news", "/about"))
    rewrite_as_released(cli, {})
    request_count = len(site.request_log)
    if was_interrupted:  # An earlier command ended right after it had rebuilt the reports.
        with Deployment(cli.data_directory, ConnectionSettings()).open_backend() as backend:
            Reporter(backend, cli.data_directory.reports_directory).close()

    assert site / "files/pay" not in [hit["url"] for hit in cli.get_json_rows("search", "salary")]
    assert len(site.request_log) == request_count
    cli.crawl_site(site)
    assert cli.search_urls("salary", site) == ["/news"]


def test_a_connectors_document_is_secured_until_its_acl_is_fetched(cli, serve_site):
    headers = {"/pay": [SECURE, create_acl_header("permit user amy")], "/news": [PUBLIC]}
    site = serve_site({path: create_reply(f"salary {path}", ETAG) for path in headers})
    cli.crawl_site(site.add_home_page())
    (cli.working_directory / "feed.xml").write_text(
        create_feed(create_feed_record(site / "news"), datasource="web")
    )
    cli.run_command("feed", "feed.xml")
    rewrite_as_released(cli, {site / path: path_headers for path, path_headers in headers.items()})
    site.routes |= {path: create_reply(f"salary {path}", ETAG, *headers[path]) for path in headers}

    assert [hit["url"] for hit in cli.get_json_rows("search", "salary")] == [site / "news"]
    cli.crawl_site(site)
    assert len(cli.get_json_rows("search", "salary", "--user", "amy")) == 2
