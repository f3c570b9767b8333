import pytest

from crawlsight.admin.purge import parse_prefix
from crawlsight.common.errors import UsageError
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.settings.schema import EMPTY_RULES
from crawlsight.common.store.interface import Table
from crawlsight.common.system.data_directory import DataDirectory


def test_erasing_does_not_make_a_scan_in_progress_skip_rows(tmp_path):
    keys = [f"key {index}" for index in range(3000)]
    deployment = Deployment(DataDirectory(tmp_path), ConnectionSettings())
    with deployment.open_backend(create=True) as (_, store):
        epoch = store.claim_partition(0)
        store.save_step(0, epoch, 1, {Table.URLS: dict.fromkeys(keys, "{}")})
        scan = store.scan_rows(Table.URLS)
        first_page = next(scan)
        store.save_step(0, epoch, 2, {Table.URLS: dict.fromkeys(first_page)})
        assert list(store.erase_deleted_data()) == []
        assert [*first_page, *(key for page in scan for key in page)] == keys


@pytest.mark.parametrize(
    ("prefix", "expected_prefixes"),
    [
        ("example.com", ["http://example.com/", "https://example.com/"]),
        ("https://example.com", ["https://example.com/"]),
        ("https://example.com/search?", ["https://example.com/search?"]),
        ("https://example.com/a?utm_source=", ["https://example.com/a?utm_source="]),
        ("https://example.com/a#b", ["https://example.com/a#b"]),
        ("https://example.com/.", ["https://example.com/."]),
        ("https://example.com/a b", ["https://example.com/a b", "https://example.com/a%20b"]),
        ("googleconnector://hr.localhost/", ["googleconnector://hr.localhost/"]),
        ("file:///srv/hr/", ["file:///srv/hr/"]),
    ],
)
def test_parse_prefix_never_widens_the_prefix(prefix, expected_prefixes):
    assert parse_prefix(CrawlPolicy(EMPTY_RULES), prefix) == expected_prefixes


@pytest.mark.parametrize("prefix", ["", " ", "/hr/", "https://", "http:", "mailto:"])
def test_prefix_without_a_host_is_rejected(prefix):
    with pytest.raises(UsageError, match="is not the start of a URL"):
        parse_prefix(CrawlPolicy(EMPTY_RULES), prefix)
