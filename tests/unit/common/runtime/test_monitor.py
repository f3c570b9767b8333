import time

import pytest
from prometheus_client.core import GaugeMetricFamily

from crawlsight.common.runtime.metrics import CONNECTED_METRIC, HEARTBEAT_METRIC
from crawlsight.common.runtime.monitor import Monitor, start_monitor_server
from tests.support.monitoring import send_get_request, sum_samples


def create_gauges(heartbeat_age):
    gauges = []
    for name, value in {CONNECTED_METRIC: 1, HEARTBEAT_METRIC: time.time() - heartbeat_age}.items():
        gauge = GaugeMetricFamily(name, "", labels=["service"])
        gauge.add_metric(["indexer"], value)
        gauges.append(gauge)
    return gauges


@pytest.mark.parametrize(
    ("heartbeat_age", "liveness_status", "readiness_status"),
    [(0, 200, 200), (300, 200, 503), (3600, 503, 503)],
)
def test_a_stalled_service_fails_readiness_and_later_liveness(
    heartbeat_age, liveness_status, readiness_status
):
    monitor = Monitor(["indexer"], lambda: create_gauges(heartbeat_age))
    url = f"http://127.0.0.1:{start_monitor_server(monitor, '127.0.0.1', 0)}"
    assert send_get_request(f"{url}/healthz").status_code == liveness_status
    assert send_get_request(f"{url}/readyz", verbose=1).status_code == readiness_status
    assert sum_samples(send_get_request(f"{url}/metrics").text, "connected") == 1


def test_a_failed_scrape_writes_nothing_to_the_log(capfd):
    def raise_error():
        raise OSError("the reports are unreadable")

    port = start_monitor_server(Monitor([], tuple, raise_error), "127.0.0.1", 0)
    assert send_get_request(f"http://127.0.0.1:{port}/metrics").status_code == 500
    assert capfd.readouterr().err == ""
