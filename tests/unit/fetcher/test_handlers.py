"""The registry of fetch handlers."""

import pytest

from crawlsight.common.system.registry import Registry
from crawlsight.fetcher import handlers
from tests.support.fetching import Session
from tests.support.plugins import install_plugin

PLUGIN_SOURCE = """
from crawlsight.common.store.serialization import compress_blob
from crawlsight.fetcher.errors import FetchError

class MemoryHandler:
    def __init__(self, policy):
        self.bodies = {"memory://notes/a": b"first note"}

    def fetch_url(self, task, context, response):
        if task.url not in self.bodies:
            raise FetchError("not_found", "no such note")
        response.body = compress_blob(self.bodies[task.url])
"""


@pytest.fixture
def memory_plugin(tmp_path, monkeypatch):
    entries = {"memory": "memory_handler:MemoryHandler"}
    modules = {"memory_handler": PLUGIN_SOURCE}
    install_plugin(tmp_path, "crawlsight.fetch_handlers", entries, modules)
    monkeypatch.syspath_prepend(tmp_path)
    # A registry scans the entry points once, so the test needs one that has not scanned yet.
    registry = Registry(handlers.ENTRY_POINT_GROUP, handlers.BUILTIN_PATHS, handlers.__package__)
    monkeypatch.setattr(handlers, "FETCH_HANDLERS", registry)


def test_an_entry_point_adds_a_scheme(memory_plugin, serve_site):
    session = Session()
    assert session.fetch_body("memory://notes/a") == b"first note"
    attempt = session.fetch_response("memory://notes/b").attempt
    assert (attempt.reason, attempt.detail) == ("not_found", "no such note")
    assert session.fetch_body(serve_site({"/": "page"}) / "") == b"page"


def test_a_scheme_without_a_handler_is_out_of_scope():
    attempt = Session().fetch_response("memory://notes/a").attempt
    assert attempt.reason == "out_of_scope" and "'memory'" in attempt.detail
