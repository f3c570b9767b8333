import uuid
from contextlib import closing
from functools import partial
from hashlib import sha256

import msgspec
import pytest
import requests

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.changes import Changes, create_change
from crawlsight.common.model.document import Document
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings, OpenSearchSettings
from crawlsight.common.store.interface import Table, compute_version
from crawlsight.common.store.serialization import compute_document_key, pack_document
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.sinks.opensearch.sink import OpenSearchSink
from crawlsight.sinks.progress import wait_until_caught_up
from crawlsight.sinks.runner import SinkRunner
from tests.support import site
from tests.support.site import MockResponse


class IndexClient:
    """Accesses one index on the real node, independently of the sink's client."""

    def __init__(self, url):
        self.url = url
        self.name = f"test-{uuid.uuid4().hex[:10]}"
        self.session = requests.Session()
        self.session.trust_env = False

    def send_request(self, method, path="", **body):
        response = self.session.request(method, f"{self.url}/{self.name}{path}", json=body or None)
        assert response.ok, response.text
        return response.json()

    def search_pages(self, query="*"):
        """Maps the URL of each hit to its `_source`."""
        self.send_request("POST", "/_refresh")
        search = {"query_string": {"query": query}}
        hits = self.send_request("POST", "/_search", size=5000, query=search)["hits"]["hits"]
        for hit in hits:
            assert hit["_id"] == sha256(hit["_source"]["url"].encode()).hexdigest()
        return {hit["_source"]["url"]: hit["_source"] for hit in hits}

    def read_texts(self):
        """Maps the last path segment of each page to its text."""
        return {url.rpartition("/")[2]: page["text"] for url, page in self.search_pages().items()}


@pytest.fixture
def index(opensearch):
    index = IndexClient(opensearch)
    with index.session:
        yield index
        index.session.delete(f"{index.url}/{index.name}")


@pytest.fixture
def start_proxy(serve_site, index, monkeypatch):
    """Starts a proxy for the node. If `intercept` returns a response, the node is not asked."""
    monkeypatch.setattr(site._Handler, "do_PUT", site._Handler.do_GET, raising=False)

    def start_server(intercept, tls=None):
        def forward_request(request):
            mock_response = intercept(request)
            if mock_response:
                return mock_response
            response = index.session.request(
                request.command,
                index.url + request.path,
                data=request.body,
                headers={"Content-Type": request.headers["Content-Type"]},
            )
            return MockResponse(response.content, response.status_code, "application/json")

        return serve_site(fallback=forward_request, tls=tls)

    return start_server


class FakeFrontier:
    """Writes records and publishes their changes, and runs an OpenSearch sink on them."""

    def __init__(self, backend, index):
        self.backend = backend
        self._index = index
        self._epoch = backend.store.claim_partition(0)
        self._step = 0

    def save_pages(self, texts, *, publish=True, document_fields=None, **record_fields):
        """`texts` maps paths to texts. A text of None marks the page as not indexed."""
        self._step += 1
        records, blobs = [], {}
        for path, text in texts.items():
            url = f"https://example.test/{path}"
            document = Document(url=url, text=text or "", **document_fields or {})
            document_key = compute_document_key(document)
            blobs[document_key] = pack_document(document)
            record = UrlRecord(
                url=url,
                version=compute_version(self._epoch, self._step),
                indexed=text is not None,
                metadata=DocumentMetadata(document_key=document_key),
                **record_fields,
            )
            records.append(record)
        self.backend.store.put_blobs(blobs)
        rows = {record.url: msgspec.json.encode(record).decode() for record in records}
        self.backend.store.save_step(0, self._epoch, self._step, {Table.URLS: rows})
        changes = Changes(records=list(map(create_change, records)))
        if publish:
            publish_events(self.backend.bus, [changes])
        return changes

    def open_runner(self, **overrides):
        defaults = {"url": self._index.url, "index": self._index.name}
        create_sink = partial(OpenSearchSink, OpenSearchSettings(**defaults | overrides))
        return closing(SinkRunner(self.backend, "opensearch", create_sink))

    def run_until_caught_up(self, runner, stall_timeout=20):
        runner.run_step()
        return wait_until_caught_up(self.backend, "opensearch", runner.run_step, stall_timeout)


@pytest.fixture
def frontier(request, index, tmp_path):
    connections = ConnectionSettings()
    if getattr(request, "param", "") == "cluster":
        cluster = request.getfixturevalue("cluster")
        connections = ConnectionSettings(
            name=f"sink_{uuid.uuid4().hex[:10]}",
            kafka=cluster.build_kafka_settings(),
            cassandra=cluster.build_cassandra_settings(),
        )
    deployment = Deployment(DataDirectory(tmp_path / "data"), connections)
    with deployment.open_backend(create=True) as backend:
        yield FakeFrontier(backend, index)
