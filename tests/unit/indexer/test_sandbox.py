"""A file that crashes the sandbox, or a page that hangs the indexer, does not stop the crawl."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from crawlsight.admin.rule_versions import propose_rules, save_rules
from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.events import FetchResponse, LeaseContext, ResponseBatch
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.settings.schema import CrawlerSettings
from crawlsight.common.store.serialization import compress_blob
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.indexer import document_parser, service
from crawlsight.indexer.parsers.sniffing import create_parse_request
from crawlsight.indexer.sandbox import Sandbox
from tests.support import documents

PAGE_REQUEST = create_parse_request("http://h/", b"<p>fine", {}, CrawlerSettings())


def test_a_crash_fails_one_file_and_the_next_is_parsed():
    with closing(Sandbox()) as sandbox:
        assert sandbox.parse_body(PAGE_REQUEST)[0].document.text == "fine"
        child_pid = sandbox._child.process.pid
        os.kill(child_pid, signal.SIGSTOP)
        threading.Timer(0.1, os.kill, [child_pid, signal.SIGKILL]).start()
        assert sandbox.parse_body(PAGE_REQUEST)[0].error.reason == "conversion_failed"
        assert sandbox.parse_body(PAGE_REQUEST)[0].document.text == "fine"


def test_memory_is_capped():
    settings = CrawlerSettings(conversion_memory=200_000_000, max_archive_size=10**9)
    archive = documents.build_zip({"a.txt": b"word " * 30_000_000})
    with closing(Sandbox()) as sandbox:
        [result] = sandbox.parse_body(create_parse_request("http://h/a.zip", archive, {}, settings))
    assert "conversion_memory" in result.error.detail


@pytest.mark.parametrize("sent_at", [1.0, 1e11], ids=["past", "clock_was_ahead"])
def test_pages_published_before_start_are_parsed_in_the_sandbox(tmp_path, monkeypatch, sent_at):
    monkeypatch.setattr(document_parser, "parse_in_process", lambda request: os.abort())
    deployment = Deployment(DataDirectory(tmp_path), ConnectionSettings())
    with deployment.open_backend(create=True) as backend:
        save_rules(backend.store, None, propose_rules(None, None))
        response = FetchResponse(
            url=PAGE_REQUEST.url, attempt=Attempt(at=1.0), body=compress_blob(PAGE_REQUEST.body)
        )
        context = LeaseContext(host="http://h", lease_id=1, round=1, rules_version=1)
        publish_events(
            backend.bus, [ResponseBatch(context=context, sent_at=sent_at, responses=[response])]
        )
        with closing(service.Indexer(backend)) as indexer:
            indexer.run_step()
        [(_, results)] = EventConsumer(backend.bus, [Topic.RESULTS], "test").poll_events(0)
    assert results.results[0].metadata.size == len(PAGE_REQUEST.body)


def test_a_parser_that_hangs_in_process_terminates_the_process():
    program = """
from crawlsight.indexer import sandbox
from crawlsight.common.settings.schema import CrawlerSettings
sandbox._MIN_TIMEOUT_SECONDS, sandbox.parse_body = 0, lambda request: sum(range(10**12))
settings = CrawlerSettings(conversion_timeout=0.1)
sandbox.parse_in_process(sandbox.ParseRequest("http://h/", bytes(10**5), {}, settings, "text/html"))
"""
    process = subprocess.run([sys.executable, "-c", program], timeout=30)
    assert process.returncode == -signal.SIGVTALRM
