"""A local Client on Kafka and Cassandra."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from crawlsight import Client
from crawlsight.api.errors import UnavailableError
from crawlsight.common.runtime.backend import Deployment
from tests.support.site import build_page


def test_requests_share_one_connection_and_replace_a_lost_one(cluster_cli, serve_site, monkeypatch):
    site = serve_site({"/": build_page("zanzibar")})
    cluster_cli.crawl_site(site)
    cluster_stores = []
    open_backend = Deployment.open_backend

    @contextmanager
    def open_recorded_backend(deployment):
        with open_backend(deployment) as backend:
            cluster_stores.append(backend.store)
            yield backend

    monkeypatch.setattr(Deployment, "open_backend", open_recorded_backend)
    config_path = cluster_cli.working_directory / "crawlsight.toml"
    with Client(cluster_cli.data_directory.path, config=config_path) as client:
        with ThreadPoolExecutor(8) as executor:
            pages = list(executor.map(client.get_cached_page, [site / ""] * 40))
        assert all("zanzibar" in page.text for page in pages)
        [store] = cluster_stores

        store.close()
        with pytest.raises(UnavailableError):
            client.get_cached_page(site / "")
        assert client.get_cached_page(site / "") == pages[0]
        assert len(cluster_stores) == 2
