from typing import get_protocol_members
from unittest.mock import Mock

from crawlsight.common.runtime.backend import Backend
from crawlsight.common.runtime.metrics import REGISTRY, MetricsCollector
from crawlsight.common.store.interface import Store

RELEASED_OPERATIONS = {
    *("read", "scan", "insert", "put", "claim", "save"),
    *("put_blobs", "get_blobs", "scan_blobs", "drop_blobs"),
}


def test_store_calls_keep_their_released_operation_labels():
    backend = MetricsCollector("label_test").instrument_backend(Backend(Mock(), Mock()))
    for method_name in get_protocol_members(Store) - {"__hash__"}:
        getattr(backend.store, method_name)()
    for operation in RELEASED_OPERATIONS:
        labels = {"service": "label_test", "operation": operation}
        assert REGISTRY.get_sample_value("crawlsight_store_duration_seconds_count", labels) == 1
