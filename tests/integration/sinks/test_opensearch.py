"""The sink against a real OpenSearch node, with a fake frontier."""

import ssl
from base64 import b64encode
from contextlib import closing

import msgspec
import pytest

from crawlsight.common.bus.interface import OPENSEARCH_GROUP
from crawlsight.common.bus.routing import publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.settings.connections import OpenSearchSettings
from crawlsight.sinks.interface import SinkUnavailableError, WriteResult
from crawlsight.sinks.opensearch import sink as sink_module
from crawlsight.sinks.opensearch.bulk_writer import BulkOperation, BulkWriter
from crawlsight.sinks.opensearch.client import OpenSearchClient
from crawlsight.sinks.opensearch.sink import OpenSearchSink
from crawlsight.sinks.progress import wait_until_caught_up
from tests.support.cli import wait_until
from tests.support.servers import write_certificates
from tests.support.site import MockResponse

# While it is set, each operation of a bulk request gets a 429 of its own.
FULL_DISK_BLOCK = "index.blocks.read_only_allow_delete"


@pytest.mark.parametrize("frontier", ["embedded", "cluster"], indirect=True)
def test_the_index_follows_the_store_through_replays_gaps_and_its_deletion(frontier, index):
    bus = frontier.backend.bus
    frontier.save_pages({"old": "from before the sink"}, publish=False)
    with frontier.open_runner() as runner:
        first_changes = frontier.save_pages({"a": "one", "b": "two", "c": "three"})
        assert frontier.run_until_caught_up(runner)
        assert index.read_texts().keys() == {"old", "a", "b", "c"}

        index.send_request("PUT", "/_settings", gc_deletes="0s")  # Retains no deleted version.
        frontier.save_pages({"a": "changed", "b": None, "old": None})
        frontier.save_pages({"c": "three"}, secured=True)
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"a": "changed"}
        publish_events(bus, [first_changes])
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"a": "changed"}

        index.send_request("DELETE")
        frontier.save_pages({"d": "four"})
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {
            "a": "changed",
            "d": "four",
        }

    # Simulates Kafka's retention, or an embedded crawl without [opensearch].
    frontier.save_pages({"a": None, "e": "five"})
    bus.delete_messages(
        Topic.CHANGES, max(offset for offset, _ in bus.scan_messages(Topic.CHANGES))
    )
    if hasattr(bus, "reset_consumer_groups"):
        bus.reset_consumer_groups()
    assert not wait_until_caught_up(frontier.backend, "opensearch", stall_timeout=0)
    frontier.save_pages({"d": "four"})
    with frontier.open_runner() as runner:
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {
            "d": "four",
            "e": "five",
        }


def test_an_older_index_gets_the_fields_outside_the_main_content(frontier, index, monkeypatch):
    document_fields = {
        "description": "alpha",
        "headings": ["bravo"],
        "page_metadata": {"author": ["charlie"]},
        "boilerplate_text": "delta",
    }
    frontier.save_pages({"a": "one"}, document_fields=document_fields)
    with monkeypatch.context() as patch:
        patch.setattr(sink_module, "DOCUMENT_FORMAT", 1)
        for name in document_fields:
            patch.delitem(sink_module.FIELDS, name)
        with frontier.open_runner() as runner:
            assert frontier.run_until_caught_up(runner) and not index.search_pages("delta")
    with frontier.open_runner() as runner:
        assert frontier.run_until_caught_up(runner)
    query = "description:alpha AND headings:bravo AND page_metadata:charlie"
    assert list(index.search_pages(f"{query} AND boilerplate_text:delta")) == [
        "https://example.test/a"
    ]


def test_include_secured_adds_and_removes_secured_pages(frontier, index):
    frontier.save_pages({"open": "menu"})
    frontier.save_pages({"staff": "merger"}, secured=True)
    with frontier.open_runner(include_secured=True) as runner:
        assert frontier.run_until_caught_up(runner)
    assert list(index.search_pages("secured:true")) == ["https://example.test/staff"]
    with frontier.open_runner() as runner:
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"open": "menu"}


def test_a_rejected_page_is_logged_and_deleted_and_the_others_are_written(frontier, index, caplog):
    with frontier.open_runner() as runner:
        frontier.save_pages({"long": "short for now"})
        assert frontier.run_until_caught_up(runner)
        # Lucene rejects a keyword of over 32 KB.
        text = {"type": "text", "analyzer": "words", "fields": {"whole": {"type": "keyword"}}}
        index.send_request("PUT", "/_mapping", properties={"text": text})
        frontier.save_pages({"a": "one", "long": "word " * 10_000, "b": "two"})
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {
            "a": "one",
            "b": "two",
        }
    assert "rejected https://example.test/long" in caplog.text
    assert "119, 111, 114, 100" not in caplog.text  # How OpenSearch quotes its text.


def test_nothing_is_committed_or_lost_while_writes_are_refused(
    frontier, index, start_proxy, caplog
):
    error_responses = []
    with frontier.open_runner(
        url=start_proxy(lambda _: error_responses and error_responses[0]).origin
    ) as runner:
        frontier.save_pages({"gone": "soon"})
        assert frontier.run_until_caught_up(runner)
        frontier.save_pages({"a": "one", "gone": None})
        index.send_request("PUT", "/_settings", **{FULL_DISK_BLOCK: True})
        wait_until(lambda: runner.run_step() or "429 (cluster_block_exception" in caplog.text)
        error_responses.append(MockResponse("<h1>Bad gateway</h1>", 502))
        wait_until(lambda: runner.run_step() or "answered 502" in caplog.text)
        assert not frontier.run_until_caught_up(runner, stall_timeout=0.1)
        assert (
            frontier.backend.bus.get_consumer_lag([Topic.CHANGES], OPENSEARCH_GROUP).message_count
            == 1
        )
        error_responses.clear()
        index.send_request("PUT", "/_settings", **{FULL_DISK_BLOCK: None})
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"a": "one"}


def test_requests_respect_bulk_size_and_are_split_after_a_413(frontier, index, start_proxy):
    request_sizes = []

    def reject_large_request(request):
        request_sizes.append(len(request.body))
        return len(request.body) > 30_000 and MockResponse(status=413)

    texts = {str(n): f"page {n}" for n in range(1200)}
    frontier.save_pages(texts | {"huge": "x" * 40_000}, publish=False)
    with frontier.open_runner(
        url=start_proxy(reject_large_request).origin, bulk_size=50_000
    ) as runner:
        assert frontier.run_until_caught_up(runner) and index.read_texts() == texts
    assert 45_000 < max(request_sizes) <= 50_000 and len(request_sizes) < 60


def test_an_older_version_loses_and_no_write_creates_or_takes_over_an_index(index):
    settings = OpenSearchSettings(url=index.url, index=index.name)
    url = "https://example.test/a"
    old, new = (BulkOperation(url, n, msgspec.json.encode({"url": url, "text": n})) for n in (1, 2))
    with closing(OpenSearchClient(settings)) as client:
        writer = BulkWriter(client, index.name, settings.bulk_size)
        with pytest.raises(SinkUnavailableError, match="index_not_found"):
            list(writer.write_operations([new, BulkOperation("https://example.test/b", 1)]))
        with closing(OpenSearchSink(settings, "first store")) as sink:
            sink.prepare_destination(0)
        results = writer.write_operations([new, old, BulkOperation(url, 1)])
        assert list(results) == [WriteResult(url)] * 3
        assert index.read_texts() == {"a": 2}
    with (
        closing(OpenSearchSink(settings, "second store")) as sink,
        pytest.raises(SinkUnavailableError, match="did not create"),
    ):
        sink.prepare_destination(0)


def test_tls_and_the_login_are_checked(frontier, index, start_proxy, tmp_path):
    write_certificates(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem")
    tls.load_cert_chain(tmp_path / "server.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    authorization = f"Basic {b64encode('crawler:pässword'.encode()).decode()}"

    def check_login(request):
        return request.headers["Authorization"] != authorization and MockResponse(status=401)

    proxy = start_proxy(check_login, tls)
    password_file = tmp_path / "password"
    password_file.write_text("wrong")
    settings = {"url": proxy.origin, "username": "crawler", "password_file": str(password_file)}
    settings |= {"ca_file": f"{tmp_path}/ca.pem", "certificate_file": f"{tmp_path}/client.pem"}
    for overrides, expected_cause in [
        ({}, "refused the login of crawler"),
        ({"username": ""}, "requires a login"),
        ({"ca_file": f"{tmp_path}/other-ca.pem"}, "certificate is not trusted"),
        ({"certificate_file": ""}, "require a certificate_file"),
        ({"url": proxy.origin.replace("127.0.0.1", "localhost")}, "not valid for localhost"),
    ]:
        with (
            closing(OpenSearchClient(OpenSearchSettings(**settings | overrides))) as client,
            pytest.raises(SinkUnavailableError, match=expected_cause),
            client.borrow_api() as api,
        ):
            api.info()
    frontier.save_pages({"a": "one"})
    with frontier.open_runner(**settings) as runner:
        password_file.write_text("pässword\n", "utf-8")
        assert frontier.run_until_caught_up(runner) and index.read_texts() == {"a": "one"}
